import { isDeleting } from '@slipway/api';
import type { Network } from '@slipway/api/cloudcontrol';
import { type Acting, failed, type Outcome, waiting } from '@slipway/controller';
import { type Inventory, labelOf } from '../../shared/aws/inventory.js';
import { EVERYWHERE, readObjects } from '../../shared/aws/objects.js';
import { type AwsStep, createStep, subnetStep, writeStep } from '../../shared/aws/steps.js';
import type { NetworkMemo, NetworkReading, NetworkStep } from '../provider.js';
import { INTERNET_GATEWAY, PUBLIC_TABLE, type Topology, VPC } from './topology.js';

export type DnsAttribute = 'enableDnsSupport' | 'enableDnsHostnames';

export function vpcSteps(
  inventory: Inventory,
  { cidr }: Topology,
  dnsOff: readonly DnsAttribute[],
): AwsStep[] {
  const create = createStep(
    inventory,
    VPC,
    async (ec2, { TagSpecifications }) => ({
      id: (await ec2.createVpc({ CidrBlock: cidr, TagSpecifications })).Vpc?.VpcId,
    }),
    cidr,
  );
  const enable = (path: DnsAttribute): AwsStep =>
    writeStep(
      inventory,
      { object: 'vpc', action: 'update', fields: [{ path, from: 'false', to: 'true' }] },
      (ec2) =>
        ec2.modifyVpcAttribute({
          VpcId: inventory.idOf(VPC),
          [path === 'enableDnsSupport' ? 'EnableDnsSupport' : 'EnableDnsHostnames']: { Value: true },
        }),
    );
  return [...create, ...dnsOff.map(enable)];
}

export function subnetSteps(inventory: Inventory, { zones, reachesInternet }: Topology): AwsStep[] {
  const vpcId = (): string => inventory.idOf(VPC);
  return zones.flatMap(({ zone, publicSubnet, publicCidr, privateSubnet, privateCidr }) => [
    ...(reachesInternet ? subnetStep(inventory, publicSubnet, { zone, cidr: publicCidr, vpcId }) : []),
    ...subnetStep(inventory, privateSubnet, { zone, cidr: privateCidr, vpcId }),
  ]);
}

/** The setting is switched off only if Slipway switched it on. */
export function publicAddressSteps(
  inventory: Inventory,
  { zones, reachesInternet }: Topology,
  { resource, memo }: NetworkReading,
): NetworkStep[] {
  const Value = resource.spec.assignsPublicAddresses;
  if (!Value && !memo.publicAddresses) return [];
  const fields = [{ path: 'mapPublicIpOnLaunch', from: String(!Value), to: String(Value) }];
  const writes = zones
    .filter(
      ({ publicSubnet }) =>
        reachesInternet && (inventory.get(publicSubnet)?.assignsPublicIp ?? false) !== Value,
    )
    .map(({ publicSubnet }) =>
      writeStep(inventory, { object: labelOf(publicSubnet), action: 'update', fields }, (ec2) =>
        ec2.modifySubnetAttribute({ SubnetId: inventory.idOf(publicSubnet), MapPublicIpOnLaunch: { Value } }),
      ),
    );
  if (Value && memo.publicAddresses) return writes;
  const note: NetworkStep = { act: (acting) => acting.remember({ publicAddresses: Value || undefined }) };
  return Value ? [note, ...writes] : [...writes, note];
}

export function routeTableSteps(inventory: Inventory, { zones, reachesInternet }: Topology): AwsStep[] {
  return [
    ...(reachesInternet
      ? [
          ...tableStep(inventory, PUBLIC_TABLE),
          ...defaultRouteStep(inventory, PUBLIC_TABLE, INTERNET_GATEWAY),
        ]
      : []),
    ...zones.flatMap(({ publicSubnet, privateSubnet, privateTable }) => [
      ...(reachesInternet ? associationStep(inventory, publicSubnet, PUBLIC_TABLE) : []),
      ...tableStep(inventory, privateTable),
      ...associationStep(inventory, privateSubnet, privateTable),
    ]),
  ];
}

export function privateRouteSteps(inventory: Inventory, { zones, reachesInternet }: Topology): AwsStep[] {
  return zones.flatMap(({ privateTable, nat }) =>
    reachesInternet
      ? defaultRouteStep(inventory, privateTable, nat)
      : natRouteRemoval(inventory, privateTable),
  );
}

function defaultTargetOf(inventory: Inventory, table: string): string | undefined {
  return inventory.get(table)?.routes?.find(({ destination }) => destination === EVERYWHERE)?.target;
}

/** Without NAT gateways, a default route that leads elsewhere, such as to a transit gateway, is the user's. */
function natRouteRemoval(inventory: Inventory, table: string): AwsStep[] {
  const target = defaultTargetOf(inventory, table);
  const ours = [...inventory.owned.map(({ id }) => id), ...Object.values(inventory.memo.ids ?? {})];
  if (!target || !ours.includes(target)) return [];
  const object = `route ${EVERYWHERE} in ${labelOf(table)}`;
  const note = 'pods lose their way to the internet, and to every AWS service that has no endpoint';
  return [
    writeStep(inventory, { object, action: 'delete', note }, (ec2) =>
      ec2.deleteRoute({ RouteTableId: inventory.idOf(table), DestinationCidrBlock: EVERYWHERE }),
    ),
  ];
}

function tableStep(inventory: Inventory, role: string): AwsStep[] {
  return createStep(inventory, role, async (ec2, { TagSpecifications, tokenFor }) => {
    const VpcId = inventory.idOf(VPC);
    return {
      id: (await ec2.createRouteTable({ VpcId, TagSpecifications, ClientToken: tokenFor(VpcId) })).RouteTable
        ?.RouteTableId,
    };
  });
}

/** The default route is the only one that a Network owns; all others in its tables are left alone. */
function defaultRouteStep(inventory: Inventory, table: string, gateway: string): AwsStep[] {
  const present = defaultTargetOf(inventory, table);
  if (present && present === inventory.idOf(gateway)) return [];
  const object = `route ${EVERYWHERE} in ${labelOf(table)}`;
  const fields = [{ path: 'target', from: present ?? '', to: labelOf(gateway) }];
  return [
    writeStep(inventory, { object, action: present ? 'update' : 'create', fields }, (ec2) => {
      const target = {
        [gateway === INTERNET_GATEWAY ? 'GatewayId' : 'NatGatewayId']: inventory.idOf(gateway),
      };
      const route = { RouteTableId: inventory.idOf(table), DestinationCidrBlock: EVERYWHERE, ...target };
      return present ? ec2.replaceRoute(route) : ec2.createRoute(route);
    }),
  ];
}

function associationStep(inventory: Inventory, subnet: string, table: string): AwsStep[] {
  const [present] = inventory.seen
    .flatMap(({ id: tableId, associations = [] }) =>
      associations.map((association) => ({ ...association, tableId })),
    )
    .filter(({ subnetId }) => subnetId === inventory.idOf(subnet));
  if (present?.tableId === inventory.idOf(table)) return [];
  const fields = [{ path: 'routeTable', from: present?.tableId ?? '', to: labelOf(table) }];
  return [
    writeStep(
      inventory,
      { object: `association of ${labelOf(subnet)}`, action: present ? 'update' : 'create', fields },
      (ec2) => {
        const RouteTableId = inventory.idOf(table);
        return present
          ? ec2.replaceRouteTableAssociation({ AssociationId: present.id, RouteTableId })
          : ec2.associateRouteTable({ SubnetId: inventory.idOf(subnet), RouteTableId });
      },
    ),
  ];
}

export function internetGatewaySteps(inventory: Inventory, { reachesInternet }: Topology): AwsStep[] {
  if (!reachesInternet) return [];
  const create = createStep(inventory, INTERNET_GATEWAY, async (ec2, { TagSpecifications }) => ({
    id: (await ec2.createInternetGateway({ TagSpecifications })).InternetGateway?.InternetGatewayId,
  }));
  if (inventory.get(INTERNET_GATEWAY)?.vpcId) return create;
  const attach = writeStep(inventory, { object: 'internet-gateway attachment', action: 'create' }, (ec2) =>
    ec2.attachInternetGateway({
      InternetGatewayId: inventory.idOf(INTERNET_GATEWAY),
      VpcId: inventory.idOf(VPC),
    }),
  );
  return [...create, attach];
}

export function natSteps(
  inventory: Inventory,
  { natZones }: Topology,
  reported: readonly string[],
): NetworkStep[] {
  return natZones.flatMap(({ address, nat, publicSubnet }) => [
    ...createStep(inventory, address, async (ec2, { TagSpecifications }) => {
      const { AllocationId: id, PublicIp: publicIp } = await ec2.allocateAddress({
        Domain: 'vpc',
        TagSpecifications,
      });
      return { id, publicIp };
    }),
    ...awaitFormerNat(inventory, nat, reported),
    ...createStep(inventory, nat, async (ec2, { TagSpecifications, tokenFor }) => {
      const [SubnetId, AllocationId] = [inventory.idOf(publicSubnet), inventory.idOf(address)];
      const { NatGateway } = await ec2.createNatGateway({
        SubnetId,
        AllocationId,
        TagSpecifications,
        ClientToken: tokenFor(SubnetId, AllocationId),
      });
      return { id: NatGateway?.NatGatewayId, state: NatGateway?.State };
    }),
  ]);
}

/** Before a gateway is replaced, the failure of the last is reported, or its address must come free. */
function awaitFormerNat(inventory: Inventory, role: string, reported: readonly string[]): NetworkStep[] {
  const last = inventory.get(role)
    ? undefined
    : inventory.owned.find(({ id }) => id === inventory.memo.ids?.[role]);
  if (last?.state === 'deleting') return [{ act: (acting) => waitForNats(acting, [last.id]) }];
  if (!last || reported.includes(last.id)) return [];
  const stillListed = reported.filter((id) => inventory.owned.some((object) => object.id === id));
  return [
    {
      act: (acting) => acting.remember({ failedNats: [...stillListed, last.id] }),
      outcome: failed(
        'NatGatewayFailed',
        `NAT gateway ${last.id} failed: ${last.remark ?? 'AWS gave no reason'}; another will be made`,
      ),
    },
  ];
}

/** Routes go to a gateway only once it works, so that a change of gateway drops no more traffic than it must. */
export function awaitNats(inventory: Inventory, { natZones }: Topology): NetworkStep[] {
  const pending = (): string[] =>
    natZones
      .filter(({ nat }) => inventory.get(nat)?.state !== 'available')
      .map(({ nat }) => inventory.idOf(nat));
  if (pending().length === 0) return [];
  return [{ act: async (acting) => (pending().length > 0 ? waitForNats(acting, pending()) : undefined) }];
}

export async function waitForNats(
  acting: Acting<Network, NetworkMemo>,
  ids: readonly string[],
): Promise<Outcome> {
  await acting.remember({ awaitedNats: { ids, generation: acting.resource.metadata.generation } });
  return waitingFor(ids, acting.resource);
}

/** While gateways come or go, which takes minutes, a pass costs this one call. */
export async function pollNats({
  memo,
  resource,
  scope,
  plan,
}: NetworkReading): Promise<Outcome | undefined> {
  const { awaitedNats } = memo;
  if (plan || awaitedNats?.generation !== resource.metadata.generation) return undefined;
  const nats = await readObjects(await scope.aws().ec2(), 'nat-gateway', {
    'nat-gateway-id': awaitedNats.ids,
  });
  const busy = nats.some(
    ({ state }) => state === 'deleting' || (state === 'pending' && !isDeleting(resource)),
  );
  return busy ? waitingFor(awaitedNats.ids, resource) : undefined;
}

function waitingFor(ids: readonly string[], { metadata }: Network): Outcome {
  // A new Environment's control plane takes much longer than its gateways.
  const sparing = metadata.owner !== undefined && metadata.generation === 1 && !metadata.deleteTime;
  return { ...waiting('AwaitingNatGateway', `waiting for NAT gateway ${ids.join(', ')}`), sparing };
}
