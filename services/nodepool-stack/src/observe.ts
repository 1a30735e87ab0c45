import { isDeleting, type PlanOptions } from '@slipway/api';
import type { NodePool, PendingNodes } from '@slipway/api/nodepoolstack';
import { checkIfAllowed } from '@slipway/aws';
import { shouldScale } from '@slipway/change-detection';
import { externalNameOf, type Listings, type Reading } from '@slipway/controller';
import { hasKind, toSlipwayError, wrap } from '@slipway/errors';
import type { PoolCloud } from './aws/pool-cloud.js';
import { isUpdateDue } from './ensure.js';
import { findOutput, type Stack } from './model.js';
import { hasOwnerTags, launchTemplateNameOf, ownerTagsOf, poolOf, stackNameOf } from './names.js';
import { leavingInstances, skipsDrain } from './nodes/drain.js';
import { readyInstances } from './nodes/readiness.js';
import type { Memo, Observed } from './observed.js';
import { type Pending, preflight, problem } from './preflight.js';
import { boundsIn, raisesMinimum } from './stack/capacity.js';
import { repairsOf } from './stack/drift.js';
import { optionalRightsOf, ownSecurityGroups } from './stack/setting-drift.js';
import { gateError } from './stack/errors.js';
import { isRolling, phaseOf } from './stack/status.js';
import { rollsNodes } from './stack/update.js';
import { type Catalogue, choose, imageParameterOf, resolveSpec } from './template/resolved-spec.js';
import { checkLaunches } from './vcpu-quotas.js';

/** Reading what is in a stack takes five calls that no listing replaces, so few sweeps of a healthy pool do. */
const SWEEPS_PER_VERIFICATION = 12;
const VERIFY_AILING_MS = 60_000;

/** Reads the stack, and then only what its state calls for. */
export async function observePool(
  reading: Reading<NodePool, Memo>,
  cloud: PoolCloud,
  catalogue: Catalogue,
  listings: Listings | undefined,
): Promise<Observed> {
  const { resource, memo, converged, plan } = reading;
  const { clusterName } = resource.spec;
  const stackName = externalNameOf(memo, stackNameOf(clusterName, poolOf(resource).name));
  const ownerTags = ownerTagsOf(resource, cloud.installation);
  const observed: Observed = {
    cloud,
    now: Date.now(),
    memo,
    converged,
    stackName,
    ownerTags,
    findings: [],
    drains: [],
  };

  // A plan always needs the cluster. Asked for at once, the read is shared with the other pools' plans.
  const plansCluster = plan && !plan.prerequisitesPending && !isDeleting(resource);
  const [stack, planned] = await Promise.all([
    cloud.findStack(stackName, listings),
    plansCluster ? cloud.findControlPlane(clusterName) : undefined,
  ]);
  if (stack && !hasOwnerTags(stack.tags, ownerTags)) return { ...observed, isForeign: true };
  const phase = phaseOf(stack);
  observed.stack = stack;
  // Nothing is done to a group before its stack is complete, unless it is to go.
  const isBeingCreated = stack?.status === 'CREATE_IN_PROGRESS' && !isDeleting(resource);
  if (stack && !isBeingCreated) observed.group = await cloud.findGroup(stack, listings);
  if (stack && phase !== 'busy' && phase !== 'settled')
    observed.operation = await cloud.stacks.latestOperation(stack);

  const compares = !isDeleting(resource) && (phase !== 'busy' || plan !== undefined);
  const hasNodeWork = isRolling(stack) || leavingInstances(observed.group).length > 0;
  const needsNodes =
    !plan && !skipsDrain(resource) && (compares || hasNodeWork) && Boolean(observed.group?.instances.length);
  if (plan && !(plan.prerequisitesPending && stack)) observed.controlPlane = planned;
  else if (compares || needsNodes)
    observed.controlPlane = await cloud.findControlPlane(clusterName, listings);
  if (needsNodes) await observeNodes(resource, observed);
  if (!compares) return observed;
  try {
    await observeWanted(reading, observed, catalogue);
    await Promise.all([
      observeContents(reading, observed),
      observeQuotas(reading, observed),
      observeLaunches(reading, observed),
    ]);
  } catch (error) {
    // A node that waits at its hook is drained whatever stands in the way of the spec.
    if (plan || !hasNodeWork) throw error;
    observed.specError = toSlipwayError(error);
  }
  return observed;
}

/** A cluster that cannot be read must not keep the stack from being looked after. */
export async function observeNodes(resource: NodePool, observed: Observed, label?: string): Promise<void> {
  const { cloud, controlPlane } = observed;
  if (!controlPlane?.endpoint) {
    observed.nodes = new Map();
    return;
  }
  try {
    observed.clusterNodes = await cloud.connect(controlPlane);
    observed.nodeLabel = label;
    observed.nodes = await observed.clusterNodes.list(poolOf(resource).name, label);
  } catch (error) {
    const context = hasKind('Unauthenticated', 'PermissionDenied')(error)
      ? "lacks an access entry that lets nodepool-stack's role drain nodes"
      : 'is out of reach';
    observed.clusterError = wrap(error, `cluster ${controlPlane.name} ${context}`);
  }
}

/** Resolves the spec, and checks it against the cloud if the stack has yet to get it. */
export async function observeWanted(
  { resource, plan }: Reading<NodePool, Memo>,
  observed: Observed,
  catalogue: Catalogue,
): Promise<void> {
  const { cloud, stack, controlPlane } = observed;
  const pool = poolOf(resource);
  const running = findOutput(stack, 'KubernetesVersion') ?? resource.status.kubernetesVersion;
  const version = pool.kubernetesVersion || running || controlPlane?.version;
  if (!version) return;

  const pending = pendingOf(plan);
  const subnetIds = pending.zones ? undefined : await subnetsInZones(resource, cloud);
  const choices = { ...choose(pool, version, stack, catalogue), subnetIds };
  const imageId = choices.imageId ?? (await cloud.machines.recommendedImage(imageParameterOf(choices)));
  if (imageId === undefined) {
    const message = `spec.pool.kubernetesVersion: ${resource.spec.region} has no ${choices.os === 'bottlerocket' ? 'Bottlerocket' : 'EKS'} image for ${version} on ${choices.flavor}; choose another version, or set imageId`;
    const { findings } = await preflight(resource, observed, choices, pending);
    observed.findings.push(problem('ImageNotFound', message), ...findings);
    return;
  }
  const resolved = (observed.resolved = resolveSpec(resource, choices, imageId, catalogue));
  if (!isUpdateDue(observed)) return;
  if (stack && phaseOf(stack) !== 'createFailed') {
    const template = await cloud.stacks.template(stack);
    // A stack has no outputs until it is created, and its template says what they will be.
    if (phaseOf(stack) !== 'busy' || !template.includes(resolved.specHash))
      observed.deployedTemplate = template;
  }
  if (plan || !gateError(resource.spec.clusterName, controlPlane, version)) {
    const checked = await preflight(resource, observed, resolved, pending);
    observed.findings.push(...checked.findings);
    observed.resolved = checked.fitted;
  }
}

function pendingOf(plan: PlanOptions | undefined): Pending {
  if (!plan?.prerequisitesPending) return {};
  const zones = plan.subnetsExist ? undefined : ((plan.pendingZones ?? []) as string[]);
  return { zones, vpcId: (plan.pendingVpcId as string | undefined) || undefined };
}

/** A subnet that cannot be found stays, for the preflight to report. */
async function subnetsInZones(resource: NodePool, { machines }: PoolCloud): Promise<string[] | undefined> {
  const { zones } = poolOf(resource);
  if (zones.length === 0) return undefined;
  const zoneOf = await machines.zonesOf(resource.spec.subnetIds);
  return resource.spec.subnetIds.filter((id) => {
    const zone = zoneOf.get(id);
    return zone === undefined || zones.includes(zone);
  });
}

/** Checks the quotas if the spec will make the group launch nodes. */
async function observeQuotas({ resource, plan }: Reading<NodePool, Memo>, observed: Observed): Promise<void> {
  const { stack, group, resolved, controlPlane } = observed;
  if (!resolved || (phaseOf(stack) === 'busy' && observed.deployedTemplate === undefined)) return;
  if (!plan && gateError(resource.spec.clusterName, controlPlane, resolved.version) && isUpdateDue(observed))
    return;
  const isNew = !stack || phaseOf(stack) === 'createFailed';
  const rolls = (): boolean =>
    isUpdateDue(observed) && Boolean(group?.desired) && rollsNodes(resource, observed);
  if (!isNew && !raisesMinimum(resource, observed, stack) && !rolls()) return;
  const pending = (plan?.pendingNodes ?? []) as PendingNodes[];
  observed.findings.push(...(await checkLaunches(resource, observed, pending, plan !== undefined)));
}

/** Asks a group that is short of instances why. */
async function observeLaunches({ plan }: Reading<NodePool, Memo>, observed: Observed): Promise<void> {
  const { cloud, group } = observed;
  const launched = group?.instances.filter(({ state }) => !state.startsWith('Terminat')).length ?? 0;
  if (!plan && group && launched < group.desired)
    observed.launchFailure = await cloud.groups.whyNotLaunching(group.name);
}

/** The objects in a stack are read if someone asks, if the stack is about to change, or if it is time to. */
export function isVerificationDue(
  { resource, plan }: Reading<NodePool, Memo>,
  observed: Observed,
  stack: Stack,
): boolean {
  const { cloud, group, now, stackName } = observed;
  const { metadata, status } = resource;
  const isAsked =
    plan !== undefined ||
    metadata.reconcileCount !== status.observedReconcileCount ||
    status.drift.length > 0;
  const isHealthy = status.state === 'Ready' && readyInstances(observed).length >= (group?.desired ?? 0);
  const intervalMs = Math.min(
    cloud.sweepSeconds * 1000 * SWEEPS_PER_VERIFICATION,
    isHealthy ? Infinity : VERIFY_AILING_MS,
  );
  return (
    isAsked ||
    isUpdateDue(observed) ||
    now - (cloud.verifiedAt.get(stackName) ?? stack.changedAt) >= intervalMs
  );
}

async function observeContents(reading: Reading<NodePool, Memo>, observed: Observed): Promise<void> {
  const { resource } = reading;
  const { cloud, stack, group, controlPlane, now, stackName } = observed;
  const roleArn = findOutput(stack, 'NodeRoleArn');
  if (
    !stack ||
    !group ||
    !controlPlane ||
    !roleArn ||
    !['settled', 'rolledBack', 'rollbackFailed'].includes(phaseOf(stack))
  )
    return;
  const pool = poolOf(resource);
  if (!isVerificationDue(reading, observed, stack) && !shouldScale(pool, boundsIn(stack), group)) return;

  const skipped = await checkIfAllowed(`the objects in stack ${stackName}`, async () => {
    const [launchVersions, hooks] = await Promise.all([
      cloud.machines.launchVersions(launchTemplateNameOf(controlPlane.name, pool.name)),
      cloud.groups.hooks(group.name),
    ]);
    const profileArn = launchVersions[0]?.LaunchTemplateData?.IamInstanceProfile?.Arn;
    const identity = await cloud.identities.read(
      controlPlane.name,
      roleArn,
      profileArn?.split('/').at(-1),
      optionalRightsOf(resource, observed),
    );
    const securityGroups = await ownSecurityGroups(observed);
    observed.contents = { launchVersions, hooks, identity, securityGroups };
    return [];
  });
  observed.findings.push(...skipped);
  const { first, last } = repairsOf(resource, observed, stack, isUpdateDue(observed));
  // Drift that was found is looked at again by every pass, until it is gone.
  cloud.verifiedAt.set(stackName, first.length + last.length > 0 ? 0 : now);
}
