import { ALL_NAMESPACES, DEFAULT_NAMESPACE, isDeleting } from '@slipway/api';
import { type CloudcontrolSettings, type Network, NetworkService } from '@slipway/api/cloudcontrol';
import { DOCKER_BRIDGE, freeBlocks } from '@slipway/cidr';
import {
  again,
  errorOf,
  type Finding,
  type FormerObject,
  onlySteps,
  OWNER_LABEL,
  prefixed,
  type Reading,
  reconcilerOf,
  thenPublish,
} from '@slipway/controller';
import type { Violation } from '@slipway/errors';
import {
  type Cloud,
  ipRangeKind,
  networkKind,
  nfsInstanceKind,
  scopeKind,
  vpcPeeringKind,
  zonesInUse,
  zonesToKeep,
} from '@slipway/model';
import { READ, type Route, route } from '@slipway/rpc';
import type { ServiceContext } from '@slipway/service';
import { dropKeptListings, rangesInAccount } from '../shared/account-ranges.js';
import { chooseZones, offeredZones } from '../shared/clouds.js';
import { formerNetworks } from '../shared/former-networks.js';
import { sharedOf } from '../shared/index.js';
import { type Ledger, type LedgerEntry, releaseRangesLast, type Reservation } from '../shared/ledger.js';
import { networkKey } from '../shared/network-locks.js';
import { chooseNetworkRanges, rangeFor } from '../shared/network-ranges.js';
import { type ScopeIndex, scopeNameOf } from '../shared/scope-index.js';
import { isBuilt, type ResolvedScope } from '../shared/scopes.js';
import { awsNetworks } from './aws/index.js';
import { checkRepeats, checkZones } from './checks.js';
import { awaitUsers, PLAN_BLOCKERS } from './deletion.js';
import { gcpNetworks } from './gcp/index.js';
import {
  type Addressing,
  asFacts,
  type NetworkMemo,
  type NetworkObservation,
  type NetworkProvider,
  type NetworkReading,
  type NetworkStep,
} from './provider.js';

export function registerNetworks(context: ServiceContext): void {
  const { ledger, scopeIndex } = sharedOf(context);
  const controller = context.controller(networkKind);
  releaseRangesLast(controller, ledger);
  context.manage(
    networkKind,
    {
      ...reconcilerOf<Network, NetworkMemo>(
        (reading) => observeNetwork(context, reading),
        (reading) => findFormerNetworks(context, reading),
      ),
      needsNoPlaceholders: true,
    },
    { admit: (wanted) => [...refuseSecond(scopeIndex, wanted), ...refuseClosing(wanted)] },
  );
  context.addRoutes(allocationRoutes(ledger, context.config.cloudcontrol));

  controller.cache.onChange((after, before) => {
    if (!after) dropKeptListings();
    if (after && shapeOf(after) !== shapeOf(before)) {
      scopeIndex.nudge([ipRangeKind, nfsInstanceKind, vpcPeeringKind], scopeNameOf(after));
    }
    const scope =
      before && !after ? context.controller(scopeKind).cache.find(scopeNameOf(before)) : undefined;
    if (scope && isDeleting(scope)) context.controller(scopeKind).nudge(scope.metadata);
  });
  // A network's interface endpoints admit each block that an IpRange adds to the VPC.
  context.controller(ipRangeKind).cache.onChange((after, before) => {
    const range = after ?? before;
    if (!range || after?.status.addressSpaceId === before?.status.addressSpaceId) return;
    for (const { metadata, spec } of scopeIndex.of(networkKind, scopeNameOf(range))) {
      if (spec.layout?.natGateways === 'none' || spec.layout?.endpoints.length) controller.nudge(metadata);
    }
  });
}

/** What the resources in a network follow: its zones and its route tables. */
function shapeOf(network: Network | undefined): string {
  if (!network || !isBuilt(network)) return '';
  return [...zonesInUse(network.status), ...network.status.routeTableIds].join();
}

/** The store refuses a second one too, but cannot say what to do about it. */
function refuseSecond(scopeIndex: ScopeIndex, wanted: Network): Violation[] {
  return scopeIndex
    .of(networkKind, scopeNameOf(wanted))
    .filter(({ metadata }) => metadata.name !== wanted.metadata.name)
    .map(({ metadata }) => ({
      field: 'spec.scope',
      description: `already has Network/${metadata.name}; a Scope has one, so name another Scope`,
    }));
}

/** Only an owner knows that the control plane is going, and that the deletion will follow. */
function refuseClosing({ metadata, spec }: Network): Violation[] {
  const description =
    'is set only by an Environment that is being deleted; remove it, or use natGateways: none';
  return spec.closing && !(OWNER_LABEL in metadata.labels) ? [{ field: 'spec.closing', description }] : [];
}

function allocationRoutes(ledger: Ledger, { pool, reserved }: CloudcontrolSettings): Route[] {
  return [
    route(NetworkService.method.listAllocations, { ...READ, fleetLists: ['free'] }, async (request) => {
      const namespace = request.namespace || DEFAULT_NAMESPACE;
      const entries = await ledger.entries();
      return {
        allocations: entries.filter((entry) => namespace === ALL_NAMESPACES || entry.namespace === namespace),
        pool,
        reserved,
        free: freeBlocks(pool, [...entries.map(({ cidr }) => cidr), ...reserved, DOCKER_BRIDGE]),
      };
    }),
  ];
}

const PROVIDERS: Record<Cloud, NetworkProvider> = { aws: awsNetworks, gcp: gcpNetworks };

async function observeNetwork(
  context: ServiceContext,
  reading: Reading<Network, NetworkMemo>,
): Promise<NetworkObservation> {
  const { ledger, listings, scopes } = sharedOf(context);
  const { resource, memo, log, plan, background, converged } = reading;
  const existing = resource.spec.layout?.existing;
  const held = await ledger.heldBy(resource.metadata.uid);
  const guards = isDeleting(resource) ? awaitUsers(context, reading) : [];
  if (isDeleting(resource)) {
    const id = existing?.vpcId || existing?.network;
    if (id)
      return onlySteps(...guards, {
        change: { object: 'network', action: 'keep', id, note: 'it was made elsewhere' },
      });
    // Nothing is made before the ranges are held, so such a deletion needs no credentials.
    if (held.length === 0) return onlySteps();
    if (guards.length > 0 && !plan) return onlySteps(...guards);
  }

  const { found: scope, obstacle } = await scopes.resolve(reading);
  if (!scope) throw errorOf(obstacle, plan !== undefined);
  const base = { resource, memo, log, plan, background, converged, secrets: () => reading.secrets(), scope };
  const observe = existing ? observeExisting : observeManaged;
  const blockers =
    plan && isDeleting(resource) ? await PLAN_BLOCKERS[scope.provider](reading, scope, context) : [];
  const observation = await listings.confirmOrRead(reading, (shared) =>
    observe({ ...base, listings: shared }, held, context),
  );
  return prefixed([...guards, ...blockers], observation);
}

async function findFormerNetworks(
  context: ServiceContext,
  reading: Reading<Network>,
): Promise<FormerObject[]> {
  const { metadata, spec, status } = reading.resource;
  if (spec.layout?.existing || (status.networkId && !metadata.restoreTime)) return [];
  const { found: scope } = await sharedOf(context).scopes.resolve(reading);
  return scope ? formerNetworks(scope) : [];
}

/** A network that Slipway makes: its ranges and zones are recorded first, and the provider builds on them. */
async function observeManaged(
  reading: NetworkReading,
  held: readonly Reservation[],
  context: ServiceContext,
): Promise<NetworkObservation> {
  const { ledger } = sharedOf(context);
  const { resource, scope } = reading;
  const { layout } = resource.spec;
  const provider = PROVIDERS[scope.provider];
  if (isDeleting(resource)) return provider.observe(reading, { ranges: held, zones: resource.status.zones });

  const isUnrecorded = held.length === 0 || resource.status.zones.length === 0;
  const found =
    isUnrecorded && resource.metadata.restoreTime ? await provider.findAddressing(reading) : undefined;
  const inAccount = held.length > 0 || found ? [] : await rangesInAccount(scope);
  const choose = (occupied: readonly string[]): Reservation[] =>
    found?.ranges.map((range) => ({ ...range, found: true })) ??
    chooseNetworkRanges(scope.provider, resource.spec, context.config.cloudcontrol, occupied, inAccount);
  const ranges = held.length > 0 ? held : choose(await ledger.occupied());
  if (held.length === 0 && reading.plan) await ledger.checkRoom(resource, () => ranges);
  const wanted = layout?.zones ?? [];
  const named = chooseZones(found?.zones ?? zonesToKeep(resource.status, wanted), wanted);
  const offered = named.length > 0 ? undefined : await offeredZones(scope);
  const addressing = { ranges, zones: chooseZones(named, [], offered) };
  const observation = await provider.observe(reading, addressing);
  const recorded = held.length > 0 && addressing.zones.join() === resource.status.zones.join();
  const preflight = async (): Promise<Finding[]> => {
    const given = held.length > 0 || found ? [] : ranges.filter(({ allocated }) => !allocated);
    const [repeated, zones, own = []] = await Promise.all([
      ledger.overlapping(given.map(({ cidr }) => cidr)),
      checkZones(reading, addressing.zones, offered),
      observation.preflight?.(),
    ]);
    return [...zones, ...own, ...checkRepeats(ranges, repeated, inAccount, scope.namespace)];
  };
  return {
    ...observation,
    facts: {
      ...observation.facts,
      zones: addressing.zones.join(),
      cidr: rangeFor('nodes', ranges),
      podCidr: rangeFor('pods', ranges),
    },
    preflight,
    steps: () => [
      // Ranges that exist are recorded even while the rest of the spec is held back.
      ...(recorded
        ? []
        : [{ ...recordStep(context, scope, addressing, choose), routine: found !== undefined }]),
      ...observation.steps(),
    ],
  };
}

function recordStep(
  context: ServiceContext,
  scope: ResolvedScope,
  addressing: Addressing,
  choose: (occupied: string[]) => Reservation[],
): NetworkStep {
  const { ledger, orphanedRanges } = sharedOf(context);
  return {
    act: async (acting) => {
      await orphanedRanges.noteBeforeClaim(acting, scope);
      const ranges = await ledger.claimFree(acting.resource, choose);
      Object.assign(acting.status, { cidr: rangeFor('nodes', ranges), zones: [...addressing.zones] });
      await acting.saveStatus();
      // Another network may have taken the block that the following steps were worked out for.
      return addressing.ranges.every(({ purpose, cidr }) => rangeFor(purpose, ranges) === cidr)
        ? undefined
        : again();
    },
  };
}

/** A network made elsewhere is only described. Its ranges go into the ledger, so that allocations avoid them. */
async function observeExisting(
  reading: NetworkReading,
  held: readonly Reservation[],
  context: ServiceContext,
): Promise<NetworkObservation> {
  const { ledger, orphanedRanges } = sharedOf(context);
  const { resource, scope } = reading;
  const { ranges, zones, facts, preflight } = await PROVIDERS[scope.provider].describe(reading);
  const key = networkKey(scope.provider, scope.account, facts.networkId ?? '');
  // A block that another Scope's IpRange added to the network goes with that IpRange.
  const ownRanges = (entries: LedgerEntry[]): Reservation[] =>
    ranges.filter(({ cidr }) => !entries.some((entry) => entry.network === key && entry.cidr === cidr));
  if (held.length === 0 && reading.plan) await ledger.checkRoom(resource, ownRanges);
  const claim: NetworkStep['act'] = async (acting) => {
    await orphanedRanges.noteBeforeClaim(acting, scope);
    await ledger.claim(resource, '', ownRanges);
  };
  return {
    facts: { ...asFacts(facts), zones: zones.join(), cidr: facts.cidr ?? '', podCidr: facts.podCidr ?? '' },
    steps: () =>
      thenPublish(held.length > 0 ? [] : [{ act: claim }], resource.status, () => ({
        ...facts,
        zones: [...zones],
      })),
    deletionSteps: () => [],
    preflight: async (): Promise<Finding[]> => [
      ...(await checkZones(reading, zones)),
      ...((await preflight?.()) ?? []),
    ],
  };
}
