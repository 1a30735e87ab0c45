import { type Kind, makeResource, type Resource } from '@slipway/api';
import type { Environment } from '@slipway/api/orchestrator';
import {
  type ChildDescriptor,
  childName,
  cloudNameOf,
  entriesOf,
  type EntryList,
  type EntryOf,
  type Expansion,
  type Facts,
  organizationOf,
  TEARDOWN_STAGES,
  UNKNOWN_YET,
} from '../child-descriptor.js';
import { clusterChild } from '../cluster/kind.js';
import { configMapSetChild } from '../config-map-set/kind.js';
import { helmReleaseChild } from '../helm-release/kind.js';
import { ipRangeChild } from '../ip-range/kind.js';
import { networkChild } from '../network/kind.js';
import { nfsInstanceChild } from '../nfs-instance/kind.js';
import { nodePoolChild } from '../node-pool/kind.js';
import { isCloud } from '../providers.js';
import { scopeChild } from '../scope/kind.js';
import { vpcPeeringChild } from '../vpc-peering/kind.js';

type AnyDescriptor = ChildDescriptor<Resource, EntryList | undefined>;

export const PLACEHOLDER_SUBNET_IDS = ['subnet-00000000000000000', 'subnet-00000000000000001'];

/** Every kind of child, each after those that it needs. */
export const CHILD_DESCRIPTORS: readonly AnyDescriptor[] = [
  scopeChild,
  networkChild,
  clusterChild,
  nodePoolChild,
  ipRangeChild,
  nfsInstanceChild,
  vpcPeeringChild,
  configMapSetChild,
  helmReleaseChild,
];

/** A child as its Environment asks for it. */
export interface WantedChild {
  readonly kind: Kind;
  readonly name: string;
  readonly spec: Resource['spec'];
  readonly dependsOn: readonly string[];
  /** The start of each path in the child, and the same in the Environment. It is needed only for faults. */
  readonly origins: () => Readonly<Record<string, string>>;
  /** The name of its entry, if its kind has a list. */
  readonly entry?: string;
}

export function descriptorOf(kind: string): AnyDescriptor {
  const descriptor = CHILD_DESCRIPTORS.find((each) => each.kind.name === kind);
  if (!descriptor) throw new TypeError(`${kind} is not listed in CHILD_DESCRIPTORS`);
  return descriptor;
}

/** Every child that the Environment asks for, each after those that it needs. */
export function childrenOf(environment: Environment, facts = factsOf(environment)): WantedChild[] {
  const { driftPolicy, paused } = environment.spec;
  const children = slotsOf(environment).flatMap(({ descriptor, entry, name, path }) => {
    const expansion = descriptor.expand(environment, facts, entry);
    if (!expansion) return [];
    const origins = (): Record<string, string> => originsOf(environment, expansion, path);
    const spec = Object.assign(expansion.spec, { driftPolicy, paused });
    return { kind: descriptor.kind, name, spec, dependsOn: expansion.dependsOn, origins, entry: entry?.name };
  });
  return afterDependencies(children);
}

/** `path` is that of the child's entry, and empty if it has none. */
function originsOf(
  { spec }: Environment,
  { origins = {} }: Expansion<Resource>,
  path: string,
): Record<string, string> {
  const own = Object.entries(origins).map(([from, to]) => [from, to.replace('{entry}', path)] as const);
  return {
    ...Object.fromEntries(own),
    'spec.clusterName': spec.clusterName ? 'spec.clusterName' : 'metadata.name',
    ...(path && { 'spec.tags': 'spec.tags', spec: path }),
  };
}

/** Entries of one list may need each other. Those in a circle, which validation refuses, keep their order. */
function afterDependencies(children: readonly WantedChild[]): WantedChild[] {
  const unplaced = new Map(children.map((child) => [`${child.kind.name}/${child.name}`, child]));
  const placed = new Set<WantedChild>();
  const place = (child: WantedChild): WantedChild[] => {
    unplaced.delete(`${child.kind.name}/${child.name}`);
    placed.add(child);
    const needed = child.dependsOn.flatMap((reference) => {
      const other = unplaced.get(reference);
      return other ? place(other) : [];
    });
    return [...needed, child];
  };
  return children.flatMap((child) => (placed.has(child) ? [] : place(child)));
}

export function asResource(
  { metadata: { namespace } }: Environment,
  { kind, name, spec }: WantedChild,
): Resource {
  return makeResource(kind, { metadata: { namespace, name }, spec });
}

/** What the `existing` children have reported, with valid placeholders for the rest. */
export function factsOf(environment: Environment, existing: readonly Resource[] = []): Facts {
  const { metadata, spec } = environment;
  const references: Record<string, string> = {
    'cluster.name': cloudNameOf(environment),
    'environment.name': metadata.name,
    'environment.namespace': metadata.namespace,
    'environment.organization': organizationOf(environment),
    'cloud.provider': spec.provider,
    ...(isCloud(spec.provider) && { 'cloud.region': spec.region }),
  };
  const reportedBy: Record<string, string> = {};
  const facts: Facts = {
    subnetIds: PLACEHOLDER_SUBNET_IDS,
    publicSubnetIds: PLACEHOLDER_SUBNET_IDS,
    subnetZones: {},
    gcpNetwork: {
      network: 'pending',
      subnetwork: 'pending',
      podRange: 'pending-pods',
      serviceRange: 'pending-services',
    },
    serviceCidr: '172.20.0.0/16',
    references,
    reportedBy,
  };
  for (const { descriptor, entry, name } of slotsOf(environment)) {
    const { kind, list } = descriptor;
    const child = existing.find((each) => each.kind === kind.name && each.metadata.name === name);
    if (child) Object.assign(facts, descriptor.facts?.(child));
    for (const [key, value] of Object.entries(descriptor.references?.(child, environment) ?? {})) {
      const reference = list && entry ? `${list}.${entry.name}.${key}` : key;
      references[reference] = value || UNKNOWN_YET;
      if (entry) reportedBy[reference] = `${kind.name}/${name}`;
    }
  }
  // What the spec itself says is known sooner, so a plan shows all that an edit of it reaches.
  const { privateSubnetIds: given = [], publicSubnetIds = facts.publicSubnetIds } =
    spec.network?.existing ?? {};
  return {
    ...facts,
    subnetIds: given.length > 1 ? given : facts.subnetIds,
    publicSubnetIds,
    serviceCidr: spec.imported?.serviceCidr || facts.serviceCidr,
  };
}

export function teardownStageOf({ kind }: Resource): number {
  return TEARDOWN_STAGES.indexOf(descriptorOf(kind).teardownStage);
}

export function inTeardownOrder(children: readonly Resource[]): Resource[] {
  return children.toSorted((a, b) => teardownStageOf(a) - teardownStageOf(b));
}

/** A place for a child. `path` is its entry's, if it has one. */
interface Slot {
  readonly descriptor: AnyDescriptor;
  readonly entry?: EntryOf<EntryList>;
  readonly name: string;
  readonly path: string;
}

function slotsOf(environment: Environment): Slot[] {
  const { spec } = environment;
  return CHILD_DESCRIPTORS.flatMap((descriptor): Slot[] => {
    const { list, providers } = descriptor;
    if (!providers.some((provider) => provider === spec.provider)) return [];
    if (!list) return [{ descriptor, name: childName(environment), path: '' }];
    return entriesOf(spec, list).map((entry, index) => ({
      descriptor,
      entry,
      name: childName(environment, entry),
      path: `spec.${list}[${index}]`,
    }));
  });
}
