import type { Resource } from '@slipway/api';
import { externalNameOf, type Listings, ownerOf } from '@slipway/controller';
import { unlessNotFound } from '@slipway/errors';
import {
  type Catalog,
  type GcpClients,
  type Named,
  namedDescription,
  type Network,
  unlessApiDisabled,
} from '@slipway/gcp';
import type { ResolvedScope } from '../scopes.js';

/** The name that Slipway gives a resource's objects. */
export function derivedNameOf({ metadata }: Resource): string {
  return `cm-${metadata.uid}`;
}

export function gcpNameOf(resource: Resource, memo: object): string {
  return externalNameOf(memo, derivedNameOf(resource));
}

export function describeOwner({ installation, clusterName }: ResolvedScope, resource: Resource): string {
  return namedDescription(ownerOf(resource, installation, clusterName));
}

/** The primary and secondary ranges of a network's subnetworks, in all regions. */
export async function subnetRangesOf(
  { compute }: GcpClients,
  { name, subnetworks }: Network,
): Promise<{ cidr: string; subnetwork: string }[]> {
  const regions = new Set(subnetworks.flatMap((link) => /\/regions\/([^/]+)\//.exec(link)?.[1] ?? []));
  const lists = await Promise.all(
    [...regions].map((region) => compute.subnetworks(region).list({ network: name })),
  );
  const ranges = lists.flat().flatMap((subnet) =>
    [subnet, ...subnet.secondaryIpRanges].map((range) => ({
      cidr: range.ipCidrRange,
      subnetwork: subnet.name,
    })),
  );
  // An IPv6-only subnetwork has no such range.
  return ranges.filter(({ cidr }) => cidr);
}

const byName = new WeakMap<readonly Named[], Map<string, Named>>();

/** Reads one of Compute's objects from Google, or picks it out of the project's shared listing. */
export async function findByName<T extends Named>(
  { scope, listings, plan }: { scope: ResolvedScope; listings?: Listings; plan?: object },
  type: string,
  catalog: Catalog<T>,
  name: string,
): Promise<T | undefined> {
  if (listings) {
    const all = await listings.get(`gcp/${scope.account}/${scope.region}/${type}`, () => catalog.list());
    const index = byName.get(all) ?? new Map(all.map((object) => [object.name, object]));
    byName.set(all, index);
    return index.get(name) as T | undefined;
  }
  const read = unlessNotFound(catalog.get(name));
  // A plan may come before the Scope has enabled the API, and nothing can exist until it has.
  return plan ? unlessApiDisabled(read) : read;
}
