import { timestampMs } from '@bufbuild/protobuf/wkt';
import { isDeleting, referenceTo, type Resource } from '@slipway/api';
import { ClusterService } from '@slipway/api/clusteroperator';
import type { Environment } from '@slipway/api/orchestrator';
import {
  type ChildManager,
  type ChildSet,
  failed,
  type Outcome,
  type Pass,
  type Removal,
  skip,
} from '@slipway/controller';
import { hasReason, messageOf } from '@slipway/errors';
import { childrenOf, clusterKind, descriptorOf } from '@slipway/model';
import type { Connection } from '@slipway/rpc';
import { findLost, recordsOf } from './child-records.js';
import type { PassContext, PlanContext } from './context.js';
import {
  type ChildLine,
  pending,
  processing,
  type Progress,
  referenceToLine,
  reportProgress,
  stateOfLeaving,
} from './progress.js';
import { noteDeletedChildren, writeReceipt } from './receipt.js';
import { dueInTeardown } from './removal-order.js';

/** How long the cluster's own controllers get to remove their load balancers. */
const RELEASE_DEADLINE_MS = 10 * 60 * 1000;
const isServiceUnavailable = hasReason('ServiceUnavailable');
const RESTORED = failed(
  'CloudIsNewer',
  'this deletion comes from a backup, and may have been called off since; delete the Environment again to go on, or forget it',
);

interface TeardownStep {
  readonly removals: Removal[];
  /** What holds the first stage back, if anything does. */
  readonly outcome?: Outcome;
}

/** One pass over a deleted Environment. It returns only when the last child is gone. */
export async function tearDown(
  environment: Environment,
  manager: ChildManager,
  pass: Pass<Environment>,
  clusterOperator: Connection,
): Promise<void> {
  const existing = await manager.list(environment, { live: true });
  const context = { environment, existing, manager, pass };
  let progress: Progress = { lines: teardownLines(environment, existing, []) };
  try {
    const { removals, outcome } = await nextTeardownStep(context, clusterOperator);
    progress = { lines: teardownLines(environment, existing, removals), outcome };
    if (await manager.tearDown(environment, existing, removals, pass)) return;
  } catch (error) {
    await reportProgress(context, progress, error);
    throw error;
  }
  await reportProgress(context, progress);
  throw skip();
}

/** Says which children go next. When none is left, it writes the receipt. */
async function nextTeardownStep(context: PassContext, clusterOperator: Connection): Promise<TeardownStep> {
  const { environment, existing, pass } = context;
  // With a service away, what is left is not known.
  if (existing.unavailable.size > 0) return { removals: [] };
  await noteDeletedChildren(context);
  if (existing.all.length === 0) {
    await writeReceipt(context, await findLost(context, recordsOf(environment, pass.memo)));
    return { removals: [] };
  }
  if (environment.metadata.restoreTime) return { removals: [], outcome: RESTORED };

  await passOnSafeguards(context);
  const releasing = await releaseLoadBalancers(context, clusterOperator);
  if (releasing) return { removals: [], outcome: processing('ReleasingLoadBalancers', releasing) };
  await windDown(context);
  const next = dueInTeardown(existing.all);
  return { removals: next.map((child) => ({ child, allow: descriptorOf(child.kind).teardownAllow })) };
}

/** A safeguard such as `retain: true` may have been applied just before the deletion, and must still count. */
async function passOnSafeguards({ environment, existing, manager }: PlanContext): Promise<void> {
  for (const { kind, name, spec } of childrenOf(environment)) {
    const child = existing.find(kind, name);
    if (!child || isDeleting(child)) continue;
    const missing = (descriptorOf(kind.name).safeguards ?? []).filter(
      (field) => Reflect.get(spec, field) && !Reflect.get(child.spec, field),
    );
    if (missing.length === 0) continue;
    Object.assign(child.spec, Object.fromEntries(missing.map((field) => [field, true])));
    await applyAsOwner(manager, child);
  }
}

/** This only saves time, so a child that refuses it does not hold the teardown up. */
async function windDown({ existing, manager, pass }: PassContext): Promise<void> {
  for (const child of existing.all) {
    const spec = !isDeleting(child) && descriptorOf(child.kind).windDown?.(child, existing.all);
    if (!spec) continue;
    await applyAsOwner(manager, { ...child, spec }).catch((err: unknown) =>
      pass.log.warn({ err, child: referenceTo(child) }, 'cannot wind a child down ahead of its deletion'),
    );
  }
}

/** The generation keeps this from making a child anew that has gone meanwhile. */
async function applyAsOwner(manager: ChildManager, child: Resource): Promise<void> {
  const { owner, generation } = child.metadata;
  const metadata = { ...child.metadata, resourceVersion: '' };
  await manager
    .sourceOf(child.kind)
    .api.apply({ ...child, metadata }, { owner, expectedGeneration: generation });
}

/** Their controllers run on the nodes, so this comes before the pools go. Returns what is left. */
async function releaseLoadBalancers(
  { environment, existing, pass }: PassContext,
  clusterOperator: Connection,
): Promise<string | undefined> {
  const { namespace, name, deleteTime } = environment.metadata;
  if (pass.memo.released || !existing.find(clusterKind, name)?.status.endpoint) return undefined;
  const warn = (message: string): Promise<void> =>
    pass.record({ type: 'Warning', reason: 'LoadBalancersLeft', message });
  try {
    const { remaining, reachable } = await clusterOperator.call(
      ClusterService.method.releaseClusterLoadBalancers,
      { namespace, name },
    );
    const overdue = !deleteTime || Date.now() - timestampMs(deleteTime) > RELEASE_DEADLINE_MS;
    if (remaining.length > 0 && !overdue) return `waiting for the cluster to remove ${remaining.join(', ')}`;
    if (remaining.length > 0) await warn(`the cluster did not remove ${remaining.join(', ')} in time`);
    if (!reachable)
      await warn(
        "the cluster's API could not be reached, so its load balancers are removed through the cloud",
      );
  } catch (error) {
    if (isServiceUnavailable(error)) throw error;
    await warn(`the cluster could not be asked to remove its load balancers: ${messageOf(error)}`);
  }
  await pass.remember({ released: true });
  return undefined;
}

/** The tree as it was, with each child waiting for its stage, going, or gone. */
function teardownLines(
  { status }: Environment,
  existing: ChildSet,
  removals: readonly Removal[],
): ChildLine[] {
  const listed = new Set(status.children.map(referenceToLine));
  const unlisted = existing.all.filter((child) => !listed.has(referenceTo(child)));
  const known = [
    ...status.children,
    ...unlisted.map(({ kind, metadata: { name } }) => ({ kind, name, dependsOn: [] })),
  ];
  return known.map(({ kind, name, dependsOn }) => {
    const place = { kind, name, dependsOn };
    const outage = existing.unavailable.get(kind);
    if (outage) return { ...place, ...pending(outage) };
    const child = existing.get(referenceToLine(place));
    if (!child) return { ...place, state: 'Deleted', reason: 'Deleted', message: '' };
    if (isDeleting(child) || removals.some((removal) => removal.child === child))
      return { ...place, ...stateOfLeaving(child) };
    return { ...place, ...pending({ reason: 'WaitingForTeardown', message: 'goes after what runs on it' }) };
  });
}
