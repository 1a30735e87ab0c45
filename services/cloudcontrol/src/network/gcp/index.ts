import { isDeleting } from '@slipway/api';
import type { Network } from '@slipway/api/cloudcontrol';
import { storeExternalName } from '@slipway/controller';
import { networkPath, type RouterNat } from '@slipway/gcp';
import { afterOperation, type GcpStep, operationStep } from '../../shared/gcp/operations.js';
import type { Reservation } from '../../shared/ledger.js';
import { rangeFor } from '../../shared/network-ranges.js';
import { unlessVanished } from '../checks.js';
import { goesWithCluster } from '../deletion.js';
import {
  type Addressing,
  asFacts,
  type NetworkMemo,
  type NetworkObservation,
  type NetworkProvider,
  type NetworkReading,
} from '../provider.js';
import { publishingAfter, publishSubnets } from '../publish.js';
import {
  checkQuotas,
  describeNetwork,
  type Observed,
  POD_RANGE,
  readNetwork,
  SERVICE_RANGE,
} from './observe.js';
import { readLeftovers, teardownSteps } from './teardown.js';

export const gcpNetworks: NetworkProvider = {
  describe: describeNetwork,
  async findAddressing(reading) {
    const { subnetwork } = await readNetwork(reading);
    if (!subnetwork) return undefined;
    const secondary = (name: string): string =>
      subnetwork.secondaryIpRanges.find(({ rangeName }) => rangeName === name)?.ipCidrRange ?? '';
    const { cidr, podCidr, serviceCidr } = reading.resource.spec.layout ?? {};
    const ranges: Reservation[] = [
      { purpose: 'nodes', cidr: subnetwork.ipCidrRange, allocated: !cidr },
      { purpose: 'pods', cidr: secondary(POD_RANGE), allocated: !podCidr },
      { purpose: 'services', cidr: secondary(SERVICE_RANGE), allocated: !serviceCidr },
    ];
    return { ranges: ranges.filter((range) => range.cidr), zones: [] };
  },
  observe: (reading, addressing) =>
    afterOperation(reading, reading.scope.gcp(), () => observe(reading, addressing)),
};

async function observe(reading: NetworkReading, { ranges }: Addressing): Promise<NetworkObservation> {
  const observed = await readNetwork(reading);
  const { name } = observed;
  const leftovers = isDeleting(reading.resource)
    ? await readLeftovers(observed, {
        inPlan: reading.plan !== undefined,
        withCluster: goesWithCluster(reading.resource),
      })
    : undefined;
  const cidrs = {
    cidr: rangeFor('nodes', ranges),
    podCidr: rangeFor('pods', ranges),
    serviceCidr: rangeFor('services', ranges),
  };
  const facts = {
    ...cidrs,
    networkId: name,
    subnetwork: name,
    podRange: POD_RANGE,
    serviceRange: SERVICE_RANGE,
  };
  const [layout, wayOut] = [
    [...networkSteps(observed), ...subnetworkSteps(observed, cidrs)],
    routerSteps(observed),
  ];
  const early = wayOut.length > 0 ? publishSubnets(reading.resource, () => facts) : [];
  return {
    facts: reading.resource.metadata.restoreTime && observed.subnetwork ? asFacts(facts) : undefined,
    steps: () =>
      unlessVanished(reading.resource, observed.network !== undefined) ?? [
        ...publishingAfter([...layout, ...early, ...wayOut], reading.resource, () => facts),
        ...storeExternalName<Network, NetworkMemo>(reading.memo, name),
      ],
    deletionSteps: () => teardownSteps(observed, leftovers),
    preflight: () => checkQuotas(observed),
  };
}

type Cidrs = Readonly<Record<'cidr' | 'podCidr' | 'serviceCidr', string>>;

const NAT: RouterNat = {
  name: 'nat',
  natIpAllocateOption: 'AUTO_ONLY',
  sourceSubnetworkIpRangesToNat: 'ALL_SUBNETWORKS_ALL_IP_RANGES',
  // The fixed share of 64 ports a machine is too few for a node full of pods.
  enableDynamicPortAllocation: true,
  // The two exclude each other, and the API has been seen to turn this on when it is left out.
  enableEndpointIndependentMapping: false,
};

function networkSteps({ scope, name, description, network }: Observed): GcpStep[] {
  if (network) return [];
  const insert = (): Promise<string> =>
    scope.gcp().compute.networks.insert({ name, description, autoCreateSubnetworks: false });
  return [operationStep({ object: 'network', action: 'create' }, insert)];
}

function subnetworkSteps(
  { scope, name, description, subnetwork }: Observed,
  { cidr, podCidr, serviceCidr }: Cidrs,
): GcpStep[] {
  const subnetworks = scope.gcp().compute.subnetworks(scope.region);
  const secondaryIpRanges = [
    { rangeName: POD_RANGE, ipCidrRange: podCidr },
    { rangeName: SERVICE_RANGE, ipCidrRange: serviceCidr },
  ];
  if (!subnetwork) {
    const network = networkPath(scope.account, name);
    const note = `nodes ${cidr}, pods ${podCidr}, services ${serviceCidr}`;
    return [
      operationStep({ object: 'subnetwork', action: 'create', note }, () =>
        subnetworks.insert({
          name,
          description,
          network,
          ipCidrRange: cidr,
          secondaryIpRanges,
          privateIpGoogleAccess: true,
        }),
      ),
    ];
  }
  const { secondaryIpRanges: present, fingerprint } = subnetwork;
  const missing = secondaryIpRanges.filter(
    ({ rangeName }) => !present.some((range) => range.rangeName === rangeName),
  );
  const update = { object: 'subnetwork', action: 'update', id: name } as const;
  const steps: GcpStep[] = [];
  if (missing.length > 0) {
    const fields = missing.map(({ rangeName, ipCidrRange }) => ({
      path: `secondaryIpRanges[${rangeName}]`,
      from: '',
      to: ipCidrRange,
    }));
    steps.push(
      operationStep({ ...update, fields }, () =>
        subnetworks.patch(name, { fingerprint, secondaryIpRanges: [...present, ...missing] }),
      ),
    );
  }
  if (!subnetwork.privateIpGoogleAccess) {
    const fields = [{ path: 'privateIpGoogleAccess', from: 'false', to: 'true' }];
    steps.push(operationStep({ ...update, fields }, () => subnetworks.setPrivateIpGoogleAccess(name, true)));
  }
  return steps;
}

function routerSteps({ scope, name, description, router }: Observed): GcpStep[] {
  const routers = scope.gcp().compute.routers(scope.region);
  if (!router) {
    const network = networkPath(scope.account, name);
    return [
      operationStep({ object: 'router', action: 'create', note: 'with Cloud NAT' }, () =>
        routers.insert({ name, description, network, nats: [NAT] }),
      ),
    ];
  }
  if (router.nats.some((nat) => nat.name === NAT.name)) return [];
  return [
    operationStep({ object: 'router', action: 'update', id: name, note: 'add Cloud NAT' }, () =>
      routers.patch(name, { nats: [...router.nats, NAT] }),
    ),
  ];
}
