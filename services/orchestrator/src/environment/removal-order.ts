import { referenceTo, type Resource } from '@slipway/api';
import { descriptorOf, teardownStageOf } from '@slipway/model';
import type { Wait } from './context.js';

// A chart needs its nodes, and the charts that it depends on, until it is gone. That holds in a teardown, and also when one
// edit removes them all.

/** Of children that are all to go, those that no other of their kind still needs. */
function firstToGo(leaving: readonly Resource[]): Resource[] {
  return [...new Set(leaving.map(({ kind }) => kind))].flatMap((kind) => {
    const ofKind = leaving.filter((child) => child.kind === kind);
    return descriptorOf(kind).firstToGo?.(ofKind) ?? ofKind;
  });
}

/** Of the children that are left in a teardown, those that may go now. */
export function dueInTeardown(remaining: readonly Resource[]): Resource[] {
  const holdsBack = (other: Resource, child: Resource): boolean =>
    teardownStageOf(other) < teardownStageOf(child) &&
    !descriptorOf(child.kind).goesBeside?.includes(other.kind);
  return firstToGo(remaining.filter((child) => !remaining.some((other) => holdsBack(other, child))));
}

/** Set while other children that have left the spec must be gone before this one goes. */
export function waitForEarlierRemovals(child: Resource, leaving: readonly Resource[]): Wait | undefined {
  const ordered = leaving.filter(({ kind }) => descriptorOf(kind).firstToGo !== undefined);
  const earlier = firstToGo(ordered);
  if (earlier.includes(child) || !earlier.some((other) => teardownStageOf(other) <= teardownStageOf(child)))
    return undefined;
  return {
    reason: 'WaitingForRemoval',
    message: `waiting until ${earlier.map(referenceTo).join(', ')} is removed`,
  };
}
