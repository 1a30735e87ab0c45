import { findCondition, isDeleting, referenceTo, type Resource } from '@slipway/api';
import type { Cache } from '../cache.js';
import { type Controller, finalizerOf, skip } from '../controller.js';
import { OWNER_LABEL } from '../ownership.js';
import type { Pass } from '../pass.js';
import { Crowd } from '../crowd.js';
import { progressDelay } from '../delays.js';
import { registerStatusHandler, type StatusHandlerOptions } from '../status-handler.js';
import { ChildManager, type ChildOptions, type Removal } from './child-manager.js';
import type { ChildSet, ChildSource, DesiredChild } from './children.js';

export interface Generated<R extends Resource> {
  readonly status: R['status'];
  /** The complete list. An empty one deletes every child. */
  readonly children: readonly DesiredChild[];
}

export interface GeneratingOptions extends ChildOptions, StatusHandlerOptions {
  /** Apply once per version of the owner, so that drift waits until the owner changes. */
  readonly uniqueApplyForResourceVersion?: boolean;
}

/**
 * A status handler whose function also returns the owner's children, which are then made to exist.
 * When the owner is deleted, the kinds go one at a time, the last declared first.
 */
export function registerGeneratingHandler<R extends Resource>(
  controller: Controller<R>,
  options: GeneratingOptions,
  generate: (owner: R, status: R['status'], existing: ChildSet, pass: Pass<R>) => Promise<Generated<R>>,
): ChildManager {
  const manager = new ChildManager(options);
  const appliedVersions = new Map<string, string>();
  followChildren(controller, options);

  controller.onRemove(options.name, async (owner, pass) => {
    appliedVersions.delete(owner.metadata.uid);
    const existing = await manager.list(owner, { live: true });
    if (await manager.tearDown(owner, existing, lastKindFirst(options.sources, existing), pass)) return;
    throw skip();
  });

  registerStatusHandler(controller, options, async (owner, previous, pass) => {
    const { uid, resourceVersion, finalizers } = owner.metadata;
    if (isDeleting(owner) || !finalizers.includes(finalizerOf(options.name))) throw skip();
    const existing = await manager.list(owner);
    const { status, children } = await generate(owner, previous, existing, pass);
    if (appliedVersions.get(uid) === resourceVersion) return status;
    pass.assertHeld();
    await manager.apply(owner, children, existing);
    if (options.uniqueApplyForResourceVersion) appliedVersions.set(uid, resourceVersion);
    return status;
  });
  return manager;
}

function lastKindFirst(sources: readonly ChildSource[], existing: ChildSet): Removal[] {
  if (existing.unavailable.size > 0) return [];
  const byKind = sources.map(({ api }) => existing.ofKind(api.kind));
  return (byKind.findLast((children) => children.length > 0) ?? []).map((child) => ({ child }));
}

/** Makes each change of a child queue its owner. */
export function followChildren<R extends Resource>(
  controller: Controller<R>,
  options: GeneratingOptions,
): void {
  const owners = new Crowd();
  for (const { cache } of options.sources) if (cache) followKind(controller, cache, options, owners);
}

function followKind<R extends Resource>(
  controller: Controller<R>,
  cache: Cache<Resource>,
  { name, condition }: GeneratingOptions,
  crowd: Crowd,
): void {
  const owners = controller.cache;
  const isOurs = ({ metadata: { owner } }: Resource): boolean =>
    owner?.handler === name && owner.kind === controller.kind.name;
  cache.onChange((after, before) => {
    const child = after ?? before;
    // A child's first write after its creation only adds its finalizer, which tells an owner nothing.
    if (
      after &&
      before &&
      after.metadata.finalizers.length > before.metadata.finalizers.length &&
      after.metadata.generation === before.metadata.generation &&
      !after.status.observedGeneration
    )
      return;
    if (!child?.metadata.owner || !isOurs(child)) return;
    const { owner } = child.metadata;
    const delayMs = progressDelay(crowd.join(owner.uid));
    controller.nudge(owner, isMereProgress(after, before) ? delayMs : 0);
  });
  cache.onSync(() => {
    // Owners that failed while the children's service was away need not sit out their retry delay.
    for (const { metadata, status } of owners.list()) {
      if (condition && findCondition(status, condition)?.status === 'False') controller.nudge(metadata);
    }
    if (!owners.inSync) return;
    const known = new Set(owners.list().map(({ metadata }) => metadata.uid));
    for (const child of cache.list().filter(isOurs)) {
      if (known.has(child.metadata.labels[OWNER_LABEL] ?? '')) continue;
      // Our database may be empty or restored, so the child is never deleted for this.
      controller.log.warn(
        { child: referenceTo(child), owner: child.metadata.owner },
        'a child has an unknown owner',
      );
    }
  });
}

/** The child is still at work and has reached no milestone, so its owner has nothing to do but show that. */
function isMereProgress(after: Resource | undefined, before: Resource | undefined): boolean {
  const milestonesOf = (child: Resource | undefined): string =>
    child?.status.conditions.flatMap(({ type, status }) => (status === 'True' ? type : [])).join() ?? '';
  const isAtWork = after?.status.state === 'Processing' || after?.status.state === 'Deleting';
  return isAtWork && milestonesOf(after) === milestonesOf(before);
}
