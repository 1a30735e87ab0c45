import type { NetworkLayout } from '@slipway/api/cloudcontrol';
import { ownerInTags } from '@slipway/aws';
import { type FormerObject, formerObject, isLeft, type Owner, type Reading } from '@slipway/controller';
import { ownerInDescription } from '@slipway/gcp';
import type { Cloud } from '@slipway/model';
import { knownNetworks, vpcsInAccount } from './account-ranges.js';
import type { ScopedResource } from './scope-index.js';
import type { NetworkedScope, ResolvedScope } from './scopes.js';

const LISTERS: Record<Cloud, (scope: ResolvedScope) => Promise<{ id: string; owner: Owner }[]>> = {
  aws: async (scope) =>
    (await vpcsInAccount(scope)).map(({ id, tags }) => ({ id, owner: ownerInTags(tags) })),
  gcp: async (scope) =>
    (await knownNetworks(scope))
      .filter(({ description }) => description?.includes(scope.clusterName))
      .map(({ name, description }) => ({
        id: name,
        owner: ownerInDescription(description),
      })),
};

/** The networks that Slipway made for the Scope's cluster. */
export async function formerNetworks(scope: ResolvedScope): Promise<FormerObject[]> {
  return (await LISTERS[scope.provider](scope))
    .filter(({ owner }) => owner.installation === scope.installation && owner.cluster === scope.clusterName)
    .map(({ id, owner }) => formerObject('network', id, owner));
}

/** Where to look for what an earlier record made inside a network. */
export interface SearchArea {
  readonly scope: NetworkedScope;
  readonly networkIds: readonly string[];
  /** Slipway made the network, so what is in it for this cluster is this namespace's. */
  readonly isOwn: boolean;
}

/** The Scope's network or, in a plan that precedes its record, those that the Network may take back. */
export async function searchAreaOf(
  scope: NetworkedScope,
  { resource, plan }: Pick<Reading<ScopedResource>, 'resource' | 'plan'>,
): Promise<SearchArea> {
  const layout = (plan?.pendingLayout as NetworkLayout | undefined) ?? scope.networkResource?.spec.layout;
  const existing = layout?.existing?.vpcId || layout?.existing?.network;
  if (existing) return { scope, networkIds: [existing], isOwn: false };
  if (!scope.pending) return { scope, networkIds: [scope.network.networkId], isOwn: true };
  const networkIds = (await formerNetworks(scope))
    .filter(
      ({ namespace, owner }) => ['', scope.namespace].includes(namespace) && !isLeft(resource, owner.uid),
    )
    .map(({ id }) => id);
  return { scope, networkIds, isOwn: true };
}

/** An object in the area. One that does not name its namespace has that of the network. */
export function formerIn(
  { scope, isOwn }: SearchArea,
  object: string,
  id: string,
  owner: Owner,
): FormerObject {
  const former = formerObject(object, id, owner);
  return { ...former, namespace: former.namespace || (isOwn ? scope.namespace : '') };
}
