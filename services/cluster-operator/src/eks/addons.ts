import type { Addon } from '@aws-sdk/client-eks';
import type { EksAddon } from '@slipway/api/clusteroperator';
import { isOwnedBy, parseArn, type Tags } from '@slipway/aws';
import { canonicalJson } from '@slipway/change-detection';
import { failed, type Outcome, type Probe, waiting } from '@slipway/controller';
import { unlessNotFound } from '@slipway/errors';
import { parseAddonValues, runsCoreDnsOnFargate, usesIrsa } from '@slipway/model';
import {
  deleteStep,
  describeIssues,
  differing,
  type EksContext,
  type EksStep,
  ownerTagsOf,
  POLL_MS,
  sortedSet,
} from './model.js';
import { type LiveRoles, roleArnOf, usingRole } from './roles.js';
import { retagSteps } from './tags.js';
import { updateStep } from './updates.js';

export interface WantedAddon {
  readonly name: string;
  /** A version, `latest`, or empty. */
  readonly pinned: string;
  readonly configurationValues: string;
  readonly tags: Tags;
  readonly identity?: AddonIdentity;
}

/** The role that an add-on's pods get by Pod Identity. */
interface AddonIdentity extends Pick<EksAddon, 'policyArns' | 'policy'> {
  readonly role: string;
  /** The name of the AWS policy that the add-on has without being asked. */
  readonly ownPolicy?: string;
  /** The spec gives it policies. */
  readonly isFromSpec: boolean;
}

export type LiveAddons = ReadonlyMap<string, Addon>;

/** What add-on steps need besides the context. */
export interface AddonFacts {
  readonly account: string;
  readonly roles: LiveRoles;
  /** The service accounts of each add-on that has an identity. */
  readonly addonAccounts: ReadonlyMap<string, readonly string[]>;
}

const ALWAYS = ['vpc-cni', 'kube-proxy', 'coredns'];
export const IDENTITY_AGENT = 'eks-pod-identity-agent';
const DRIVERS = new Map([
  [
    'aws-ebs-csi-driver',
    {
      role: 'ebs-csi',
      ownPolicy: 'service-role/AmazonEBSCSIDriverPolicy',
      serviceAccount: 'ebs-csi-controller-sa',
    },
  ],
  [
    'aws-efs-csi-driver',
    {
      role: 'efs-csi',
      ownPolicy: 'service-role/AmazonEFSCSIDriverPolicy',
      serviceAccount: 'efs-csi-controller-sa',
    },
  ],
]);

/** In the order in which they are installed and upgraded. */
export function wantedAddons(context: EksContext): WantedAddon[] {
  const { settings, resource, memo, adopted } = context;
  const { addons } = settings;
  const isInherited = (name: string): boolean => adopted?.addons.includes(name) ?? false;
  const identityFor = (addon: EksAddon): AddonIdentity | undefined => {
    const identity = identityOf(addon);
    // A driver that another tool installed has its rights from that tool.
    return isInherited(addon.name) && !identity?.isFromSpec ? undefined : identity;
  };
  const bound = resource.spec.workloadIdentities.filter((identity) => !usesIrsa(identity));
  const needsAgent = addons.some(identityFor) || bound.length > 0;
  const bindsOwnRole = addons.some(identityFor) || bound.some(({ aws }) => !aws?.roleArn);
  // Auto Mode's nodes have all of these built in. A cluster that has them keeps them, as a last pool may still be draining.
  const onlyAutoMode =
    settings.autoMode?.enabled && resource.spec.withoutNodePools && settings.fargateProfiles.length === 0;
  // An adopted cluster may run its own CNI, CoreDNS or agent, which these would overwrite.
  const isDue = (name: string): boolean =>
    !onlyAutoMode && (!adopted || (name === IDENTITY_AGENT && bindsOwnRole));
  const unasked = [...ALWAYS, ...(needsAgent ? [IDENTITY_AGENT] : [])].filter(
    (name) => isDue(name) || memo.addons?.includes(name),
  );
  return [...new Set([...unasked, ...addons.map(({ name }) => name)])].map((name) => {
    const addon = addons.find((each) => each.name === name);
    const { version = '', configurationValues: given = '', tags = {} } = addon ?? {};
    const movesToFargate = name === 'coredns' && runsCoreDnsOnFargate(settings) && !isInherited(name);
    const configurationValues = movesToFargate ? onFargate(given) : given;
    return { name, pinned: version, configurationValues, tags, identity: addon && identityFor(addon) };
  });
}

/** Pods that were pending before their profile existed stay so. This value replaces CoreDNS's with ones for Fargate. */
function onFargate(configurationValues: string): string {
  return JSON.stringify({ computeType: 'fargate', ...parseAddonValues(configurationValues) });
}

export function addonTagSteps(context: EksContext, addons: LiveAddons): EksStep[] {
  const keysWeSet = context.memo.innerTagKeys ?? [];
  return wantedAddons(context).flatMap((wanted) => {
    const live = addons.get(wanted.name);
    if (!live || !isOurAddon(context, live) || live.status === 'DELETING') return [];
    const tagged = { arn: live.addonArn, tags: live.tags };
    return retagSteps(context, `add-on ${wanted.name}`, tagged, wanted.tags, keysWeSet);
  });
}

function identityOf({ name, policyArns, policy }: EksAddon): AddonIdentity | undefined {
  const driver = DRIVERS.get(name);
  const isFromSpec = policyArns.length > 0 || policy !== undefined;
  if (!driver && !isFromSpec) return undefined;
  return {
    role: driver?.role ?? purposeFor(name),
    ownPolicy: driver?.ownPolicy,
    policyArns,
    policy,
    isFromSpec,
  };
}

function purposeFor(addonName: string): string {
  return `add-on/${addonName}`;
}

/** Asks EKS which service accounts take a role, in the version of each add-on that `versionOf` gives. */
export async function readAddonAccounts(
  context: EksContext,
  versionOf: (addon: WantedAddon) => string | undefined,
): Promise<AddonFacts['addonAccounts']> {
  const accounts = new Map<string, string[]>();
  for (const addon of wantedAddons(context).filter(({ identity }) => identity)) {
    const { name: addonName } = addon;
    const [driver, addonVersion] = [DRIVERS.get(addonName), versionOf(addon)];
    if (driver) accounts.set(addonName, [driver.serviceAccount]);
    if (driver || !addonVersion) continue;
    const eks = await context.aws.eks();
    const { podIdentityConfiguration = [] } = await eks.describeAddonConfiguration({
      addonName,
      addonVersion,
    });
    accounts.set(
      addonName,
      podIdentityConfiguration.flatMap(({ serviceAccount }) => serviceAccount ?? []),
    );
  }
  return accounts;
}

export async function observeAddons(context: EksContext): Promise<LiveAddons> {
  const { aws, name: clusterName, memo } = context;
  const eks = await aws.eks();
  const wanted = wantedAddons(context);
  const read = async (addonName: string): Promise<[string, Addon][]> => {
    const addon = (await unlessNotFound(eks.describeAddon({ clusterName, addonName })))?.addon;
    if (!addon) return [];
    const { identity } = wanted.find(({ name }) => name === addonName) ?? {};
    // An add-on that is bound to some other role lacks the spec's policies, as one that is not bound does.
    const isMisbound = identity?.isFromSpec && !(await isBoundTo(context, addon, identity.role));
    return [[addonName, isMisbound ? { ...addon, podIdentityAssociations: [] } : addon]];
  };
  const names = sortedSet(
    wanted.map(({ name }) => name),
    memo.addons,
  );
  return new Map((await Promise.all(names.map(read))).flat());
}

async function isBoundTo(context: EksContext, addon: Addon, purpose: string): Promise<boolean> {
  const eks = await context.aws.eks();
  for (const arn of addon.podIdentityAssociations ?? []) {
    const request = { clusterName: context.name, associationId: arn.split('/').at(-1) };
    const found = await unlessNotFound(eks.describePodIdentityAssociation(request));
    if (found?.association?.roleArn !== roleArnOf(context, parseArn(arn)?.account ?? '', purpose))
      return false;
  }
  return true;
}

export function isOurAddon({ resource }: EksContext, addon: Addon): boolean {
  return isOwnedBy(addon.tags, resource.metadata.uid);
}

function associationsOf(
  context: EksContext,
  { account, addonAccounts }: AddonFacts,
  { name, identity }: WantedAddon,
): { serviceAccount: string; roleArn: string }[] | undefined {
  if (!identity) return undefined;
  const roleArn = roleArnOf(context, account, identity.role);
  return addonAccounts.get(name)?.map((serviceAccount) => ({ serviceAccount, roleArn }));
}

export function installStep(
  context: EksContext,
  facts: AddonFacts,
  wanted: WantedAddon,
  addonVersion: string,
): EksStep {
  const { name: addonName, configurationValues, identity } = wanted;
  return {
    change: {
      object: `add-on ${addonName}`,
      action: 'create',
      fields: differing('version', '', addonVersion),
    },
    async act() {
      const creation = (await context.aws.eks()).createAddon({
        clusterName: context.name,
        addonName,
        addonVersion,
        configurationValues: configurationValues || undefined,
        podIdentityAssociations: associationsOf(context, facts, wanted),
        // A new cluster has unmanaged copies of the networking add-ons, which these replace.
        resolveConflicts: ALWAYS.includes(addonName) ? 'OVERWRITE' : 'NONE',
        tags: { ...wanted.tags, ...ownerTagsOf(context, `addon/${addonName}`) },
      });
      await (identity ? usingRole(context, facts.roles.get(identity.role), creation) : creation);
    },
  };
}

/** The same for any two texts that hold the same values. EKS does not return the text as it was sent. */
function meaningOf(configurationValues = ''): string {
  const values = parseAddonValues(configurationValues);
  return values ? canonicalJson(values) : configurationValues;
}

/** The update that takes `live` to `addonVersion` and the wanted configuration, if one is needed. */
export function changeSteps(
  context: EksContext,
  facts: AddonFacts,
  wanted: WantedAddon,
  live: Addon,
  addonVersion: string,
): EksStep[] {
  const { name: addonName, identity } = wanted;
  const configurationValues = wanted.configurationValues || '{}';
  const isBound = Boolean(live.podIdentityAssociations?.length);
  // An association that someone else gave the add-on stays.
  const losesRole = !identity && isBound && facts.roles.has(purposeFor(addonName));
  const fields = [
    ...differing('version', live.addonVersion, addonVersion),
    ...differing('configurationValues', meaningOf(live.configurationValues), meaningOf(configurationValues)),
    ...(identity && !isBound ? differing('podIdentity', '', facts.addonAccounts.get(addonName)) : []),
    ...(losesRole ? differing('podIdentity', `role ${purposeFor(addonName)}`, '') : []),
  ];
  // EKS may show the new settings of an update that failed.
  if (fields.length === 0 && live.status === 'UPDATE_FAILED')
    fields.push(...differing('status', live.status, 'ACTIVE'));
  if (fields.length === 0) return [];
  return [
    updateStep(context, {
      change: { object: `add-on ${addonName}`, action: 'update', fields },
      what: `updating add-on ${addonName} to ${addonVersion}`,
      addonName,
      send(eks, clientRequestToken) {
        const update = eks.updateAddon({
          clusterName: context.name,
          addonName,
          addonVersion,
          configurationValues,
          // EKS takes the role away from an add-on whose update does not name it.
          serviceAccountRoleArn: context.adopted && !identity ? live.serviceAccountRoleArn : undefined,
          podIdentityAssociations: losesRole ? [] : associationsOf(context, facts, wanted),
          // What people changed in the cluster, such as CoreDNS's Corefile, outlives an upgrade.
          resolveConflicts: 'PRESERVE',
          clientRequestToken,
        });
        return identity ? usingRole(context, facts.roles.get(identity.role), update) : update;
      },
    }),
  ];
}

export function removalStep({ aws, name }: EksContext, addonName: string, note?: string): EksStep {
  // Without its networking add-ons' pods a cluster is down, so those stay while the record is replaced.
  const preserve = ALWAYS.includes(addonName);
  return deleteStep({ object: `add-on ${addonName}`, note }, async () =>
    (await aws.eks()).deleteAddon({ clusterName: name, addonName, preserve }),
  );
}

export function awaitAddons(context: EksContext, names: readonly string[], live: LiveAddons): Outcome {
  const outcome = waiting('AddonsChanging', `EKS is working on add-ons: ${names.join(', ')}`, POLL_MS);
  // Every one must be done, so it is enough to watch one. One that this pass did not find is new.
  const name = names.findLast((each) => (live.get(each)?.status ?? 'CREATING') === 'CREATING');
  // A new cluster's nodes take longer than its first add-ons.
  const sparing = context.memo.addonsMinor === undefined;
  return name ? { ...outcome, probe: addonProbe(context, name, 'CREATING'), sparing } : outcome;
}

/** Whether the add-on has left this status. */
export function addonProbe(
  { aws, name: clusterName }: EksContext,
  addonName: string,
  status?: string,
): Probe {
  return async () => {
    const found = await unlessNotFound((await aws.eks()).describeAddon({ clusterName, addonName }));
    return found?.addon?.status !== status;
  };
}

export function installFailure({ addonName = '', health }: Addon): Outcome {
  const reasons = describeIssues(health?.issues);
  return failed(
    'AddonFailed',
    `add-on ${addonName} could not be installed: ${reasons}; fix the cause, then reconcile or apply a change`,
  );
}
