import { timestampMs } from '@bufbuild/protobuf/wkt';
import { awaitedPermissions, copyResource, findCondition, type Resource, setState } from '@slipway/api';
import { hashOf } from '@slipway/change-detection';
import { isAdoption, markAdopting, refusalOfAdoption } from '../adoption/consent.js';
import type { Takeover } from '../adoption/former-owners.js';
import { endPermissions } from '../permissions.js';
import { type ActingPass, hasNewBasis, outstandingOf, toChange } from './acting.js';
import { again, failed, type Outcome, ready, waiting } from './outcome.js';
import type { Step, StepChange } from './reconciler.js';
import { changesOf, guardStep, labelOf, selectSteps } from './select-steps.js';

/** Moves a live resource towards its spec. */
export async function converge(acting: ActingPass, observed: unknown): Promise<Outcome> {
  const { reconciler, resource, status } = acting;
  const lapsed = await hasLapsedPermission(acting);
  const refusal = await checkNewSpec(acting, observed);
  if (refusal) return refusal;

  const basis = reconciler.basisOf?.(observed);
  const outstanding = hasNewBasis(acting.notes, basis)
    ? undefined
    : outstandingOf(acting.notes, acting.fingerprint);
  const selection = selectSteps(resource, reconciler.compare(resource, observed), outstanding);
  status.drift = selection.withheld.map((change) => toChange(resource, change));
  // From here on, going back to the earlier spec is a change to make, and not drift.
  if (!outstanding && (acting.notes.converged ?? acting.notes.settled))
    await acting.note({ converged: undefined, settled: undefined });
  if (selection.adopts) await markAdopting(acting.pass, resource);
  const steps = selection.steps.map((step) => guardStep(resource, step, lapsed));
  const { outcome = ready(), remaining } = await runSteps(steps, acting);
  if (selection.outcome) return selection.outcome;

  if (outcome.state === 'Ready') {
    await acting.note({ converged: acting.fingerprint, basis, settled: undefined, lastStep: undefined });
    await endPermissions(acting.pass, resource);
  } else if (outcome.state === 'Warning' && outcome.retryMs !== 0) {
    await settleInWarning(acting, changesOf(remaining).map(labelOf), outstanding);
  }
  return outcome;
}

/** Gives the record the uid that its former objects carry. It writes nothing to the cloud. */
export async function takeOver(acting: ActingPass, takeover: Takeover): Promise<Outcome> {
  if (takeover.refusal) return takeover.refusal;
  const refusal = refusalOfAdoption(acting.resource, takeover.adoptions);
  if (refusal) return refusal;
  const renewed = await acting.pass.takeUid(acting.stored, takeover.uid);
  for (const key of Object.keys(acting.status)) Reflect.deleteProperty(acting.status, key);
  Object.assign(acting.status, copyResource(acting.pass.client.kind, renewed).status);
  setState(acting.status, 'Processing', 'Adopting', '');
  for (const adoption of takeover.adoptions) await recordStep(adoption, acting);
  return again();
}

/** A child's permission lapses when it fails, since its owner's maintenance window may close before the next try. */
async function hasLapsedPermission(acting: ActingPass): Promise<boolean> {
  const { resource } = acting;
  const { owner, allow, allowTime } = resource.metadata;
  if (!owner || allow.length === 0) return false;
  const failedAt = findCondition(resource.status, 'Error')?.lastUpdateTime;
  // Work that asks whether to skip a drain has failed all the same.
  if (failedAt && awaitedPermissions(resource).every((word) => word === 'skip-drain'))
    await acting.note({ failedAt: timestampMs(failedAt) });
  return (acting.notes.failedAt ?? 0) > (allowTime ? timestampMs(allowTime) : 0);
}

/** A warning may last for ever, so the spec counts as carried out, except for the changes in `left`. */
async function settleInWarning(
  acting: ActingPass,
  left: readonly string[],
  before: readonly string[] | undefined,
): Promise<void> {
  const outstanding = left.filter((change) => before?.includes(change) ?? true);
  if (!acting.converged) await acting.note({ settled: { fingerprint: acting.fingerprint, outstanding } });
  if (left.length === 0) await endPermissions(acting.pass, acting.resource);
}

/** Moves a deleted resource towards gone. Returns undefined once a fresh read finds nothing left. */
export async function tearDown(acting: ActingPass, observed: unknown): Promise<Outcome | undefined> {
  const { reconciler, resource } = acting;
  const { steps, outcome: hold } = selectSteps(resource, reconciler.compareDeletion(resource, observed));
  const { outcome } = await runSteps(steps, acting);
  if (hold ?? outcome) return hold ?? outcome;
  if (steps.some(({ act, change }) => act && change)) return again();

  const hiddenForMs = acting.hiddenForMs(acting.notes.createdAt);
  if (hiddenForMs > 0) {
    const message = 'making sure that nothing just created is still hidden from reads';
    return { ...waiting('AwaitingVisibility', message, hiddenForMs), sparing: true };
  }
  for (const { change } of steps) if (change) await recordStep(change, acting);
  return undefined;
}

async function checkNewSpec(acting: ActingPass, observed: unknown): Promise<Outcome | undefined> {
  if (!acting.reconciler.preflight || acting.notes.checked === acting.fingerprint) return undefined;
  const findings = await acting.reconciler.preflight(acting, observed);
  const errors = findings.filter(({ severity }) => severity === 'error');
  if (errors[0]) return failed(errors[0].reason, errors.map(({ message }) => message).join('; '));
  for (const { reason, message } of findings) await acting.record({ type: 'Warning', reason, message });
  await acting.note({ checked: acting.fingerprint });
  return undefined;
}

const EVENT_REASONS = {
  create: 'Created',
  update: 'Updated',
  delete: 'Removed',
  keep: 'Kept',
  adopt: 'Adopted',
} as const;

/** Runs steps in order, and returns the first outcome that one gives, with that step and those after it. */
async function runSteps(
  steps: readonly Step<Resource>[],
  acting: ActingPass,
): Promise<{ outcome?: Outcome; remaining: readonly Step<Resource>[] }> {
  if (steps.some(({ change }) => change?.action === 'create')) await acting.note({ createdAt: Date.now() });
  for (const [index, { act, change, outcome }] of steps.entries()) {
    acting.assertHeld();
    const result = (await act?.(acting)) as Outcome | undefined;
    // A step that ends in a warning or an error did not do what it set out to.
    const refused = result?.state === 'Error' || result?.state === 'Warning';
    if (act && change && !refused) await recordStep(change, acting);
    if (result ?? outcome) return { outcome: result ?? outcome, remaining: steps.slice(index) };
  }
  return { remaining: [] };
}

/** Each step taken becomes an event, from which receipts are made. */
async function recordStep(change: StepChange, acting: ActingPass): Promise<void> {
  const { generation, reconcileCount } = acting.resource.metadata;
  const lastStep = hashOf([change, generation, reconcileCount], 12);
  if (acting.notes.lastStep === lastStep) return;
  const repair = acting.converged && !acting.resource.metadata.deleteTime && !isAdoption(change);
  const what = [change.object, change.id, change.note && `(${change.note})`].filter(Boolean).join(' ');
  const event = {
    reason: repair ? 'DriftRepaired' : EVENT_REASONS[change.action],
    message: repair ? `${change.action} ${what}` : what,
    change: toChange(acting.resource, change),
  };
  // Both go into one commit.
  await Promise.all([acting.record(event), acting.note({ lastStep })]);
}
