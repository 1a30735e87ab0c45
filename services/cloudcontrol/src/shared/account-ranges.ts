import { mergeBlocks } from '@slipway/cidr';
import { ReadCache, workStartedAt } from '@slipway/controller';
import { nameOfLink, type Network, unlessApiDisabled } from '@slipway/gcp';
import type { Cloud } from '@slipway/model';
import { type Ec2Object, liveBlocks, readObjects } from './aws/objects.js';
import type { Access } from './clouds.js';

/** A range that something has. */
export interface Occupant {
  readonly cidr: string;
  /** For messages, such as `IpRange/storage`. */
  readonly what: string;
}

/** Google keeps this block for the subnetworks of an auto mode network, those of future regions included. */
const AUTO_MODE_BLOCK = '10.128.0.0/9';

type InAccount = Access & { readonly provider: Cloud; readonly account: string };

const READERS: Record<Cloud, (scope: InAccount) => Promise<Occupant[]>> = {
  async aws(scope) {
    const vpcs = await vpcsInAccount(scope);
    return vpcs.flatMap((vpc) => liveBlocks(vpc).map(({ cidr }) => ({ cidr, what: vpc.id })));
  },
  async gcp(scope) {
    const { compute } = scope.gcp();
    const networks = await knownNetworks(scope);
    // An auto mode network has a subnetwork of its own name in every region, and those need not be read.
    const links = networks.flatMap(({ name, autoCreateSubnetworks, subnetworks }) =>
      subnetworks.filter((link) => !autoCreateSubnetworks || nameOfLink(link) !== name),
    );
    const regions = new Set(links.flatMap((link) => /\/regions\/([^/]+)/.exec(link)?.[1] ?? []));
    const subnetworks = await Promise.all([...regions].map((region) => compute.subnetworks(region).list()));
    return [
      ...networks.flatMap(({ name, autoCreateSubnetworks }) =>
        autoCreateSubnetworks ? { cidr: AUTO_MODE_BLOCK, what: `network ${name}` } : [],
      ),
      ...subnetworks.flat().flatMap((subnetwork) =>
        // A range of IPv6 alone has no `ipCidrRange`.
        [subnetwork, ...subnetwork.secondaryIpRanges].flatMap(({ ipCidrRange: cidr }) =>
          cidr ? { cidr, what: `network ${nameOfLink(subnetwork.network)}` } : [],
        ),
      ),
    ];
  },
};

/** Listing an account of more networks than this, for each new one, would cost more than building it. */
const LARGE_ACCOUNT = 100;
const KEPT_MS = { forEachEntry: 20, atMost: 5 * 60_000 };

/** The plans of an Environment's children share a read while it is under way, and a long listing for a while. */
const shared = new ReadCache((listing) => {
  const { length } = listing as unknown[];
  return length > LARGE_ACCOUNT ? Math.min(length * KEPT_MS.forEachEntry, KEPT_MS.atMost) : 0;
});
/** One pass or plan asks for both the ranges and the former networks, and reads once. */
const ofWork = new ReadCache(30_000);

function readOnce<T>(what: string, { account, region }: InAccount, read: () => Promise<T[]>): Promise<T[]> {
  const key = `${what}/${account}/${region}`;
  const readShared = (): Promise<T[]> => shared.getOrRepeat(key, read);
  const work = workStartedAt();
  return work === undefined ? readShared() : ofWork.get(`${key}/${work}`, readShared);
}

/** Call it when a Network's record goes. What that made may have no owner now, and must show in the next listing. */
export function dropKeptListings(): void {
  shared.clear();
}

export function vpcsInAccount(scope: InAccount): Promise<Ec2Object[]> {
  return readOnce('vpcs', scope, async () => readObjects(await scope.aws().ec2(), 'vpc'));
}

/** As they are now. */
export async function networksInProject(scope: InAccount): Promise<Network[]> {
  return (await unlessApiDisabled(scope.gcp().compute.networks.list())) ?? [];
}

/** In a large project, the newest may be missing. */
export function knownNetworks(scope: InAccount): Promise<Network[]> {
  return readOnce('networks', scope, () => networksInProject(scope));
}

const merged = new WeakMap<readonly Occupant[], string[]>();

/** What the occupants have between them, as few blocks however many they are. */
export function blocksOf(occupants: readonly Occupant[]): string[] {
  const blocks = merged.get(occupants) ?? mergeBlocks(occupants.map(({ cidr }) => cidr));
  merged.set(occupants, blocks);
  return blocks;
}

/** The ranges of every network in an AWS account's region, or in a GCP project, whoever made it. */
export function rangesInAccount(scope: InAccount): Promise<Occupant[]> {
  return readOnce(`${scope.provider} ranges`, scope, () => READERS[scope.provider](scope));
}
