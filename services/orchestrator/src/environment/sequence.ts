import { timestampMs } from '@bufbuild/protobuf/wkt';
import {
  awaitedPermissions,
  isCarriedOut,
  isDeleting,
  isObserved,
  partSchema,
  type Pool,
  referenceTo,
  type Resource,
} from '@slipway/api';
import type { Environment } from '@slipway/api/orchestrator';
import { withoutDisruption } from '@slipway/change-detection';
import { type ChildSet, hasSpec, type Outcome, referenceToChild } from '@slipway/controller';
import { childrenOf, descriptorOf, factsOf, type WantedChild } from '@slipway/model';
import type { Wait } from './context.js';
import {
  atUpgradeStep,
  controlPlaneWait,
  runningVersionOf,
  type UpgradeStep,
  upgradeStepOf,
  withoutNewZones,
  withRightsOfLeavingCharts,
} from './kind-order.js';
import { waitForEarlierRemovals } from './removal-order.js';

type Spec = Resource['spec'];

/** A child with the spec that it may have now. */
export interface Placement extends WantedChild {
  readonly child: Resource | undefined;
  /** Not to be created yet. */
  readonly held: boolean;
  /** Why the child does not get all that the Environment asks of it yet. */
  readonly wait: Wait | undefined;
  /** It gets nothing new but its safeguards, so others cannot build on what is asked of it. */
  readonly blocked: boolean;
}

export interface Sequence {
  readonly placements: readonly Placement[];
  readonly upgrade: UpgradeStep;
  /** The children that have left the list, each with the reason to spare it if there is one. */
  readonly leaving: readonly { child: Resource; wait: Wait | undefined }[];
}

export interface Gates {
  /** Holds everything back, such as a pause or a failed preflight. */
  readonly closed?: Wait;
  /** Holds back what replaces or removes nodes, or removes a file system. */
  readonly window?: Wait;
  /** The pools whose new bounds would remove nodes, which `window` therefore holds back. */
  readonly shrinking?: readonly string[];
  /** The children, as `Kind/name`, whose plans show that they need no window. */
  readonly harmless?: readonly string[];
  /** A pause or a failed check, which the Environment reports in place of its children's states. */
  readonly outcome?: Outcome;
}

/** Decides what each child's spec is at this moment. A child starts as soon as what it needs is ready. */
export function sequenceOf(environment: Environment, existing: ChildSet, gates: Gates): Sequence {
  const upgrade = upgradeStepOf(environment, existing, !gates.window && !gates.closed);
  const placed = new Map<string, Placement>();
  const wantedChildren = withRightsOfLeavingCharts(
    childrenOf(atUpgradeStep(environment, existing, upgrade), {
      ...factsOf(environment, existing.all),
      runningVersion: runningVersionOf(upgrade),
    }),
    existing,
  );
  for (const wanted of environment.spec.paused ? withLeavers(wantedChildren, existing) : wantedChildren) {
    const child = existing.find(wanted.kind, wanted.name);
    const blocked = gates.closed ?? waitForDependencies(wanted, placed);
    const wait = blocked ?? disruptionWait(wanted, child, upgrade, gates);
    let { spec } = wanted;
    if (child && blocked) spec = { ...child.spec, ...safeguardsOf(wanted) };
    else if (child && wait)
      spec = withoutNewZones(environment, existing, wanted) ?? harmlessPart(wanted, child, gates);
    placed.set(referenceToChild(wanted), place(wanted, child, spec, wait, blocked !== undefined));
  }
  const placements = [...placed.values()];
  const unlisted = existing.all.filter((child) => !placements.some((placement) => placement.child === child));
  const waitOf = (child: Resource): Wait | undefined =>
    gates.closed ??
    waitForEarlierRemovals(child, unlisted) ??
    removalWait(child, existing, placements, gates);
  const leaving = unlisted.map((child) => ({ child, wait: isDeleting(child) ? undefined : waitOf(child) }));
  return { placements, upgrade, leaving };
}

/**
 * The maximum that each pool has in the cloud, if a gate keeps that above the spec. Under a pause it is given
 * in any case, so that it is known before the next edit.
 */
export function heldMaximumsOf(
  { spec }: Environment,
  { placements, leaving }: Sequence,
  gates: Gates,
): Record<string, number> {
  if (!gates.closed && !gates.window) return {};
  const pools = [
    ...placements.flatMap(({ child, spec: placed }) => (child ? poolsIn({ ...child, spec: placed }) : [])),
    ...leaving.flatMap(({ child, wait }) => (wait ? poolsIn(child) : [])),
  ];
  const isAbove = ({ name, max }: Pool): boolean =>
    max > (spec.nodePools.find((wanted) => wanted.name === name)?.max ?? 0);
  const isHeld = gates.closed !== undefined || pools.some(isAbove);
  return isHeld ? Object.fromEntries(pools.map(({ name, max }) => [name, max])) : {};
}

/** A pause must also reach the children that the spec no longer lists. */
function withLeavers(wantedChildren: readonly WantedChild[], existing: ChildSet): WantedChild[] {
  const listed = new Set(wantedChildren.map(referenceToChild));
  const leavers = existing.all.filter((child) => !listed.has(referenceTo(child)) && !isDeleting(child));
  const paused = leavers.map(({ kind, metadata: { name }, spec }) => ({
    kind: descriptorOf(kind).kind,
    name,
    spec: { ...spec, paused: true },
    dependsOn: [],
    origins: () => ({}),
  }));
  return [...wantedChildren, ...paused];
}

function place(
  wanted: WantedChild,
  child: Resource | undefined,
  spec: Spec,
  wait: Wait | undefined,
  blocked: boolean,
): Placement {
  if (!child) return { ...wanted, child, held: blocked, blocked, wait: blocked ? wait : undefined };
  const complete = spec === wanted.spec || hasSpec(wanted, { ...child, spec });
  if (complete) return { ...wanted, spec, child, held: false, blocked: false, wait: undefined };
  return { ...wanted, spec, child, held: false, blocked, wait };
}

/** The wanted spec, except that the fields whose change can replace the child's nodes stay as they are. */
export function withoutDisruptiveFields({ kind, spec }: WantedChild, child: Resource): Spec {
  const held = withoutDisruption(partSchema(kind, 'spec'), child.spec, spec);
  return descriptorOf(kind.name).withHarmlessChanges?.(held, spec) ?? held;
}

/** What a child may have while no node may be replaced or removed. The bounds of a shrinking pool go no lower. */
function harmlessPart(wanted: WantedChild, child: Resource, { shrinking = [] }: Gates): Spec {
  const byFields = withoutDisruptiveFields(wanted, child);
  const harmless = descriptorOf(wanted.kind.name).withoutOwnDisruption?.(child.spec, byFields) ?? byFields;
  const held = poolsIn(child).filter(({ name }) => shrinking.includes(name));
  if (held.length === 0) return harmless;
  return mapPools({ ...child, spec: harmless }, (pool) => {
    const { min, max } = held.find(({ name }) => name === pool.name) ?? pool;
    const bounds = { min: Math.max(min, pool.min), max: Math.max(max, pool.max) };
    return { ...pool, ...bounds, initialSize: pool.initialSize < bounds.min ? 0 : pool.initialSize };
  });
}

/** These reach a child even while the rest of its spec must wait. */
function safeguardsOf({ kind, spec }: WantedChild): object {
  const fields = ['paused', 'driftPolicy', ...(descriptorOf(kind.name).safeguards ?? [])];
  return Object.fromEntries(Object.entries(spec).filter(([field]) => fields.includes(field)));
}

function waitForDependencies(wanted: WantedChild, placed: ReadonlyMap<string, Placement>): Wait | undefined {
  const own = descriptorOf(wanted.kind.name);
  const missing = wanted.dependsOn.filter((reference) => {
    const dependency = placed.get(reference);
    if (!dependency?.child) return true;
    const { child } = dependency;
    const descriptor = descriptorOf(child.kind);
    if (descriptor.isUsable) return !descriptor.isUsable(child);
    if (dependency.blocked || !hasSpec(dependency, child)) return true;
    if (descriptor.sufficesFor?.(child, wanted.kind.name)) return false;
    const hasFailed = isObserved(child) && child.status.state === 'Error';
    return !isCarriedOut(child) && !(hasFailed && own.goesOnWithout?.includes(child.kind));
  });
  if (missing.length > 0)
    return { reason: 'WaitingForDependency', message: `waiting for ${missing.join(', ')}` };
  const unknown = own.missingFacts?.(wanted.spec) ?? [];
  return unknown.length > 0
    ? { reason: 'WaitingForDependency', message: `waiting to learn ${unknown.join(', ')}` }
    : undefined;
}

function disruptionWait(
  wanted: WantedChild,
  child: Resource | undefined,
  upgrade: UpgradeStep,
  { window, harmless }: Gates,
): Wait | undefined {
  // A restored child writes nothing unasked, and needs its whole spec to see whether the cloud matches it.
  if (child && awaitedPermissions(child).includes('overwrite-cloud')) return undefined;
  const isHarmless = harmless?.includes(referenceToChild(wanted));
  return controlPlaneWait(wanted, child, upgrade) ?? (isHarmless ? undefined : window);
}

/** Nodes and file systems go only in a window, and some kinds only once their successors are ready. */
function removalWait(
  child: Resource,
  existing: ChildSet,
  placements: readonly Placement[],
  { window }: Gates,
): Wait | undefined {
  if (!isInUse(child, existing)) return undefined;
  if (!descriptorOf(child.kind).waitsForSuccessors) return window;
  const createdAt = ({ metadata }: Resource): number =>
    metadata.createTime ? timestampMs(metadata.createTime) : 0;
  const successors = placements.filter(
    ({ kind, child: other }) =>
      kind.name === child.kind && (!other || (createdAt(other) > createdAt(child) && !isCarriedOut(other))),
  );
  if (successors.length === 0) return window;
  return {
    reason: 'WaitingForSuccessor',
    message: `drains once ${successors.map(referenceToChild).join(', ')} is ready`,
  };
}

/** Whether removing the child could take nodes or data from users. */
export function isInUse(child: Resource, existing: ChildSet): boolean {
  return existing.all.some((other) =>
    descriptorOf(other.kind).keepsInUse?.(other).includes(referenceTo(child)),
  );
}

export function poolsIn({ kind, spec }: Resource): Pool[] {
  const { poolField } = descriptorOf(kind);
  return poolField ? [(Reflect.get(spec, poolField) as Pool | Pool[] | undefined) ?? []].flat() : [];
}

export function mapPools(child: Resource, edit: (pool: Pool) => Pool): Spec {
  const { poolField = '' } = descriptorOf(child.kind);
  const pools = poolsIn(child).map(edit);
  return { ...child.spec, [poolField]: Array.isArray(Reflect.get(child.spec, poolField)) ? pools : pools[0] };
}
