import { isDeleting } from '@slipway/api';
import type { Network } from '@slipway/api/cloudcontrol';
import { checkQuota, QUOTAS } from '@slipway/aws';
import { parseCidr } from '@slipway/cidr';
import { again, failed, type Finding, haltOn, onlySteps } from '@slipway/controller';
import { evictGuardDuty, removeGuardDuty } from '../../shared/aws/guard-duty.js';
import { Ec2Reads, Inventory } from '../../shared/aws/inventory.js';
import { type Ec2Object, type Ec2Type, isDefunct, readObjects } from '../../shared/aws/objects.js';
import { recordIdsStep, removeStep, tagSteps } from '../../shared/aws/steps.js';
import { rangeFor } from '../../shared/network-ranges.js';
import { isBuilt } from '../../shared/scopes.js';
import { trackingTagKeys } from '../../shared/tag-keys.js';
import { unlessVanished } from '../checks.js';
import {
  asFacts,
  type NetworkMemo,
  type NetworkObservation,
  type NetworkProvider,
  type NetworkReading,
  type NetworkStep,
} from '../provider.js';
import { publishingAfter, publishSubnets } from '../publish.js';
import {
  awaitNats,
  type DnsAttribute,
  internetGatewaySteps,
  natSteps,
  pollNats,
  privateRouteSteps,
  publicAddressSteps,
  routeTableSteps,
  subnetSteps,
  vpcSteps,
  waitForNats,
} from './build.js';
import {
  awaitEndpoints,
  awaitEndpointsGone,
  blocksOf,
  checkOthersEndpoints,
  checkServices,
  endpointGroupSteps,
  endpointSteps,
  evictEndpoints,
  readServices,
  wantedServices,
} from './endpoints.js';
import { describeVpc, hasDnsHostnames } from './existing.js';
import { checkPublicSubnetsFree } from './public-subnets.js';
import {
  ENDPOINT_GROUP,
  isInOtherZone,
  PUBLIC_TABLE,
  s3In,
  type Topology,
  topologyOf,
  VPC,
} from './topology.js';

export const awsNetworks: NetworkProvider = {
  describe: describeVpc,
  async findAddressing(reading) {
    const inventory = await readInventory(reading, []);
    const cidr = inventory.get(VPC)?.cidr;
    if (!cidr) return undefined;
    // A zone's ranges follow from its position.
    const zones = inventory.owned
      .filter((object) => inventory.roleOf(object)?.startsWith('subnet/private/'))
      .toSorted((a, b) => parseCidr(a.cidr ?? cidr).first - parseCidr(b.cidr ?? cidr).first)
      .flatMap(({ zone }) => zone ?? []);
    return { ranges: [{ purpose: 'nodes', cidr, allocated: !reading.resource.spec.layout?.cidr }], zones };
  },
  async observe(reading, { ranges, zones }) {
    const { resource, memo } = reading;
    const stillWaiting = await pollNats(reading);
    if (stillWaiting) return onlySteps({ outcome: stillWaiting });

    const { scope } = reading;
    if (resource.spec.closing && !isDeleting(resource)) return observeClosing(reading);
    const { natGateways = '', endpoints = [] } = resource.spec.layout ?? {};
    const wanted = wantedServices(natGateways !== 'none', endpoints, resource.spec.clusterEndpoints);
    const services = isDeleting(resource) ? [] : await readServices(scope.aws(), wanted, zones);
    const topology = topologyOf(rangeFor('nodes', ranges), zones, natGateways, [
      s3In(scope.region),
      ...services,
    ]);
    const hasInterfaces = topology.roles.includes(ENDPOINT_GROUP);
    const inventory = await readInventory(reading, topology.roles);
    const dnsOff = isDeleting(resource) ? [] : await readDnsOff(inventory, hasInterfaces);
    const forgetNats: NetworkStep[] = memo.awaitedNats
      ? [{ act: (acting) => acting.remember({ awaitedNats: undefined }) }]
      : [];
    // A zone that was taken back goes first, since another may need its ranges.
    const surplus = inventory.surplus(topology.roles);
    const abandoned = surplus.filter((object) => isInOtherZone(inventory.roleOf(object) ?? '', zones));
    const leaving = surplus.filter((object) => !abandoned.includes(object));
    const noteGroup: NetworkStep[] =
      hasInterfaces && !memo.endpointGroup
        ? [{ act: (acting) => acting.remember({ endpointGroup: true }) }]
        : [];
    const isAdopted =
      resource.metadata.restoreTime &&
      topology.zones.every(({ privateSubnet }) => inventory.get(privateSubnet));
    const serviceFindings = checkServices(wanted, services, zones);
    // Nothing is taken away for the sake of an endpoint that cannot be had.
    const refusal = serviceFindings.find(({ severity }) => severity === 'error');
    const facts = (): Partial<Network['status']> => factsOf(inventory, topology);
    const buildSteps = (): NetworkStep[] => {
      const endpointChanges = endpointSteps(inventory, topology);
      const layout = trackingTagKeys<Network, NetworkMemo>(memo.tagKeys ?? [], resource.spec.tags, [
        ...vpcSteps(inventory, topology, dnsOff),
        ...internetGatewaySteps(inventory, topology),
        ...subnetSteps(inventory, topology),
        ...publicAddressSteps(inventory, topology, reading),
        ...natSteps(inventory, topology, memo.failedNats ?? []),
        ...routeTableSteps(inventory, topology),
        ...endpointGroupSteps(inventory, topology),
        ...endpointChanges,
        ...tagSteps(inventory, topology.roles),
      ]);
      // Others may build only on what reads have shown, since EC2 can hide a new object for a while.
      const beforeWaiting =
        isBuilt(resource) || !layout.some(({ change }) => change?.action === 'create')
          ? publishSubnets(resource, facts)
          : [{ outcome: again() }];
      // The new way out, be it endpoints or NAT, works before the old one is removed.
      return [
        ...haltOn<Network, NetworkMemo>(refusal && failed(refusal.reason, refusal.message)),
        ...forgetNats,
        ...noteGroup,
        ...evictEndpoints(inventory, abandoned),
        ...removalSteps(inventory, abandoned),
        ...recordIdsStep(inventory, topology.roles),
        ...layout,
        ...beforeWaiting,
        ...awaitNats(inventory, topology),
        ...(topology.reachesInternet ? privateRouteSteps(inventory, topology) : []),
        ...awaitEndpoints(inventory, topology, endpointChanges.length > 0),
        ...(topology.reachesInternet ? [] : privateRouteSteps(inventory, topology)),
        ...removalSteps(inventory, leaving, [
          ...evictEndpoints(inventory, leaving),
          ...evictGuardDuty(
            inventory,
            leaving.filter(({ type }) => type === 'subnet'),
          ),
        ]),
      ];
    };
    return {
      facts: isAdopted ? asFacts(facts()) : undefined,
      basis: hasInterfaces ? blocksOf(inventory, topology).join() : undefined,
      steps: () =>
        unlessVanished(resource, inventory.get(VPC) !== undefined) ??
        publishingAfter(buildSteps(), resource, facts),
      deletionSteps: () => [
        ...forgetNats,
        ...removalSteps(inventory, inventory.owned, removeGuardDuty(inventory)),
      ],
      preflight: async () => [
        ...serviceFindings.filter((finding) => finding !== refusal),
        ...checkOthersEndpoints(inventory, services),
        ...(topology.reachesInternet ? [] : await checkPublicSubnetsFree(inventory)),
        ...(await checkQuotas(inventory, topology, reading.plan !== undefined)),
      ],
    };
  },
};

/** NAT gateways take a minute or more to go, which can pass while the control plane goes. */
async function observeClosing({ scope, resource, memo }: NetworkReading): Promise<NetworkObservation> {
  const vpcIds = [memo.ids?.[VPC] ?? resource.status.networkId].filter(Boolean);
  const inventory = new Inventory(
    scope,
    resource,
    memo,
    await new Ec2Reads(scope).inVpcs('nat-gateway', vpcIds),
  );
  return onlySteps(
    ...inventory.owned.filter((nat) => !isDefunct(nat)).map((nat) => removeStep(inventory, nat)),
  );
}

/** Endpoints' private names need DNS support too. A new VPC has that, and lacks only the host names. */
async function readDnsOff(inventory: Inventory, hasInterfaces: boolean): Promise<DnsAttribute[]> {
  const VpcId = inventory.idOf(VPC);
  const support =
    VpcId && hasInterfaces
      ? await (await inventory.ec2()).describeVpcAttribute({ VpcId, Attribute: 'enableDnsSupport' })
      : undefined;
  return [
    ...(support?.EnableDnsSupport?.Value === false ? (['enableDnsSupport'] as const) : []),
    ...((await hasDnsHostnames(inventory.scope, VpcId)) ? [] : (['enableDnsHostnames'] as const)),
  ];
}

function factsOf(inventory: Inventory, topology: Topology): Partial<Network['status']> {
  const { cidr, zones, natZones, reachesInternet } = topology;
  const idsOf = (roles: string[]): string[] => roles.map((role) => inventory.idOf(role));
  const privateTables = zones.map(({ privateTable }) => privateTable);
  return {
    networkId: inventory.idOf(VPC),
    cidr,
    privateSubnetIds: idsOf(zones.map(({ privateSubnet }) => privateSubnet)),
    publicSubnetIds: reachesInternet ? idsOf(zones.map(({ publicSubnet }) => publicSubnet)) : [],
    routeTableIds: idsOf(reachesInternet ? [PUBLIC_TABLE, ...privateTables] : privateTables),
    natAddresses: natZones.map(({ address }) => inventory.get(address)?.publicIp ?? ''),
  };
}

/** Each may be held by those before it. */
const AFTER_GATEWAYS: Ec2Type[] = ['security-group', 'subnet', 'route-table', 'internet-gateway', 'vpc'];

/** What costs money goes first. `foreign` removes others' objects that hold the subnets. */
function removalSteps(
  inventory: Inventory,
  objects: readonly Ec2Object[],
  foreign: readonly NetworkStep[] = [],
): NetworkStep[] {
  const remove = (type: Ec2Type): NetworkStep[] =>
    objects
      .filter((object) => object.type === type && !isDefunct(object))
      .map((object) => removeStep(inventory, object));
  // A failed gateway holds nothing, and AWS drops it by itself.
  const nats = objects
    .filter(({ type, state }) => type === 'nat-gateway' && state !== 'failed')
    .map(({ id }) => id);
  const awaitGone: NetworkStep[] = nats.length > 0 ? [{ act: (acting) => waitForNats(acting, nats) }] : [];
  return [
    ...objects
      .filter(({ type, state }) => type === 'vpc-endpoint' && state !== 'deleting')
      .map((endpoint) => removeStep(inventory, endpoint)),
    ...remove('nat-gateway'),
    ...awaitGone,
    ...remove('elastic-ip'),
    ...foreign,
    ...awaitEndpointsGone(objects),
    ...AFTER_GATEWAYS.flatMap(remove),
  ];
}

const IN_VPC: Ec2Type[] = ['subnet', 'route-table', 'nat-gateway', 'vpc-endpoint'];

/** One call per type of object, however many zones there are. */
async function readInventory(
  { scope, resource, memo, listings, plan }: NetworkReading,
  roles: readonly string[],
): Promise<Inventory> {
  // A Network that is not stored has made nothing, unless it is to take something back.
  if (plan && !resource.metadata.resourceVersion && !resource.metadata.restoreTime)
    return new Inventory(scope, resource, memo, []);
  const reads = new Ec2Reads(scope, listings);
  const owned = (type: 'vpc' | 'internet-gateway' | 'elastic-ip'): Promise<Ec2Object[]> => {
    const recorded = roles
      .filter((role) => role.split('/')[0] === type)
      .flatMap((role) => memo.ids?.[role] ?? []);
    return reads.owned(type, resource.metadata.uid, recorded);
  };
  const vpcs = await owned('vpc');
  // Everything else is made after a VPC has been recorded.
  if (vpcs.length === 0 && !memo.ids) return new Inventory(scope, resource, memo, []);
  const vpcIds = vpcs.map(({ id }) => id);
  // Only a network with interface endpoints has a security group, but GuardDuty's goes with any.
  const readsGroups =
    isDeleting(resource) ||
    roles.includes(ENDPOINT_GROUP) ||
    memo.endpointGroup ||
    resource.metadata.restoreTime;
  const rest = await Promise.all([
    owned('internet-gateway'),
    owned('elastic-ip'),
    ...IN_VPC.map((type) => reads.inVpcs(type, vpcIds)),
    readsGroups ? reads.inVpcs('security-group', vpcIds) : [],
  ]);
  return new Inventory(scope, resource, memo, [...vpcs, ...rest.flat()]);
}

async function checkQuotas(
  inventory: Inventory,
  { natZones }: Topology,
  inPlan: boolean,
): Promise<Finding[]> {
  const aws = inventory.scope.aws();
  const asker = { name: inventory.scope.clusterName, inPlan };
  const missing = (roles: string[]): number => roles.filter((role) => !inventory.get(role)).length;
  const counter = (type: Ec2Type) => async (): Promise<number> =>
    (await readObjects(await inventory.ec2(), type)).filter(({ outsideQuota }) => !outsideQuota).length;
  const findings = await Promise.all([
    checkQuota(aws, QUOTAS.vpcs, missing([VPC]), counter('vpc'), asker),
    checkQuota(
      aws,
      QUOTAS.elasticIps,
      missing(natZones.map(({ address }) => address)),
      counter('elastic-ip'),
      asker,
    ),
  ]);
  return findings.flat();
}
