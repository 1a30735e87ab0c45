import type { Addon } from '@aws-sdk/client-eks';
import { allPages, type AwsSession } from '@slipway/aws';
import { attemptOf, failed } from '@slipway/controller';
import { minorOf, versionOfMinor } from '@slipway/model';
import {
  type AddonFacts,
  awaitAddons,
  changeSteps,
  installFailure,
  installStep,
  isOurAddon,
  type LiveAddons,
  removalStep,
  type WantedAddon,
  wantedAddons,
} from './addons.js';
import { upgradeStep } from './control-plane.js';
import { type EksCluster, type EksContext, type EksStep, noteStep } from './model.js';

export interface VersionFacts extends AddonFacts {
  readonly cluster: EksCluster | undefined;
  readonly addons: LiveAddons;
  readonly offerOf: OfferOf;
}

export const LATEST = 'latest';
const BUSY = ['CREATING', 'UPDATING', 'DELETING'];

/** The cluster's minor, then each one that it still has to pass through. */
export function minorsAhead({ resource }: EksContext, cluster: EksCluster | undefined): number[] {
  const target = minorOf(resource.spec.kubernetesVersion);
  const first = cluster?.version ? minorOf(cluster.version) : target;
  return Array.from({ length: Math.max(target - first, 0) + 1 }, (_, index) => first + index);
}

/** The add-ons for the present minor, then for each further one the control plane and its add-ons. */
export function versionSteps(context: EksContext, facts: VersionFacts): EksStep[] {
  const [present = 0, ...further] = minorsAhead(context, facts.cluster);
  // What each add-on will be once the steps so far have run.
  const expected = new Map<string, Addon>();
  const steps = presenceSteps(context, facts, present, expected);
  for (const minor of [present, ...further]) {
    if (minor > present) steps.push(upgradeStep(context, versionOfMinor(minor - 1), versionOfMinor(minor)));
    for (const wanted of wantedAddons(context)) {
      let before = expected.get(wanted.name);
      if (!before) continue;
      const offer = facts.offerOf(wanted.name, minor);
      const version = versionFor(context, facts, wanted, minor, before.addonVersion) ?? '';
      // New configuration may suit only the version that it comes with.
      const unchanged = { ...wanted, configurationValues: before.configurationValues ?? '' };
      for (const stop of stopsBetween(wanted.name, before.addonVersion ?? '', version, offer)) {
        steps.push(...changeSteps(context, facts, unchanged, before, stop));
        before = settled(unchanged, stop);
      }
      steps.push(...changeSteps(context, facts, wanted, before, version));
      expected.set(wanted.name, settled(wanted, version));
    }
    steps.push(...noteStep(context, { addonsMinor: minor }));
  }
  return steps;
}

/** The version that an add-on should have on a minor. */
export function versionFor(
  context: EksContext,
  { cluster, offerOf }: VersionFacts,
  { name, pinned }: WantedAddon,
  minor: number,
  current: string | undefined,
): string | undefined {
  const { addonsMinor = minorsAhead(context, cluster)[0], latestAddons = [] } = context.memo;
  const newlyLatest = pinned === LATEST && !latestAddons.includes(name);
  return chooseVersion({
    pinned,
    current,
    offer: offerOf(name, minor),
    newMinor: minor !== addonsMinor || newlyLatest,
  });
}

function settled({ name, configurationValues, identity }: WantedAddon, addonVersion: string): Addon {
  return { addonVersion, configurationValues, podIdentityAssociations: identity ? [name] : [] };
}

/** Installs and removes add-ons, all at once, and then waits for them. */
function presenceSteps(
  context: EksContext,
  facts: VersionFacts,
  minor: number,
  expected: Map<string, Addon>,
): EksStep[] {
  const wanted = wantedAddons(context);
  const [steps, refusals]: [EksStep[], EksStep[]] = [[], []];
  const awaited = new Set<string>();
  for (const [name, live] of facts.addons) {
    if (!isOurAddon(context, live)) continue;
    if (BUSY.includes(live.status ?? '')) awaited.add(name);
    else if (!wanted.some((addon) => addon.name === name)) {
      steps.push(removalStep(context, name));
      awaited.add(name);
    }
  }
  for (const addon of wanted) {
    const { name, pinned } = addon;
    const live = facts.addons.get(name);
    if (!live) {
      const offer = facts.offerOf(name, minor);
      const version = chooseVersion({ pinned, current: undefined, offer, newMinor: true });
      // An add-on that only a later minor offers is installed when the cluster gets there.
      if (!version) continue;
      steps.push(installStep(context, facts, addon, version));
      expected.set(name, settled(addon, version));
      awaited.add(name);
    } else if (!isOurAddon(context, live)) {
      const message = `add-on ${name} was installed by someone else; remove it with "aws eks delete-addon --preserve" for Slipway to manage it`;
      refusals.push({ outcome: failed('AddonNotOurs', message) });
    } else if (live.status !== 'CREATE_FAILED') {
      expected.set(name, live);
    } else if (context.memo.installAttempt === attemptOf(context.resource)) {
      refusals.push({ outcome: installFailure(live) });
    } else {
      steps.push(removalStep(context, name, 'it failed to install, and is installed again'));
      awaited.add(name);
    }
  }
  const installs = steps.some(({ change }) => change?.action === 'create');
  return [
    ...(installs ? noteStep(context, { installAttempt: attemptOf(context.resource) }) : []),
    ...steps,
    ...(awaited.size > 0 ? [{ outcome: awaitAddons(context, [...awaited].sort(), facts.addons) }] : []),
    ...refusals,
  ];
}

/** The versions of one add-on that run on one Kubernetes minor. */
interface Offer {
  readonly versions: readonly string[];
  readonly defaultVersion: string | undefined;
}

type OfferOf = (addon: string, minor: number) => Offer;

const NO_OFFER: Offer = { versions: [], defaultVersion: undefined };

/** The session keeps EKS's answers for a while, so a fleet shares them. */
export async function readOffers(
  aws: AwsSession,
  addons: readonly string[],
  minors: readonly number[],
): Promise<OfferOf> {
  const offers = new Map<string, Offer>();
  for (const minor of minors)
    await Promise.all(
      addons.map(async (addon) => offers.set(`${addon}@${minor}`, await readOffer(aws, addon, minor))),
    );
  return (addon, minor) => offers.get(`${addon}@${minor}`) ?? NO_OFFER;
}

async function readOffer(aws: AwsSession, addonName: string, minor: number): Promise<Offer> {
  const eks = await aws.eks();
  const kubernetesVersion = versionOfMinor(minor);
  const releases = await allPages(
    (nextToken) => eks.describeAddonVersions({ addonName, kubernetesVersion, nextToken }),
    (page) => page.addons?.flatMap(({ addonVersions = [] }) => addonVersions),
  );
  const preferred = releases.find(({ compatibilities }) =>
    compatibilities?.some(
      ({ clusterVersion, defaultVersion }) => defaultVersion && clusterVersion === kubernetesVersion,
    ),
  );
  return {
    versions: releases.flatMap(({ addonVersion }) => addonVersion ?? []),
    defaultVersion: (preferred ?? releases[0])?.addonVersion,
  };
}

const byAge = (a: string, b: string): number => a.localeCompare(b, 'en', { numeric: true });

export function isOlder(version: string, other: string): boolean {
  return byAge(version, other) < 0;
}

interface VersionChoice {
  readonly pinned: string;
  readonly current: string | undefined;
  readonly offer: Offer;
  /** No version has been chosen for this minor yet. */
  readonly newMinor: boolean;
}

/**
 * A pinned version is used once the cluster's minor offers it. An add-on without a pin moves to EKS's
 * default once for each minor, unless that is older than what runs. With `latest` it moves to the newest.
 */
export function chooseVersion({ pinned, current, offer, newMinor }: VersionChoice): string | undefined {
  if (offer.versions.includes(pinned)) return pinned;
  const newest = offer.versions.toSorted(byAge).at(-1);
  const defaultVersion = (pinned === LATEST ? newest : offer.defaultVersion) ?? current;
  if (current === undefined || defaultVersion === undefined) return defaultVersion;
  if (!newMinor) return current;
  const ahead = offer.versions.includes(current) && isOlder(defaultVersion, current);
  return ahead ? current : defaultVersion;
}

/** The VPC CNI moves one minor of its own at a time. Returns the newest release of each that lies between. */
export function stopsBetween(addon: string, from: string, to: string, { versions }: Offer): string[] {
  const lineOf = (version: string): number => Number(/^v1\.(\d+)\./.exec(version)?.[1]);
  const distance = lineOf(to) - lineOf(from);
  if (addon !== 'vpc-cni' || Number.isNaN(distance)) return [];
  const ascending = versions.toSorted(byAge);
  return Array.from(
    { length: Math.abs(distance) - 1 },
    (_, index) => lineOf(from) + (index + 1) * Math.sign(distance),
  ).flatMap((line) => ascending.findLast((version) => lineOf(version) === line) ?? []);
}
