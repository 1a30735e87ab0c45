import { timestampMs } from '@bufbuild/protobuf/wkt';
import { findCondition } from '@slipway/api';
import type { Cluster } from '@slipway/api/clusteroperator';
import {
  again,
  attemptOf,
  failed,
  haltOn,
  mayRecreate,
  operationNotes,
  operationsIn,
  type Outcome,
  vanished,
  waiting,
  warning,
} from '@slipway/controller';
import { minorOf, remake } from '@slipway/model';
import { entryRemovalSteps, entrySteps, nodePoolRightsSteps, wantedEntries } from './access-entries.js';
import { addonProbe, addonTagSteps, awaitAddons, wantedAddons } from './addons.js';
import { isAdopted } from './adopted.js';
import { adoptionOf } from './adoption.js';
import { autoModeSteps, leavesAutoMode } from './auto-mode.js';
import { configSteps, createStep, CREATING, privateCidrsOf, reachSteps, tagSteps } from './control-plane.js';
import { fargateSteps } from './fargate.js';
import { identityProviderSteps } from './identity-provider.js';
import { karpenterRemovalSteps, karpenterSteps } from './karpenter/index.js';
import { logGroupSteps } from './log-group.js';
import {
  describeIssues,
  type EksCluster,
  type EksContext,
  type EksStep,
  isRunning,
  type Memo,
  noteStep,
  POLL_MS,
  sortedSet,
} from './model.js';
import type { Lookup, Observed } from './observe.js';
import { givenOptions, supportTypeSteps } from './options.js';
import { issuerOf } from './oidc-provider.js';
import { policyNotesOf } from './role-policies.js';
import { boundedPurposes, lateRoleSteps, roleRemovalStep, roleSteps, type WantedRole } from './roles.js';
import { innerTagKeysOf } from './tags.js';
import { outcomeWhileUpdating, savedUpdate } from './updates.js';
import { LATEST, versionSteps } from './versions.js';
import { identityRoles, wantedRoles } from './wanted-roles.js';
import { bindingNotesOf, identitySteps, revocationSteps } from './workload-identities.js';

/** A probe is lost with its process, so whole passes come too, at growing intervals. */
const ADDON_RECHECK_MS = { first: 20_000, last: 120_000 };

export function compare(observed: Observed): EksStep[] {
  const { context, candidate } = observed;
  const { steps, afterwards } = adoptionOf(candidate ?? observed);
  if (!candidate && steps.length === 0) return compareOwn(observed);
  const { cluster } = afterwards;
  return [
    ...observedNotes(observed),
    ...(cluster ? waitSteps(context, cluster) : []),
    ...steps,
    // The plan shows how the spec differs, and an adoption carries none of that out.
    ...(steps.length > 0 ? compareOwn(afterwards).map(({ change, outcome }) => ({ change, outcome })) : []),
  ];
}

function compareOwn(observed: Observed): EksStep[] {
  const { context, cluster, roles, account, placement } = observed;
  const lost = outcomeIfLost(context, observed);
  if (lost?.needs && mayRecreate(context.resource)) return [startAfresh];
  if (lost) return [{ outcome: lost }];
  const wait = [...observedNotes(observed), ...(cluster ? waitSteps(context, cluster) : [])];
  if (observed.installing)
    return [...wait, { outcome: awaitAddons(context, observed.installing, observed.addons) }];
  if (observed.brief) return wait;

  const firstRoles = wantedRoles(context, account);
  const allRoles = [...firstRoles, ...identityRoles(context, account, issuerOf(cluster))];
  const inventory = inventoryOf(observed, allRoles);
  const boundedRoles = sortedSet(context.memo.boundedRoles, boundedPurposes(context, allRoles));
  const reach = reachSteps(context, cluster, observed.reach);
  const usable = cluster?.status === 'FAILED' && !context.memo.wasActive ? undefined : cluster;
  const fargate = fargateSteps(context, account, roles, observed.profiles);
  // The cluster's role keeps Auto Mode's rights until EKS has removed what it made with them.
  const isLate = ({ purpose }: WantedRole): boolean =>
    purpose === 'cluster' && roles.has(purpose) && leavesAutoMode(context, usable);
  const stepsOf = (wanted: readonly WantedRole[]): EksStep[] =>
    observed.rolesUnread ? [] : wanted.flatMap((role) => roleSteps(context, role, roles));
  return [
    ...wait,
    ...noteStep(context, { account, boundedRoles, ...widened(context.memo, inventory) }),
    ...(placement.zones ? noteStep(context, { zones: placement.zones }) : []),
    ...stepsOf(firstRoles.filter((role) => !isLate(role))),
    ...logGroupSteps(context, observed.logGroup),
    ...(usable ? tagSteps(context, usable) : [createStep(context, account, roles)]),
    ...reach.open,
    ...(usable ? configSteps(context, usable, placement.subnetIds) : []),
    ...reach.close,
    ...entrySteps(context, observed.entries),
    ...nodePoolRightsSteps(context, cluster, observed.nodePoolRights),
    ...karpenterSteps(context, observed.karpenter, roles),
    ...revocationSteps(context, observed),
    ...fargate.additions,
    ...addonTagSteps(context, observed.addons),
    ...haltOn<Cluster, Memo>(observed.skew),
    ...versionSteps(context, observed),
    ...(usable
      ? [...supportTypeSteps(context, usable), ...autoModeSteps(context, account, roles, usable)]
      : []),
    ...stepsOf(firstRoles.filter(isLate)),
    ...fargate.removals,
    ...identitySteps(context, observed),
    ...karpenterRemovalSteps(context, observed.karpenter),
    ...identityProviderSteps(context, observed.identityProvider),
    ...[...roles.keys()]
      .filter((purpose) => !inventory.roles.includes(purpose))
      .flatMap((purpose) => [
        ...(usable ? entryRemovalSteps(context, account, purpose) : []),
        roleRemovalStep(context, purpose),
      ]),
    ...noteStep(context, inventory),
    ...(cluster ? watchAddons(observed) : []),
    ...lateRoleSteps(context, allRoles, roles),
    ...(cluster ? haltOn<Cluster, Memo>(versionAhead(context, cluster)) : []),
  ];
}

/** Drops the notes that were about the cluster that is gone. Those about its roles still hold. */
const startAfresh: EksStep = {
  act: (acting) =>
    acting.remember({
      ...operationNotes({}),
      wasActive: undefined,
      addonsMinor: undefined,
      nodePoolRightsGranted: undefined,
      zones: undefined,
    }),
  outcome: again(),
};

/** Why there is no cluster of ours and none will be made. */
export function outcomeIfLost(
  { name, memo, aws, resource }: EksContext,
  { cluster, foreign, candidate }: Lookup,
): Outcome | undefined {
  if (candidate) return undefined;
  if (foreign) {
    const message = `an EKS cluster named ${name} exists in ${aws.region} without this Cluster's tag; ${remake('Cluster', 'under another name, or with the provider "imported"')}; if another tool made it, \`slipway import cluster\` prints the file that adopts it`;
    return failed('AlreadyExists', message);
  }
  if (cluster || !memo.wasActive) return undefined;
  return vanished(resource, `the EKS cluster ${name}`);
}

/** Stores the facts that later passes need: an update's end, the VPC, and that the cluster has run. */
export function observedNotes({
  context,
  account,
  cluster,
  updateEnded,
  roles,
  bindings,
}: Observed): EksStep[] {
  const notes = { ...operationNotes(operationsIn(context.memo)), updatesEnded: context.memo.updatesEnded };
  const noteEnd: EksStep = { act: (acting) => acting.remember(notes) };
  return [
    ...(updateEnded ? [noteEnd] : []),
    ...(cluster ? noteStep(context, { account, vpcId: cluster.resourcesVpcConfig?.vpcId }) : []),
    ...(isRunning(cluster) ? noteStep(context, { wasActive: true }) : []),
    ...(isAdopted(cluster?.tags) ? noteStep(context, { adopted: true }) : []),
    // A restored record learns here of what was made after its backup.
    ...noteStep(context, {
      roles: sortedSet(context.memo.roles, [...roles.keys()]),
      oidcProviders: sortedSet(context.memo.oidcProviders, [...bindings.providers.keys()]),
    }),
  ].map((step) => ({ ...step, routine: true }));
}

/** What the pass waits for or stops at before it changes anything. */
export function outcomeOfStatus(context: EksContext, cluster: EksCluster): Outcome | undefined {
  const { name, memo, now, timeouts } = context;
  const update = savedUpdate(context);
  if (update && isRunning(cluster)) return outcomeWhileUpdating(context, update);
  switch (cluster.status) {
    case 'ACTIVE':
      return undefined;
    case 'CREATING':
    case 'PENDING': {
      const seconds = timeouts.createSeconds;
      if (now - (cluster.createdAt?.getTime() ?? now) <= seconds * 1000) return CREATING;
      return failed(
        'CreateTimedOut',
        `EKS is still creating the control plane after ${seconds} s; Slipway keeps watching`,
        POLL_MS,
      );
    }
    case 'UPDATING':
      return waiting('CloudBusy', 'EKS is busy with an update of this cluster', POLL_MS);
    case 'DELETING':
      return waiting('CloudBusy', `EKS is deleting ${name}`, POLL_MS);
    case 'FAILED': {
      const fix = memo.wasActive
        ? ''
        : '; fix the cause, then reconcile or apply a change to have it made again';
      return failed(
        'ClusterFailed',
        `the EKS cluster ${name} has failed: ${describeIssues(cluster.health?.issues)}${fix}`,
      );
    }
    default:
      return waiting('UnknownStatus', `EKS reports the status ${String(cluster.status)}`, POLL_MS);
  }
}

function waitSteps(context: EksContext, cluster: EksCluster): EksStep[] {
  const { name, memo, aws } = context;
  if (cluster.status === 'FAILED' && !memo.wasActive && memo.createAttempt !== attemptOf(context.resource)) {
    return [
      {
        change: { object: `cluster ${name}`, action: 'delete', id: cluster.arn, note: 'it never came up' },
        act: async () => {
          await (await aws.eks()).deleteCluster({ name });
        },
        outcome: waiting('CloudBusy', `EKS is deleting ${name}`, POLL_MS),
      },
    ];
  }
  const outcome = outcomeOfStatus(context, cluster);
  return outcome ? [{ outcome }] : [];
}

type Inventory = Pick<
  Memo,
  | 'roles'
  | 'rolePolicies'
  | 'podIdentities'
  | 'serviceAccounts'
  | 'principals'
  | 'addons'
  | 'tagKeys'
  | 'innerTagKeys'
  | 'options'
  | 'securityGroupIds'
  | 'namedPrincipals'
  | 'latestAddons'
  | 'privateReach'
>;

function inventoryOf({ context, cluster }: Observed, roles: readonly WantedRole[]): Inventory {
  const { settings } = context;
  const addons = wantedAddons(context);
  return {
    roles: sortedSet(roles.map(({ purpose }) => purpose)),
    rolePolicies: policyNotesOf(roles),
    // Bindings are noted only once they could be read, so an identity that we may not read can be taken back.
    ...(isRunning(cluster) ? bindingNotesOf(context) : { podIdentities: [], serviceAccounts: [] }),
    principals: sortedSet(wantedEntries(context).map(({ principalArn }) => principalArn)),
    addons: sortedSet(addons.map(({ name }) => name)),
    tagKeys: Object.keys(context.resource.spec.tags).sort(),
    innerTagKeys: innerTagKeysOf(context),
    options: givenOptions(settings),
    securityGroupIds: sortedSet(settings.securityGroupIds),
    namedPrincipals: sortedSet(
      settings.accessEntries.flatMap(({ principalArn, username }) => (username ? principalArn : [])),
    ),
    latestAddons: sortedSet(addons.flatMap(({ name, pinned }) => (pinned === LATEST ? name : []))),
    privateReach: privateCidrsOf(context).length > 0,
  };
}

/** Until a pass has run to its end, both what was wanted and what is wanted may exist. */
function widened(memo: EksContext['memo'], wanted: Inventory): Partial<Memo> {
  return {
    roles: sortedSet(memo.roles, wanted.roles),
    rolePolicies: sortedSet(memo.rolePolicies, wanted.rolePolicies),
    podIdentities: sortedSet(memo.podIdentities, wanted.podIdentities),
    serviceAccounts: sortedSet(memo.serviceAccounts, wanted.serviceAccounts),
    principals: sortedSet(memo.principals, wanted.principals),
    addons: sortedSet(memo.addons, wanted.addons),
    tagKeys: sortedSet(memo.tagKeys, wanted.tagKeys),
    innerTagKeys: sortedSet(memo.innerTagKeys, wanted.innerTagKeys),
    options: sortedSet(memo.options, wanted.options),
    securityGroupIds: sortedSet(memo.securityGroupIds, wanted.securityGroupIds),
    namedPrincipals: sortedSet(memo.namedPrincipals, wanted.namedPrincipals),
    ...(wanted.options.includes('logRetentionDays') && { logGroup: true }),
    ...(wanted.options.includes('autoMode') && { hadAutoMode: true }),
    privateReach: wanted.privateReach || (memo.privateReach ?? false),
  };
}

export function unhealthyAddons({ context, addons }: Observed): string[] {
  return wantedAddons(context).flatMap(({ name }) => (addons.get(name)?.status === 'ACTIVE' ? [] : name));
}

function versionAhead({ resource }: EksContext, { version = '' }: EksCluster): Outcome | undefined {
  const wanted = resource.spec.kubernetesVersion;
  if (!(minorOf(version) > minorOf(wanted))) return undefined;
  const message = `the cluster runs ${version} and cannot go back to ${wanted}; set spec.kubernetesVersion to ${version}`;
  return warning('VersionAhead', message);
}

/** Add-ons turn healthy when nodes join, which nothing tells us of. */
function watchAddons(observed: Observed): EksStep[] {
  const [name] = unhealthyAddons(observed);
  if (!name) return [];
  const probe = addonProbe(observed.context, name, observed.addons.get(name)?.status);
  const act: EksStep['act'] = (acting) => {
    const changedAt = findCondition(acting.status, 'AddonsReady')?.lastUpdateTime;
    const since = changedAt ? timestampMs(changedAt) : Date.now();
    const { first, last } = ADDON_RECHECK_MS;
    acting.enqueueAfter(Math.min(Math.max((Date.now() - since) / 2, first), last), { probe, since });
    return Promise.resolve();
  };
  return [{ act }];
}
