import { timestampMs } from '@bufbuild/protobuf/wkt';
import {
  findCondition,
  isDeleting,
  keyOf,
  type Resource,
  setAwaitedPermissions,
  setState,
  type State,
} from '@slipway/api';
import { operationPollDelay, pollDelay } from '../delays.js';
import type { Pass } from '../pass.js';
import type { Outcome } from './outcome.js';

/** A failure that a person must fix is looked at less eagerly than an operation under way. */
const PATIENCE = { Ready: 1, Warning: 3, Error: 5 } as const;

/**
 * Ends a pass: puts the outcome into `status` and stores it, records an event if the state or its
 * reason changed, and asks for the next pass.
 */
export async function reportOutcome<R extends Resource>(
  pass: Pass<R>,
  resource: R,
  status: R['status'],
  { state: given, reason, message, retryMs, sparing, probe, needs = [] }: Outcome,
): Promise<void> {
  const state: State = isDeleting(resource) && given === 'Processing' ? 'Deleting' : given;
  const before = findCondition(resource.status, 'Ready');
  // "Look again" says nothing new about a resource that is already at work.
  const silent = retryMs === 0 && before !== undefined && resource.status.state === state;
  if (!silent) setState(status, state, reason, message);
  setAwaitedPermissions(status, needs);
  status.observedGeneration = resource.metadata.generation;
  status.observedReconcileCount = resource.metadata.reconcileCount;

  const troubled = state === 'Error' || state === 'Warning';
  const changed =
    resource.status.state !== state || before?.reason !== reason || (troubled && before.message !== message);
  await pass.client.saveStatus(resource, status);
  if (changed && retryMs !== 0) await pass.record({ type: troubled ? 'Warning' : 'Normal', reason, message });

  if (retryMs === 'never') pass.enqueueAfter('never');
  if (typeof retryMs !== 'number') return;
  const since = findCondition(status, 'Ready')?.lastUpdateTime;
  const waitedMs = since ? Date.now() - timestampMs(since) : 0;
  if (probe) {
    pass.probing = { probe, since: Date.now() - waitedMs, sparing };
    pass.enqueueAfter(retryMs);
    return;
  }
  const delayMs =
    given === 'Processing'
      ? operationPollDelay(waitedMs, pass.polling.join(keyOf(pass.key)))
      : pollDelay(waitedMs, Infinity) * PATIENCE[given];
  pass.enqueueAfter(Math.min(sparing ? Math.max(delayMs, waitedMs) : delayMs, retryMs));
}
