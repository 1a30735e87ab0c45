import type { NodePool } from '@slipway/api/nodepoolstack';
import { failed, type Outcome, type Probe, waiting, warning } from '@slipway/controller';
import type { Stack } from '../model.js';
import { poolOf } from '../names.js';
import type { Observed, PoolActing, PoolStep } from '../observed.js';
import { busyError } from '../stack/errors.js';
import { isRolling, lastCreateFailure } from '../stack/status.js';
import { instancesIn, leavingInstances, skipsDrain, slowestDrain } from './drain.js';

/** How long after a stack operation began nodes may still be joining before someone should look. */
const JOIN_PATIENCE_MS = 15 * 60_000;

export function readyInstances({ group, nodes }: Observed): string[] {
  return instancesIn(group, 'InService').filter((id) => nodes?.get(id)?.ready);
}

function whyNotReady({ nodes, clusterError }: Observed, id: string): string {
  if (clusterError) return clusterError.message;
  const node = nodes?.get(id);
  if (!node) return `instance ${id} has not joined the cluster`;
  return `node ${node.name} (${id}) is not Ready${node.trouble && `: ${node.trouble}`}`;
}

/** A pool is Ready once its nodes are. From then on, nodes that come and go above its minimum are no news. */
export function awaitNodes(
  resource: NodePool,
  observed: Observed,
  stack: Pick<Stack, 'name' | 'changedAt'>,
): PoolStep[] {
  const { group, controlPlane, clusterError, converged } = observed;
  if (!controlPlane)
    return [{ outcome: failed('ClusterNotFound', `EKS cluster ${resource.spec.clusterName} is gone`) }];
  if (!group) {
    const message = `the Auto Scaling group of stack ${stack.name} was deleted; switch off the stack's termination protection and delete it too, and it is made again`;
    return [{ outcome: failed('GroupMissing', message) }];
  }
  const steps: PoolStep[] = [];
  if (leavingInstances(group).length > 0)
    steps.push({ act: (): Promise<Outcome | undefined> => Promise.resolve(outcomeOfDrains(observed)) });
  if (clusterError) return [...steps, { act: (): Promise<void> => Promise.reject(clusterError) }];

  const ready = readyInstances(observed);
  const needed = converged ? Math.min(group.desired, Math.max(poolOf(resource).min, 1)) : group.desired;
  // A plan does not read the nodes.
  if (ready.length >= needed || (!observed.nodes && group.instances.length > 0)) return steps;
  const late = instancesIn(group, 'InService').find((id) => !ready.includes(id));
  const detail =
    late === undefined ? `group ${group.name} has yet to launch the rest` : whyNotReady(observed, late);
  const message = `${ready.length} of ${group.desired} nodes are Ready; ${detail}`;
  const overdue = observed.now - stack.changedAt > JOIN_PATIENCE_MS;
  const probe = instancesIn(group, 'InService').length >= needed ? joinProbe(resource, observed) : undefined;
  const joining = { ...waiting('NodesJoining', message), probe };
  return [...steps, { outcome: overdue ? warning('NodesNotReady', message, 30_000) : joining }];
}

/** Once the instances run, only the cluster can have news of them. */
function joinProbe(resource: NodePool, observed: Observed): Probe | undefined {
  const { clusterNodes, nodeLabel } = observed;
  if (!clusterNodes) return undefined;
  const stateOf = (seen: Observed): string =>
    instancesIn(seen.group, 'InService')
      .map((id) => (seen.nodes?.get(id)?.ready ? 'Ready' : whyNotReady(seen, id)))
      .join();
  return async () => {
    const nodes = await clusterNodes.list(poolOf(resource).name, nodeLabel);
    return stateOf({ ...observed, nodes }) !== stateOf(observed);
  };
}

function outcomeOfDrains(observed: Observed): Outcome | undefined {
  const drain = slowestDrain(observed);
  if (!drain) return undefined;
  if (!observed.converged) return waiting(drain.reason, drain.message);
  return drain.blocked ? warning(drain.reason, drain.message) : undefined;
}

/** Waits for the stack's operation, and sends the signals that a roll advances on. */
export function awaitOperation(resource: NodePool, observed: Observed, stack: Stack): PoolStep {
  const { memo } = observed;
  const busy = busyError(stack);
  const history = stack.status.startsWith('UPDATE') ? '' : lastCreateFailure(resource, observed);
  return {
    routine: true,
    async act(acting) {
      const unready = isRolling(stack) ? await signalNewNodes(acting, observed, stack) : undefined;
      const drain = slowestDrain(observed);
      const stall = drain?.blocked ? drain.message : (unready ?? drain?.message);
      if (stack.status === 'UPDATE_IN_PROGRESS' && stall !== memo.stall) await acting.remember({ stall });
      if (drain?.blocked) return waiting(drain.reason, drain.message);
      // A new stack's nodes join by themselves, some time after it is complete.
      const sparing = stack.status === 'CREATE_IN_PROGRESS' && !poolOf(resource).managed;
      return {
        ...waiting(busy.reason, busy.message + (stall === undefined ? history : `; ${stall}`)),
        sparing,
      };
    },
  };
}

/**
 * CloudFormation takes an instance that waits at its hook for gone, so a signal also has to wait for the
 * old batch to drain. Returns what keeps a new node from being Ready.
 */
async function signalNewNodes(
  acting: PoolActing,
  observed: Observed,
  stack: Stack,
): Promise<string | undefined> {
  const { cloud, group, memo, drains } = observed;
  const signalled = new Set(memo.signalled);
  const fresh = instancesIn(group, 'InService').filter((id) => !signalled.has(id));
  // A teardown wants the roll over with, whatever state the cluster is in.
  const ready = new Set(skipsDrain(acting.resource) ? fresh : readyInstances(observed));
  if (drains.every(({ overdue }) => overdue) && instancesIn(group, 'Terminating').length === 0) {
    for (const id of fresh.filter((each) => ready.has(each))) {
      acting.assertHeld();
      if (await cloud.stacks.signalSuccess(stack, id))
        await acting.remember({ signalled: [...signalled.add(id)] });
    }
  }
  const late = fresh.find((id) => !ready.has(id));
  return late === undefined ? undefined : whyNotReady(observed, late);
}
