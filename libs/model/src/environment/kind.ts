import {
  type Grant,
  isObserved,
  isPaused,
  type Kind,
  type Pool,
  type Resource,
  type SpecChange,
} from '@slipway/api';
import { type Environment, EnvironmentSchema, EnvironmentService } from '@slipway/api/orchestrator';
import { faultOfCidr, overlaps } from '@slipway/cidr';
import { SlipwayError, type Violation } from '@slipway/errors';
import { entriesOf } from '../child-descriptor.js';
import { refineAutoModeChanges } from '../cluster/eks-compute.js';
import { refineBeforeCreation, refineGkePoolChanges } from '../cluster/gke.js';
import { isTimeZone } from '../cluster/gke-maintenance.js';
import { referencesIn } from '../config-map-set/addon-references.js';
import { checkStorageClasses } from '../config-map-set/storage-classes.js';
import { withoutBookkeeping } from '../environment-class/changes.js';
import { fault } from '../faults.js';
import { checkCharts, guardChartsAtTeardown, guardedChartRemovals } from '../helm-release/entries.js';
import { allowedSkew, minorOf, versionOfMinor } from '../kubernetes-version.js';
import { checkPrivateNetwork } from '../network/endpoints.js';
import { addedZones, givenRanges } from '../network/layout.js';
import { checkSharedVpc } from '../network/shared-vpc.js';
import { checkNfsEntries } from '../nfs-instance/rules.js';
import { isRelabelling } from '../node-pool/managed.js';
import { isReordered } from '../node-pool/rules.js';
import { checkPoolsInEnvironment, checkPoolZones, movesWith } from '../node-pool/subnets.js';
import { forCloud, isCloud, POOLS_KEPT_BY, PROVIDERS } from '../providers.js';
import { checkUserTags } from '../user-tags.js';
import {
  asResource,
  CHILD_DESCRIPTORS,
  childrenOf,
  descriptorOf,
  factsOf,
  type WantedChild,
} from './children.js';
import { isEnvironmentName } from './names.js';

export { isEnvironmentName, namesForCluster } from './names.js';

export const environmentKind: Kind<Environment> = {
  name: 'Environment',
  service: 'orchestrator',
  schema: EnvironmentSchema,
  api: EnvironmentService,
  check: checkEnvironment,
  checkTransition: checkEnvironmentTransition,
  refineChanges: (changes, before, after) =>
    refineEnvironmentChanges(withoutBookkeeping(changes, before, after), before, after),
  guardDeletion: guardEnvironmentDeletion,
  grants: environmentGrants,
  // The name is the cluster's, in an account that other namespaces may share.
  uniqueKey: ({ metadata }) => metadata.name,
};

const NAMED_LISTS = CHILD_DESCRIPTORS.flatMap(({ list }) => list ?? []);
const CLOUD_ONLY = [
  ...NAMED_LISTS.filter((list) => list !== 'addons.charts'),
  ...([
    'region',
    'credentials',
    'kubernetesVersion',
    'tags',
    'network',
    'allowPeeringFrom',
    'maintenanceWindows',
  ] as const),
];

/** The Environment's own rules, and those of the children that it would generate. */
function checkEnvironment(environment: Environment): Violation[] {
  const { provider } = environment.spec;
  const named = fault(
    'metadata.name',
    !isEnvironmentName(environment.metadata.name) &&
      'must be up to 40 lower-case letters, digits and hyphens, and start with a letter',
  );
  if (!PROVIDERS.some((known) => known === provider)) return named;
  const inherited = childrenOf(environment).flatMap((wanted) =>
    fromChild(wanted, wanted.kind.check?.(asResource(environment, wanted))),
  );
  const own = isCloud(provider) ? checkOnCloud(environment) : checkImported(environment);
  const lists = [...checkEntryNames(environment), ...checkCharts(environment)];
  return [...named, ...own, ...lists, ...checkReferences(environment), ...inherited];
}

function checkEntryNames({ spec }: Environment): Violation[] {
  return NAMED_LISTS.flatMap((list) =>
    entriesOf(spec, list).flatMap(({ name }, index, entries) =>
      entries.findIndex((other) => other.name === name) < index
        ? fault(`spec.${list}[${index}].name`, `"${name}" is used twice; give each entry its own name`)
        : [],
    ),
  );
}

/** The children's grants, so that what a child's service would refuse is refused before any child is made. */
function environmentGrants(environment: Environment): Grant[] {
  return childrenOf(environment).flatMap((wanted) =>
    fromChild(wanted, wanted.kind.grants?.(asResource(environment, wanted))),
  );
}

function checkEnvironmentTransition(before: Environment, after: Environment): Violation[] {
  // A version that was refused, or still waits, can be taken back as far as the one that runs.
  const stalled = isStalled(before);
  const from = stalled ? before.status.kubernetesVersion : before.spec.kubernetesVersion;
  if (minorOf(after.spec.kubernetesVersion) < minorOf(from)) {
    return fault('spec.kubernetesVersion', `Kubernetes cannot be downgraded; use "${from}" or later`);
  }
  const strayPools = checkPoolZones(after, before.status.zones);
  if (strayPools.length > 0) return strayPools;
  // Only the children know how much of a stalled spec was carried out, so the orchestrator asks them.
  if (stalled) return [];
  const { kubernetesVersion } = after.spec;
  const earlier = childrenOf({ ...before, spec: { ...before.spec, kubernetesVersion } });
  return checkChildTransitions(after, (wanted) => {
    const previous = earlier.find(({ kind, name }) => kind === wanted.kind && name === wanted.name);
    if (!previous) return undefined;
    const stored = asResource(before, previous);
    // Zones that were chosen for the user are known only from the status.
    if ('zones' in stored.status) stored.status.zones = before.status.zones;
    return stored;
  });
}

/** The spec may not have been carried out, as something refuses it or holds it back. */
export function isStalled(environment: Environment): boolean {
  const { status } = environment;
  const waits = status.nextWindowTime !== undefined && status.state !== 'Ready';
  return isObserved(environment) && (status.state === 'Error' || isPaused(environment) || waits);
}

/** What the children's own rules say of going from where they are to what the Environment asks. */
export function checkChildTransitions(
  environment: Environment,
  present: (wanted: WantedChild) => Resource | undefined,
): Violation[] {
  return childrenOf(environment).flatMap((wanted) => {
    const child = present(wanted);
    return child
      ? fromChild(wanted, wanted.kind.checkTransition?.(child, asResource(environment, wanted)))
      : [];
  });
}

/** Some impacts depend on more than the field that changes. */
function refineEnvironmentChanges(
  changes: SpecChange[],
  before: Environment,
  after: Environment,
): SpecChange[] {
  const effectiveVersion = ({ spec }: Environment, name: string): string | undefined => {
    const pool = spec.nodePools.find((entry) => entry.name === name);
    return pool && (pool.kubernetesVersion || spec.kubernetesVersion);
  };
  const upgraded = after.spec.nodePools.filter(({ name }) => {
    const from = effectiveVersion(before, name);
    return from !== undefined && from !== effectiveVersion(after, name);
  });
  const harmless = new Set([
    ...guardedEntries(before).flatMap(({ path, impacts }) => (impacts.length === 0 ? path : [])),
    ...after.spec.nodePools
      .filter((pool) => !upgraded.includes(pool))
      .map(({ name }) => `spec.nodePools[${name}].kubernetesVersion`),
    ...(upgraded.length === 0 ? ['spec.kubernetesVersion'] : []),
  ]);
  const refined =
    forCloud(POOLS_KEPT_BY, after.spec.provider) === 'Cluster'
      ? refineGkePoolChanges(
          refineBeforeCreation(changes, before.status),
          before.spec.nodePools,
          after.spec.nodePools,
        )
      : changes;
  // CloudFormation rolls a group whose subnets change.
  const keptPools = after.spec.nodePools.filter(({ name }) =>
    before.spec.nodePools.some((pool) => pool.name === name),
  );
  const areOthers = (list: 'privateSubnetIds' | 'publicSubnetIds'): boolean => {
    const [from, to] = [before, after].map(({ spec }) => spec.network?.existing?.[list].toSorted().join());
    return from !== to;
  };
  const moving = [
    ...(addedZones(after.spec.network, before.status.zones).length > 0 ? ['spec.network.zones'] : []),
    ...(areOthers('privateSubnetIds') ? ['spec.network.existing.privateSubnetIds'] : []),
    ...(areOthers('publicSubnetIds') ? ['spec.network.existing.publicSubnetIds'] : []),
  ].filter((path) => keptPools.some((pool) => movesWith(pool, path)));
  const destructive = guardedChartRemovals(before);
  return refineAutoModeChanges(refined, before.spec.eks, after.spec.eks).map((change) => {
    if (destructive.includes(change.path)) return { ...change, impact: 'destroy-data' };
    if (moving.includes(change.path)) return { ...change, impact: 'replace-nodes' };
    const relabels = after.spec.nodePools.some((pool) => {
      const earlier = before.spec.nodePools.find(({ name }) => name === pool.name);
      return isRelabelling(change.path, `spec.nodePools[${pool.name}]`, earlier, pool);
    });
    if (relabels || isReordered(change)) return { ...change, impact: 'in-place' };
    return harmless.has(change.path) ? { ...change, impact: 'in-place' } : change;
  });
}

function guardEnvironmentDeletion(environment: Environment): SpecChange[] {
  const { metadata, spec } = environment;
  if (spec.deletionProtection) {
    throw new SlipwayError(
      'FailedPrecondition',
      `spec.deletionProtection: Environment/${metadata.name} is protected; apply it with deletionProtection: false first`,
      { reason: 'DeletionProtected' },
    );
  }
  const ofEntries = guardedEntries(environment).flatMap(({ path, entry, impacts }) =>
    impacts.map(({ impact }) => ({ path, from: entry, to: '', impact })),
  );
  return [...ofEntries, ...guardChartsAtTeardown(environment)];
}

/** The entries whose children guard their own deletion, each with what that deletion would do. */
function guardedEntries(environment: Environment): { path: string; entry: string; impacts: SpecChange[] }[] {
  return childrenOf(environment).flatMap((wanted) => {
    const { kind, entry } = wanted;
    const impacts = kind.guardDeletion?.(asResource(environment, wanted));
    return entry && impacts ? { path: `spec.${descriptorOf(kind.name).list}[${entry}]`, entry, impacts } : [];
  });
}

function checkOnCloud(environment: Environment): Violation[] {
  const { spec } = environment;
  return [
    ...fault('spec.region', !spec.region && 'is required, such as "eu-west-1" or "europe-west1"'),
    ...fault('spec.kubernetesVersion', !spec.kubernetesVersion && 'is required, such as "1.36"'),
    ...fault('spec.imported', spec.imported && 'applies only when the provider is imported; remove it'),
    ...checkUserTags(spec.tags, spec.provider),
    ...checkOverlaps(environment),
    ...checkStorageClasses(spec),
    ...checkPoolsInEnvironment(environment),
    ...checkPrivateNetwork(spec),
    ...checkSharedVpc(spec),
    ...spec.nodePools.flatMap((pool, index) => checkPin(pool, spec.kubernetesVersion, index)),
    ...checkNfsEntries(spec),
    ...spec.maintenanceWindows.flatMap(({ timeZone }, index) =>
      fault(
        `spec.maintenanceWindows[${index}].timeZone`,
        !isTimeZone(timeZone) && 'must be an IANA time zone such as "Europe/Berlin"',
      ),
    ),
  ];
}

function checkImported({ spec }: Environment): Violation[] {
  const isSet = (value: string | object | undefined): boolean =>
    typeof value === 'object' ? Object.keys(value).length > 0 : Boolean(value);
  const needsCidr = spec.addons?.enabled !== false && !spec.imported?.serviceCidr;
  return [
    ...CLOUD_ONLY.flatMap((field) =>
      isSet(spec[field]) ? fault(`spec.${field}`, 'does not apply to an imported cluster; remove it') : [],
    ),
    ...fault(
      'spec.imported.serviceCidr',
      needsCidr && "is required for the add-ons' values; set it, or set addons.enabled to false",
    ),
  ];
}

function checkOverlaps({ spec }: Environment): Violation[] {
  const taken = givenRanges(spec.network);
  return spec.ipRanges.flatMap(({ cidr }, index) => {
    if (faultOfCidr(cidr)) return [];
    const clash = taken.find((other) => overlaps(other, cidr));
    taken.push(cidr);
    return fault(
      `spec.ipRanges[${index}].cidr`,
      clash && `overlaps ${clash}; choose another range, or leave it out to get a free one`,
    );
  });
}

function checkPin(pool: Pool, controlPlane: string, index: number): Violation[] {
  const [minor, newest] = [minorOf(pool.kubernetesVersion), minorOf(controlPlane)];
  // EKS upgrades a control plane only while every managed node group runs its minor.
  const skew = pool.managed ? 1 : allowedSkew(minor);
  if (!(minor > newest || newest - minor > skew)) return [];
  const oldest = versionOfMinor(newest - skew);
  return fault(
    `spec.nodePools[${index}].kubernetesVersion`,
    `must be from "${oldest}" to "${controlPlane}", the control plane's version`,
  );
}

function checkReferences(environment: Environment): Violation[] {
  const { addons } = environment.spec;
  const mentioned = [...referencesIn(addons), ...referencesIn(addons, 'charts')];
  if (mentioned.length === 0) return [];
  const known = Object.keys(factsOf(environment).references);
  const fix = `write $\${ for the text itself, or use one of ${known.join(', ')}`;
  return mentioned.flatMap(({ field, reference }) =>
    fault(field, !known.includes(reference) && `\${${reference}} is not known; ${fix}`),
  );
}

/** Restates a child's faults or grants with the Environment's paths. */
function fromChild<T extends { readonly field: string }>(
  { origins }: WantedChild,
  items: readonly T[] = [],
): T[] {
  return items.map((item) => {
    const origin = Object.entries(origins()).find(([start]) => item.field.startsWith(start));
    const [inChild, inEnvironment] = origin ?? ['', ''];
    return { ...item, field: inEnvironment + item.field.slice(inChild.length) };
  });
}
