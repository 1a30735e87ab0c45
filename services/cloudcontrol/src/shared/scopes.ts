import { create } from '@bufbuild/protobuf';
import { isDeleting, type PlanOptions, referenceTo, type Resource, type ResourceName } from '@slipway/api';
import {
  type Network,
  type NetworkLayout,
  type NetworkStatus,
  NetworkStatusSchema,
  type Scope,
  type ScopeSpec,
} from '@slipway/api/cloudcontrol';
import { failed, type Outcome, waiting } from '@slipway/controller';
import { refusal, SlipwayError } from '@slipway/errors';
import {
  type Cloud,
  cloudOf,
  networkKind,
  refusalInSharedVpc,
  remake,
  restoreProfile,
  scopeKind,
  zonesInUse,
} from '@slipway/model';
import { hasAuth, profileFor, type ServiceContext } from '@slipway/service';
import { rangesInAccount } from './account-ranges.js';
import { type Access, chooseZones, CLOUD_TRAITS, type Clouds, offeredZones } from './clouds.js';
import type { Ledger } from './ledger.js';
import { networkKey } from './network-locks.js';
import { chooseNetworkRanges, rangeFor } from './network-ranges.js';
import { type ScopedResource, type ScopeIndex, scopeNameOf } from './scope-index.js';

/** What a Scope says, with the clients that reach it. */
export interface ResolvedScope extends Access {
  readonly installation: string;
  readonly namespace: string;
  readonly clusterName: string;
  readonly peerName: string;
  readonly provider: Cloud;
  readonly account: string;
  /** Authentication is on, so namespaces must be kept apart. */
  readonly hasTenants: boolean;
}

/** A Scope with its Network. */
export interface NetworkedScope extends ResolvedScope {
  readonly network: NetworkStatus;
  /** The stored Network, for its spec and metadata. A plan may have none. */
  readonly networkResource: Network | undefined;
  /** The network's key for locks. */
  readonly networkKey: string;
  /** Only in a plan: the network is not built yet, so its id is a placeholder that must not be looked up. */
  readonly pending: boolean;
}

/**
 * Without `found`, `obstacle` says what is waited for. A Scope and a Network outlive what was made in
 * them, so to a deletion that means that nothing was made.
 */
export type Lookup<T> =
  | { readonly found: T; readonly obstacle?: undefined }
  | { readonly found?: undefined; readonly obstacle: Outcome };

/** A Network publishes its subnets once they and their route tables exist. Its gateways may still be on their way. */
export function isBuilt({ status }: Network): boolean {
  return status.privateSubnetIds.length > 0 || status.subnetwork !== '';
}

interface LookupRequest {
  readonly resource: ScopedResource;
  readonly plan?: PlanOptions;
}

/** Resolves the name of a Scope to where it is and how to reach it. */
export class ScopeResolver {
  constructor(
    private readonly context: ServiceContext,
    private readonly shared: { clouds: Clouds; ledger: Ledger; scopeIndex: ScopeIndex },
  ) {}

  /** The Scope of a resource. In a plan, `pendingScope` stands in for one that is not ready. */
  async resolve({ resource, plan }: LookupRequest): Promise<Lookup<ResolvedScope>> {
    const scope = await this.lookUp(
      scopeNameOf(resource),
      plan?.pendingScope as ScopeSpec | undefined,
      resource,
    );
    if (!scope.found || !('provider' in resource.spec) || resource.spec.provider === scope.found.provider)
      return scope;
    const message = `Scope/${resource.spec.scope} is on ${scope.found.provider}; ${remake(resource.kind, 'with that provider, or in another Scope')}`;
    return { obstacle: failed('ProviderMismatch', message) };
  }

  /** The Scope of a resource with its Network. In a plan, `pendingLayout` stands in for one that is not built. */
  async resolveWithNetwork(asker: LookupRequest): Promise<Lookup<NetworkedScope>> {
    const { resource, plan } = asker;
    const { found: scope, obstacle } = await this.resolve(asker);
    if (!scope) return { obstacle };
    const scopeName = scopeNameOf(resource);
    const network = await this.networkIn(scopeName);
    const layout = plan?.pendingLayout as NetworkLayout | undefined;
    const hostProject = (layout ?? network?.spec.layout)?.existing?.hostProject;
    if (hostProject) return { obstacle: failed('SharedVpc', refusalInSharedVpc(hostProject), 'never') };
    if (network && isBuilt(network)) {
      const leaving = refuseIfCreatedLater(network, resource);
      const zones = chooseZones(zonesInUse(network.status), layout?.zones ?? []);
      return leaving
        ? { obstacle: leaving }
        : { found: withNetwork(scope, { ...network.status, zones }, network, false) };
    }
    if (!plan || !(network ?? layout ?? plan.pendingScope ?? plan.prerequisitesPending)) {
      return { obstacle: awaitNetwork(scopeName) };
    }
    return { found: withNetwork(scope, await this.preview(scope, network, layout), network, true) };
  }

  /** Any namespace's Scope with its Network, reached with that Scope's own profile. */
  async resolveByName(scopeName: ResourceName): Promise<Lookup<NetworkedScope>> {
    const { found: scope, obstacle } = await this.lookUp(scopeName);
    if (!scope) return { obstacle };
    const network = await this.networkIn(scopeName);
    if (!network || !isBuilt(network)) return { obstacle: awaitNetwork(scopeName) };
    return { found: withNetwork(scope, network.status, network, false) };
  }

  async networkIn(scopeName: ResourceName): Promise<Network | undefined> {
    const [cached] = this.shared.scopeIndex.of(networkKind, scopeName);
    return cached && this.context.controller(networkKind).client.find(cached.metadata);
  }

  private async lookUp(
    name: ResourceName,
    pending?: ScopeSpec,
    asker?: Resource,
  ): Promise<Lookup<ResolvedScope>> {
    const { config } = this.context;
    const stored = await this.context.controller(scopeKind).client.find(name);
    const spec = pending ?? (stored?.status.account ? stored.spec : undefined);
    const awaited = `waiting for Scope/${name.name} to ${stored ? 'be ready' : 'be applied'}`;
    if (!spec) return { obstacle: waiting('ScopeNotReady', awaited) };
    const leaving = stored && asker && refuseIfCreatedLater(stored, asker);
    if (leaving) return { obstacle: leaving };
    const { clusterName, region, credentials } = spec;
    const provider = cloudOf(spec.provider);
    const access = this.shared.clouds.access(
      profileFor(config, name.namespace, credentials, provider),
      region,
    );
    const account = await CLOUD_TRAITS[provider].accountOf(access);
    assertSameAccount(account, stored?.status.account ?? '');
    const { installation } = config;
    const names = {
      hasTenants: hasAuth(config),
      namespace: name.namespace,
      clusterName,
      peerName: spec.peerName || clusterName,
    };
    return { found: { ...access, ...names, installation, provider, account } };
  }

  /** What a Network would publish, as far as can be told before it is built. */
  private async preview(
    scope: ResolvedScope,
    network: Network | undefined,
    pending?: NetworkLayout,
  ): Promise<NetworkStatus> {
    const { ledger } = this.shared;
    const layout = pending ?? network?.spec.layout;
    const held = network ? await ledger.heldBy(network.metadata.uid) : [];
    const { cloudcontrol: settings } = this.context.config;
    const wanted = { ...network?.spec, layout };
    const ranges =
      held.length > 0
        ? held
        : chooseNetworkRanges(
            scope.provider,
            wanted,
            settings,
            await ledger.occupied(),
            await rangesInAccount(scope),
          );
    const named = chooseZones(network?.status.zones ?? [], layout?.zones ?? []);
    const zones =
      named.length > 0 ? named : chooseZones([], [], (await offeredZones(scope)) ?? [`${scope.region}-b`]);
    return create(NetworkStatusSchema, {
      networkId: CLOUD_TRAITS[scope.provider].placeholderNetworkId,
      cidr: rangeFor('nodes', ranges),
      podCidr: rangeFor('pods', ranges),
      serviceCidr: rangeFor('services', ranges),
      zones,
    });
  }
}

/** Seen from another account, everything would look gone: it would be made again, or be forgotten. */
function assertSameAccount(reached: string, expected: string): void {
  if (!expected || reached === expected) return;
  const message = `the credentials reach ${reached}, but the Scope is in ${expected}; ${restoreProfile(expected)}`;
  throw new SlipwayError('FailedPrecondition', message, { reason: 'AccountMismatch' });
}

/** What came before a deletion is kept up until it goes too; what came after it is never started. */
function refuseIfCreatedLater(base: Resource, asker: Resource): Outcome | undefined {
  const [deleted, created] = [base.metadata.deleteTime, asker.metadata.createTime];
  if (
    !isDeleting(base) ||
    (deleted && created && (created.seconds - deleted.seconds || created.nanos - deleted.nanos) <= 0)
  )
    return undefined;
  return failed(
    `${base.kind}Deleting`,
    `${referenceTo(base)} is being deleted; delete this ${asker.kind} too`,
  );
}

function awaitNetwork(scopeName: ResourceName): Outcome {
  return waiting('NetworkNotReady', `waiting for the Network of Scope/${scopeName.name}`);
}

function withNetwork(
  scope: ResolvedScope,
  network: NetworkStatus,
  networkResource: Network | undefined,
  pending: boolean,
): NetworkedScope {
  const key = networkKey(scope.provider, scope.account, network.networkId);
  return { ...scope, network, networkResource, networkKey: key, pending };
}

/** The account that the credentials reach must be the one in use, and the one that the spec expects. */
export function checkAccount({ spec, status }: Scope, reached: string): void {
  assertSameAccount(reached, status.account);
  if (!spec.account || spec.account === reached) return;
  throw refusal(
    'AccountMismatch',
    `the profile "${spec.credentials}" reaches ${reached}, but spec.account is ${spec.account}; correct that, or name another profile`,
  );
}
