import { timestampMs } from '@bufbuild/protobuf/wkt';
import { isDeleting, type Resource } from '@slipway/api';
import {
  type Acting,
  AT_ONCE,
  failed,
  followOperation,
  noteOperation,
  type Observation,
  onlySteps,
  operationsIn,
  type Outcome,
  prefixed,
  type Reading,
  type Step,
  type StepChange,
  waiting,
  warning,
} from '@slipway/controller';
import { isAlreadyExists, isConflict, isNotFound, isTransient, toSlipwayError } from '@slipway/errors';
import { type GcpClients, isQuotaExceeded, isResourceInUse, type OperationRef } from '@slipway/gcp';

export type Operating = Resource & { readonly status: { opIdentifier: string } };
export type GcpStep = Step<Operating>;

/** Starts an operation, stores its name, and ends the pass. `start` may find that none is needed. */
export function operationStep(change: StepChange, start: () => Promise<OperationRef | undefined>): GcpStep {
  const operation = `${change.action} ${change.object}`;
  const act = async (acting: Acting<Operating>): Promise<Outcome> => {
    try {
      acting.status.opIdentifier = (await start()) ?? '';
    } catch (error) {
      if (isTransient(error)) throw error;
      return withPatience(outcomeOfFailure(operation, error), acting.resource);
    }
    const started = { id: acting.status.opIdentifier, description: operation, key: operation };
    await Promise.all([acting.saveStatus(), noteOperation(acting, started)]);
    return withPatience(whileRunning(acting.memo, operation), acting.resource);
  };
  return { change, act };
}

/** A retry goes on reporting how the last try ended, so that the status is steady. */
function whileRunning(memo: object, operation: string): Outcome {
  return operationsIn(memo).failure?.outcome ?? underWay(operation);
}

interface Hooks {
  readonly whileRunning?: () => Promise<void>;
  readonly whenOver?: () => Promise<void>;
}

/** Follows the stored operation to its end and reads its error, and only then lets `observe` read on. */
export async function afterOperation<R extends Operating, M extends object>(
  { resource, memo, plan }: Pick<Reading<R, M>, 'resource' | 'memo' | 'plan'>,
  gcp: GcpClients,
  observe: () => Promise<Observation<R, M>>,
  hooks: Hooks = {},
): Promise<Observation<R, M>> {
  if (!resource.status.opIdentifier || plan) return observe();
  const operation = operationsIn(memo).running?.description ?? 'finish an operation';
  const step = followOperation<R, M>(await gcp.pollOperation(resource.status.opIdentifier), {
    whileRunning: whileRunning(memo, operation),
    ifFailed: (error) => outcomeOfFailure(operation, error),
    retry: AT_ONCE,
    async onEnd(acting) {
      await hooks.whenOver?.();
      acting.status.opIdentifier = '';
    },
  });
  if (!step.outcome) return prefixed([step], await observe());
  const outcome = withPatience(step.outcome, resource);
  return onlySteps({ act: hooks.whileRunning, ...step, outcome });
}

const POLL_MS = 5_000;
const BLOCKED_RETRY_MS = 60_000;
/** How long Google gets to notice that the last user of a service connection has gone. */
const PRODUCER_PATIENCE_MS = 30 * 60_000;

const NETWORK_LIMIT =
  'Filestore serves 49 networks in a project, deleted ones included. Ask Google to raise that limit, or delete all Filestore instances and backups in the project and turn its Filestore API off and on again';

/** `operation` is an action and its object, such as `create router`. */
function underWay(operation: string): Outcome {
  return waiting('OperationRunning', `waiting for Google to ${operation}`, POLL_MS);
}

/** What to report of a refused or failed operation. It is always tried again: even "invalid" can depend on other objects. */
export function outcomeOfFailure(operation: string, error: unknown): Outcome {
  const { kind, reason, message } = toSlipwayError(error);
  const what = `could not ${operation}: ${message.replace(/\.$/, '')}`;
  const overtaken = operation.startsWith('delete') ? isNotFound(error) : isAlreadyExists(error);
  if (overtaken || isConflict(error) || reason === 'OperationInProgress' || reason === 'NotReady')
    return underWay(operation);
  if (isResourceInUse(error))
    return warning('DeleteBlocked', `${what}; the deletion goes on once that is removed`, BLOCKED_RETRY_MS);
  if (reason === 'FilestoreNetworkLimit') return failed(reason, `${what}; ${NETWORK_LIMIT}`);
  if (isQuotaExceeded(error)) return failed(reason, `${what}; remove some, or raise the project's quota`);
  return kind === 'PermissionDenied'
    ? failed(reason, `${what}; grant it to the identity of this credentials profile`)
    : failed('GcpError', what);
}

function isHeldByProducer(outcome: Outcome | undefined): boolean {
  return outcome?.reason === 'DeleteBlocked' && outcome.message.includes('Producer services');
}

/** A service connection that is still in use is no reason to call for a person, since the wait for it ends. */
export function withPatience(outcome: Outcome, resource: Resource): Outcome {
  return isDeleting(resource) && isHeldByProducer(outcome)
    ? waiting('ConnectionInUse', 'waiting for Google to release the service connection', BLOCKED_RETRY_MS)
    : outcome;
}

/** Google has had its time to release the service connection, and has refused again. */
export function isOutOfPatience({ metadata: { deleteTime } }: Resource, memo: object, now: number): boolean {
  const isLate = deleteTime !== undefined && now - timestampMs(deleteTime) >= PRODUCER_PATIENCE_MS;
  return isLate && isHeldByProducer(operationsIn(memo).failure?.outcome);
}
