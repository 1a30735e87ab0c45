import { failed, type Outcome, waiting, warning } from '@slipway/controller';
import { unlessNotFound } from '@slipway/errors';
import { releaseStep } from '../load-balancers.js';
import { AUTO_MODE_LOSS } from './auto-mode.js';
import { observedNotes } from './compare.js';
import { karpenterDeletionSteps } from './karpenter/index.js';
import { dependentSteps, leftoverSteps } from './leftovers.js';
import { logGroupDeletionSteps } from './log-group.js';
import {
  accessTo,
  addressOf,
  describeIssues,
  type EksCluster,
  type EksContext,
  type EksStep,
  isRunning,
  type Memo,
  noteStep,
  POLL_MS,
} from './model.js';
import type { Lookup, Observed } from './observe.js';
import { providerRemovalSteps } from './oidc-provider.js';
import { roleArnOf, roleRemovalStep } from './roles.js';
import { savedUpdate } from './updates.js';

export function compareDeletion(observed: Observed): EksStep[] {
  const { context, cluster, foreign, leftovers, roles } = observed;
  const { name } = context;
  const untagged = outcomeIfUntagged(context, observed);
  if (untagged) return [{ outcome: untagged }];
  const kept = (object: string, id: string | undefined, note: string): EksStep => ({
    change: { object, action: 'keep', id, note },
  });
  const cleanUp = leftovers ? leftoverSteps(context, leftovers, cluster !== undefined) : [];
  const leftNothing = leftovers && !cluster && context.memo.wasActive && cleanUp.length === 0;
  return [
    ...observedNotes(observed),
    ...(cluster ? clusterSteps(observed, cluster) : []),
    ...karpenterDeletionSteps(context, observed.karpenter),
    ...(leftNothing ? noteStep(context, { leftNothing }) : cleanUp),
    ...[...roles.keys()].map((purpose) => roleRemovalStep(context, purpose)),
    ...providerRemovalSteps(context, observed.bindings.providers),
    ...(observed.storage ?? []).map(({ object, id, note }) => kept(object, id, note)),
    ...(foreign ? [kept(`cluster ${name}`, foreign.arn, 'Slipway did not make it')] : []),
    ...logGroupDeletionSteps(context, observed.logGroup),
  ];
}

/** A cluster that may be ours is neither deleted nor taken for gone. */
export function outcomeIfUntagged(context: EksContext, { foreign, account }: Lookup): Outcome | undefined {
  if (foreign?.roleArn !== roleArnOf(context, account, 'cluster')) return undefined;
  const message = `the EKS cluster ${context.name} runs with this Cluster's role but has lost its tag; set slipway.dev/uid to ${context.resource.metadata.uid} on it, or delete it yourself`;
  return failed('OwnerTagMissing', message);
}

export function outcomeWhileDeleting({ name, memo, now, timeouts }: EksContext): Outcome {
  const seconds = timeouts.deleteSeconds;
  return now - (memo.deleteSentAt ?? now) > seconds * 1000
    ? failed(
        'DeleteTimedOut',
        `EKS is still deleting ${name} after ${seconds} s; Slipway keeps watching`,
        POLL_MS,
      )
    : waiting('Deleting', `EKS is deleting ${name}`, POLL_MS);
}

function clusterSteps({ context, dependents }: Observed, cluster: EksCluster): EksStep[] {
  const { name, memo, aws } = context;
  if (cluster.status === 'DELETING') return [{ outcome: outcomeWhileDeleting(context) }];
  const steps: EksStep[] = [];
  if (cluster.deletionProtection) {
    const message = `the EKS cluster ${name} has deletion protection, which Slipway never switches off; do so in EKS, and the deletion goes on`;
    steps.push({ outcome: failed('DeletionProtected', message, POLL_MS) });
  }
  if (savedUpdate(context) || (cluster.status !== 'ACTIVE' && cluster.status !== 'FAILED')) {
    steps.push({
      outcome: waiting('CloudBusy', `EKS must finish its work on ${name} before it can delete it`, POLL_MS),
    });
  }
  if (isRunning(cluster) && addressOf(cluster))
    steps.push(releaseStep<Memo>(() => accessTo(context, cluster)));
  if (dependents) steps.push(...dependentSteps(context, dependents));
  const failedBefore = cluster.status === 'FAILED' && memo.deleteSentAt !== undefined;
  const note = cluster.computeConfig?.enabled ? AUTO_MODE_LOSS : undefined;
  steps.push({
    change: { object: `cluster ${name}`, action: 'delete', id: cluster.arn, note },
    async act(acting) {
      await unlessNotFound((await aws.eks()).deleteCluster({ name }));
      await acting.remember({ deleteSentAt: memo.deleteSentAt ?? Date.now() });
      return failedBefore
        ? warning(
            'DeleteFailed',
            `EKS could not delete ${name}: ${describeIssues(cluster.health?.issues)}; Slipway keeps trying`,
            POLL_MS,
          )
        : outcomeWhileDeleting(context);
    },
  });
  return steps;
}
