import type * as Types from './compute-types.js';
import { type IamPolicy, POLICY_VERSION } from './iam-policy.js';
import {
  computeLink,
  isZone,
  nameOfLink,
  networkPath,
  type OperationRef,
  pathOfLink,
  segment,
} from './names.js';
import type { SdkAnswer, SdkClientName } from './sdk.js';
import { allPages, type Session } from './session.js';

export interface ListOptions {
  /** Only objects in the network of this name. */
  readonly network?: string;
  /** The project of that network, if it is a Shared VPC. */
  readonly hostProject?: string;
  /** Only objects with this label. It cannot be combined with `network`. */
  readonly label?: readonly [key: string, value: string];
  readonly pageSize?: number;
}

/** One client of the SDK, in the session's project and at most one region or zone. */
export class Catalog<T> {
  constructor(
    protected readonly session: Session,
    private readonly client: SdkClientName,
    /** The request field that names an object, such as `network`. */
    protected readonly field: string,
    protected readonly place: { region?: string; zone?: string } = {},
  ) {}

  async get(name: string): Promise<T> {
    return (await this.call<T>('get', { [this.field]: segment(name) }))[0];
  }

  async list({ network, hostProject, label, pageSize: maxResults }: ListOptions = {}): Promise<T[]> {
    const filter = label
      ? `labels.${label[0]} = "${label[1]}"`
      : network &&
        `network = "${computeLink(networkPath(hostProject || (await this.session.project()), network))}"`;
    return allPages(
      'items',
      async (pageToken) => (await this.call('list', { filter, maxResults, pageToken }))[2],
    );
  }

  protected async write(method: string, name: string, fields?: object): Promise<OperationRef> {
    type Started = { latestResponse: { selfLink: string } };
    const [{ latestResponse }] = await this.call<Started>(method, { [this.field]: segment(name), ...fields });
    return `compute:${pathOfLink(latestResponse.selfLink)}`;
  }

  protected async call<Answer>(method: string, fields: object): Promise<SdkAnswer<Answer>> {
    Object.values(this.place).forEach(segment);
    const action = `${this.client.replace(/^./, (first) => first.toLowerCase())}.${method}`;
    const request = { project: await this.session.project(), ...this.place, ...fields };
    return this.session.sdk(this.client, method, action, request);
  }
}

/** What Google offers in a zone, which is worth keeping for a while. */
class Offers<T> extends Catalog<T> {
  override get(name: string): Promise<T> {
    const key = [this.field, this.place.zone, name].join('/');
    return this.session.catalogues.getOrRepeat(key, () => super.get(name));
  }
}

export class Collection<T extends Types.Named> extends Catalog<T> {
  /** Compute answers a repeat of a `requestId` with the first operation, even a failed one; to try again, send a new UUID. */
  insert(resource: Types.Named & Partial<T>, options?: { requestId: string }): Promise<OperationRef> {
    return this.write('insert', resource.name, { [`${this.field}Resource`]: resource, ...options });
  }

  /** A list in `changes` replaces the whole list. A subnetwork's patch needs its `fingerprint`. */
  patch(name: string, changes: Partial<T>): Promise<OperationRef> {
    return this.write('patch', name, { [`${this.field}Resource`]: changes });
  }

  delete(name: string): Promise<OperationRef> {
    return this.write('delete', name);
  }
}

export class Subnetworks extends Collection<Types.Subnetwork> {
  async getPolicy(name: string): Promise<IamPolicy> {
    const fields = { resource: segment(name), optionsRequestedPolicyVersion: POLICY_VERSION };
    return (await this.call<IamPolicy>('getIamPolicy', fields))[0];
  }

  setPrivateIpGoogleAccess(name: string, privateIpGoogleAccess: boolean): Promise<OperationRef> {
    const fields = { subnetworksSetPrivateIpGoogleAccessRequestResource: { privateIpGoogleAccess } };
    return this.write('setPrivateIpGoogleAccess', name, fields);
  }
}

export class Networks extends Collection<Types.Network> {
  addPeering(network: string, networkPeering: Partial<Types.Peering>): Promise<OperationRef> {
    return this.write('addPeering', network, { networksAddPeeringRequestResource: { networkPeering } });
  }

  updatePeering(network: string, networkPeering: Partial<Types.Peering>): Promise<OperationRef> {
    return this.write('updatePeering', network, { networksUpdatePeeringRequestResource: { networkPeering } });
  }

  removePeering(network: string, name: string): Promise<OperationRef> {
    return this.write('removePeering', network, { networksRemovePeeringRequestResource: { name } });
  }
}

export class InstanceGroupManagers extends Catalog<Types.InstanceGroupManager> {
  resize(name: string, size: number): Promise<OperationRef> {
    return this.write('resize', name, { size });
  }
}

export class Compute {
  readonly networks: Networks;
  readonly globalAddresses: Collection<Types.Address>;
  readonly firewalls: Collection<Types.Firewall>;
  readonly routes: Catalog<Types.Named>;
  readonly regions: Catalog<Types.Region>;
  readonly zones: Catalog<Types.Named>;

  constructor(private readonly session: Session) {
    this.networks = new Networks(session, 'Networks', 'network');
    this.globalAddresses = new Collection(session, 'GlobalAddresses', 'address');
    this.firewalls = new Collection(session, 'Firewalls', 'firewall');
    this.routes = new Catalog(session, 'Routes', 'route');
    this.regions = new Catalog(session, 'Regions', 'region');
    this.zones = new Catalog(session, 'Zones', 'zone');
  }

  subnetworks(region: string): Subnetworks {
    return new Subnetworks(this.session, 'Subnetworks', 'subnetwork', { region });
  }

  routers(region: string): Collection<Types.Router> {
    return new Collection(this.session, 'Routers', 'router', { region });
  }

  forwardingRules(region: string): Collection<Types.Attached> {
    return new Collection(this.session, 'ForwardingRules', 'forwardingRule', { region });
  }

  addresses(region: string): Collection<Types.Address> {
    return new Collection(this.session, 'Addresses', 'address', { region });
  }

  backendServices(region: string): Collection<Types.Attached> {
    return new Collection(this.session, 'RegionBackendServices', 'backendService', { region });
  }

  networkEndpointGroups(zone: string): Collection<Types.Attached> {
    return new Collection(this.session, 'NetworkEndpointGroups', 'networkEndpointGroup', { zone });
  }

  instanceGroups(zone: string): Collection<Types.Attached> {
    return new Collection(this.session, 'InstanceGroups', 'instanceGroup', { zone });
  }

  disks(location: string): Collection<Types.Disk> {
    return isZone(location)
      ? new Collection(this.session, 'Disks', 'disk', { zone: location })
      : new Collection(this.session, 'RegionDisks', 'disk', { region: location });
  }

  /** The names of a region's zones, in order. Its AI zones take no ordinary machines, and are left out. */
  async zonesOf(region: string): Promise<string[]> {
    const { zones } = await this.session.catalogues.getOrRepeat(region, () => this.regions.get(region));
    return zones.map(nameOfLink).filter(isZone).sort();
  }

  instances(zone: string): Catalog<Types.Instance> {
    return new Catalog(this.session, 'Instances', 'instance', { zone });
  }

  machineTypes(zone: string): Catalog<Types.MachineType> {
    return new Offers(this.session, 'MachineTypes', 'machineType', { zone });
  }

  acceleratorTypes(zone: string): Catalog<Types.AcceleratorType> {
    return new Offers(this.session, 'AcceleratorTypes', 'acceleratorType', { zone });
  }

  /** The Shared VPC host project that this project is attached to, if any. */
  async hostProject(): Promise<string | undefined> {
    const request = { project: await this.session.project() };
    const [{ name }] = await this.session.sdk<Partial<Types.Named>>(
      'Projects',
      'getXpnHost',
      'projects.getXpnHost',
      request,
    );
    return name || undefined;
  }

  /** A node pool's present size is the sum over the groups in its `instanceGroupUrls`. */
  instanceGroupManagers(zone: string): Pick<InstanceGroupManagers, 'get' | 'resize'> {
    return new InstanceGroupManagers(this.session, 'InstanceGroupManagers', 'instanceGroupManager', { zone });
  }

  /** The quotas that hold for the whole project. A region has its own. */
  async projectQuotas(): Promise<readonly Types.Quota[]> {
    const projects = new Catalog<{ quotas: Types.Quota[] }>(this.session, 'Projects', 'project');
    const project = await this.session.project();
    return (await this.session.underWay.getOrRepeat('quotas', () => projects.get(project))).quotas;
  }
}
