import { create } from '@bufbuild/protobuf';
import { timestampMs } from '@bufbuild/protobuf/wkt';
import { findCondition, isDeleting, type Kind } from '@slipway/api';
import {
  type Network,
  type NetworkLayout,
  NetworkLayoutSchema,
  NetworkSchema,
  NetworkService,
  NetworkSpecSchema,
} from '@slipway/api/cloudcontrol';
import { type ChildDescriptor, inScope } from '../child-descriptor.js';
import { fault } from '../faults.js';
import { CLOUDS } from '../providers.js';
import { checkUserTags } from '../user-tags.js';
import { servicesCalledBy } from './endpoints.js';
import {
  checkNetworkLayout,
  checkServiceCidr,
  faultOfZones,
  serviceCidrOf,
  zonesInUse,
  zonesToKeep,
} from './layout.js';
import { refusalInSharedVpc } from './shared-vpc.js';

/** The condition of a new Network whose subnets can be used, until its way to the internet works too. */
export const SUBNETS_READY = 'SubnetsReady';

export const networkKind: Kind<Network> = {
  name: 'Network',
  service: 'cloudcontrol',
  schema: NetworkSchema,
  api: NetworkService,
  advisoryFields: ['clusterServiceCidr'],
  uniqueKey: ({ metadata, spec }) => `Scope ${metadata.namespace}/${spec.scope}`,
  check: ({ spec: { layout, provider, tags, clusterServiceCidr, allowPeeringFrom } }) => [
    ...fault(
      'spec.allowPeeringFrom',
      allowPeeringFrom.length > 0 &&
        layout?.existing?.hostProject &&
        refusalInSharedVpc(layout.existing.hostProject),
    ),
    ...checkServiceCidr(clusterServiceCidr, layout),
    ...(layout ? checkNetworkLayout(layout, provider, 'spec.layout') : []),
    ...checkUserTags(tags, provider),
  ],
  // Judged by the status, so that a zone which never came to be used can be corrected.
  checkTransition: (before, after) => {
    const wanted = after.spec.layout?.zones ?? [];
    const description = faultOfZones(wanted, zonesToKeep(before.status, wanted));
    return description ? [{ field: 'spec.layout.zones', description }] : [];
  },
};

export const networkChild: ChildDescriptor<Network> = {
  kind: networkKind,
  providers: CLOUDS,
  expand(environment) {
    const { network, gke, allowPeeringFrom } = environment.spec;
    // A zonal cluster's nodes stay in its zone by default, and so should its file systems.
    const layout =
      gke?.zone && !network?.zones.length
        ? { ...(network ?? create(NetworkLayoutSchema)), zones: [gke.zone] }
        : network;
    const clusterServiceCidr = serviceCidrOf(environment);
    return {
      spec: create(NetworkSpecSchema, {
        ...inScope(environment),
        layout,
        allowPeeringFrom,
        clusterServiceCidr,
        assignsPublicAddresses: environment.spec.nodePools.some(
          (pool) => pool.managed && pool.network?.public && pool.network.subnetIds.length === 0,
        ),
        clusterEndpoints: layout?.natGateways === 'none' ? servicesCalledBy(environment.spec) : [],
      }),
      dependsOn: [`Scope/${environment.metadata.name}`],
      origins: { 'spec.layout': 'spec.network', 'spec.clusterServiceCidr': 'spec.eks.serviceCidr' },
    };
  },
  references: (network, { spec }) => ({
    'network.id': network?.status.networkId,
    'network.cidr': network?.status.cidr,
    ...(spec.provider === 'aws' && subnetReferences(spec.network, network)),
  }),
  facts: ({
    spec,
    status: { zones, privateSubnetIds, publicSubnetIds, networkId, subnetwork, podRange, serviceRange },
  }) => ({
    ...(privateSubnetIds.length > 0 && { subnetIds: privateSubnetIds, publicSubnetIds }),
    subnetZones: spec.layout?.existing
      ? {}
      : { ...byPosition(privateSubnetIds, zones), ...byPosition(publicSubnetIds, zones) },
    ...(subnetwork && { gcpNetwork: { network: networkId, subnetwork, podRange, serviceRange } }),
  }),
  hasReported: ({ status }) => status.privateSubnetIds.length > 0 || status.subnetwork !== '',
  // A NodePool's nodes cannot join without the way to the internet, but a control plane needs none.
  sufficesFor({ metadata: { updateTime }, status }, dependent) {
    const readyAt = findCondition(status, SUBNETS_READY)?.lastUpdateTime;
    const isOfThisSpec = readyAt && updateTime && timestampMs(readyAt) >= timestampMs(updateTime);
    return dependent !== 'NodePool' && isOfThisSpec === true;
  },
  teardownStage: 'network',
  windDown({ spec, status }, remaining) {
    const hasGateways = spec.provider === 'aws' && !spec.layout?.existing && status.natAddresses.length > 0;
    // The cloud has accepted the control plane's deletion, so there is no way back.
    const isClusterGoing = remaining.some(
      (other) =>
        other.kind === 'Cluster' && isDeleting(other) && Reflect.get(other.status, 'phase') === 'Deleting',
    );
    return hasGateways && isClusterGoing && !spec.closing ? { ...spec, closing: true } : undefined;
  },
  cloudId: ({ status }) => status.networkId,
  summarize: (summary, { status }) =>
    Object.assign(summary, {
      networkId: status.networkId,
      zones: zonesInUse(status),
      cidr: status.cidr,
      privateSubnetIds: status.privateSubnetIds,
      publicSubnetIds: status.publicSubnetIds,
    }),
};

/** Each is a list of ids with commas between them. Nobody may wait for public subnets that will never exist. */
function subnetReferences(
  layout: NetworkLayout | undefined,
  network: Network | undefined,
): Record<string, string | undefined> {
  const hasPublic = layout?.existing
    ? layout.existing.publicSubnetIds.length > 0
    : layout?.natGateways !== 'none';
  return {
    'network.privateSubnetIds': network?.status.privateSubnetIds.join(),
    ...(hasPublic && { 'network.publicSubnetIds': network?.status.publicSubnetIds.join() }),
  };
}

/** A network that Slipway made has one subnet of each sort in each zone, in the same order. */
function byPosition(subnetIds: readonly string[], zones: readonly string[]): Record<string, string> {
  return Object.fromEntries(subnetIds.map((id, index) => [id, zones[index] ?? '']));
}
