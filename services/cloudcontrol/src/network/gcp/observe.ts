import type { Finding } from '@slipway/controller';
import { isPermissionDenied, messageOf, refusal } from '@slipway/errors';
import { isApiDisabled, nameOfLink, type Network, type Router, type Subnetwork } from '@slipway/gcp';
import { remake } from '@slipway/model';
import { chooseZones, offeredZones } from '../../shared/clouds.js';
import { describeOwner, findByName, gcpNameOf } from '../../shared/gcp/objects.js';
import type { ResolvedScope } from '../../shared/scopes.js';
import type { ExistingNetwork, NetworkReading } from '../provider.js';

export const POD_RANGE = 'pods';
export const SERVICE_RANGE = 'services';

export interface Observed {
  readonly scope: ResolvedScope;
  /** The network, its subnetwork and its router share one name. */
  readonly name: string;
  readonly description: string;
  readonly network?: Network;
  readonly subnetwork?: Subnetwork;
  readonly router?: Router;
}

export async function readNetwork(reading: NetworkReading): Promise<Observed> {
  const { scope, resource, memo } = reading;
  const { compute } = scope.gcp();
  const name = gcpNameOf(resource, memo);
  const base = { scope, name, description: describeOwner(scope, resource) };
  // A Network that is not stored has made nothing, unless it is to take something back.
  if (reading.plan && !resource.metadata.resourceVersion && !resource.metadata.restoreTime) return base;
  const network = await findByName(reading, 'networks', compute.networks, name);
  if (!network) return base;
  const [subnetwork, router] = await Promise.all([
    findByName(reading, 'subnetworks', compute.subnetworks(scope.region), name),
    findByName(reading, 'routers', compute.routers(scope.region), name),
  ]);
  return { ...base, network, subnetwork, router };
}

export async function describeNetwork(reading: NetworkReading): Promise<ExistingNetwork> {
  const { resource, scope } = reading;
  const { layout } = resource.spec;
  const {
    network = '',
    subnetwork = '',
    podRange = '',
    serviceRange = '',
    hostProject,
  } = layout?.existing ?? {};
  const { compute } = hostProject ? scope.gcp().inProject(hostProject) : scope.gcp();
  // A host project may share single subnetworks, and then lets nobody list them.
  const source = hostProject ? { scope } : reading;
  const found = await findByName(source, 'subnetworks', compute.subnetworks(scope.region), subnetwork).catch(
    (error: unknown) => {
      if (!hostProject || !isPermissionDenied(error)) throw error;
      const fix = `have an administrator of ${hostProject} grant Slipway roles/compute.networkViewer there`;
      throw refusal(
        'PermissionDenied',
        `cannot read the shared subnetwork ${subnetwork} (${messageOf(error)}); ${fix}`,
      );
    },
  );
  if (!found || nameOfLink(found.network) !== network) {
    throw (await findByName(source, 'networks', compute.networks, network))
      ? refusal(
          'SubnetNotFound',
          `network ${network} has no subnetwork ${subnetwork} in ${scope.region}; ${remake('Network', 'with one that it has there')}`,
        )
      : refusal(
          'VpcNotFound',
          `project ${hostProject || scope.account} has no network ${network}; check the name and the credentials`,
        );
  }
  const secondary = (name: string): string => {
    const range = found.secondaryIpRanges.find(({ rangeName }) => rangeName === name);
    if (range) return range.ipCidrRange;
    throw refusal(
      'SecondaryRangeNotFound',
      `subnetwork ${subnetwork} has no secondary range named ${name}; add it`,
    );
  };
  const [cidr, podCidr, serviceCidr] = [
    found.ipCidrRange,
    secondary(podRange),
    serviceRange && secondary(serviceRange),
  ];
  const named = chooseZones(resource.status.zones, layout?.zones ?? []);
  const noAccess: Finding = {
    severity: 'warning',
    reason: 'NoPrivateGoogleAccess',
    message: `private nodes in ${subnetwork} may not reach Google's APIs; turn on Private Google Access`,
  };
  return {
    ranges: [
      { cidr, purpose: 'nodes', allocated: false },
      { cidr: podCidr, purpose: 'pods', allocated: false },
      ...(serviceCidr ? [{ cidr: serviceCidr, purpose: 'services', allocated: false } as const] : []),
    ],
    zones: named.length > 0 ? named : chooseZones([], [], await offeredZones(scope)),
    facts: { networkId: network, subnetwork, podRange, serviceRange, cidr, podCidr, serviceCidr },
    preflight: () => Promise.resolve(found.privateIpGoogleAccess ? [] : [noAccess]),
  };
}

export async function checkQuotas({ scope, network, subnetwork, router }: Observed): Promise<Finding[]> {
  const needed = Object.entries({ NETWORKS: network, SUBNETWORKS: subnetwork, ROUTERS: router }).flatMap(
    ([metric, present]) => (present ? [] : metric),
  );
  if (needed.length === 0) return [];
  try {
    return (await scope.gcp().compute.projectQuotas())
      .filter(({ metric, usage, limit }) => needed.includes(metric) && limit >= 0 && usage >= limit)
      .map(({ metric, limit }) => ({
        severity: 'error',
        reason: 'QuotaExceeded',
        message: `project ${scope.account} has used all ${limit} of its ${metric} quota; remove some, or raise the quota`,
      }));
  } catch (error) {
    if (!isApiDisabled(error) && !isPermissionDenied(error)) throw error;
    const message = `could not check the quotas: ${messageOf(error)}`;
    return [{ severity: 'warning', reason: 'CheckSkipped', message }];
  }
}
