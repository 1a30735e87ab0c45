import type { Kind, Resource, ResourceName } from '@slipway/api';
import type { Chart } from '@slipway/api/configmap';
import type { Environment, EnvironmentSpec, EnvironmentStatus } from '@slipway/api/orchestrator';
import type { Provider } from './providers.js';

/**
 * Not the reverse of creation: charts go while their controllers still run, nodes while the cluster can still
 * drain them, and storage with the cluster.
 */
export const TEARDOWN_STAGES = ['charts', 'nodes', 'cluster', 'ranges', 'network', 'scope'] as const;

/** Stands in for a fact that no child has reported yet. */
export const UNKNOWN_YET = '(known after apply)';

/** What an Environment's children have found out, and other children's specs are made from. */
export interface Facts {
  readonly subnetIds: readonly string[];
  readonly publicSubnetIds: readonly string[];
  /** By subnet id. It is empty for an existing VPC. */
  readonly subnetZones: Readonly<Record<string, string>>;
  readonly gcpNetwork: { network: string; subnetwork: string; podRange: string; serviceRange: string };
  readonly serviceCidr: string;
  /** The minor that the control plane has reached. A plan leaves it out, and so shows the end of an upgrade. */
  readonly runningVersion?: string;
  /** What `${…}` in add-on values may name. */
  readonly references: Readonly<Record<string, string>>;
  /** The child, as `Kind/name`, that reports each reference of a list's entry. */
  readonly reportedBy: Readonly<Record<string, string>>;
}

type Named = Pick<ResourceName, 'name'>;
type TopLevelList = {
  [Field in keyof EnvironmentSpec]-?: EnvironmentSpec[Field] extends readonly Named[] ? Field : never;
}[keyof EnvironmentSpec];
/** The Environment's lists of named entries, each as its path in the spec. */
export type EntryList = TopLevelList | 'addons.charts';
export type EntryOf<List> = List extends TopLevelList
  ? EnvironmentSpec[List][number]
  : List extends 'addons.charts'
    ? Chart
    : undefined;

export function entriesOf(spec: EnvironmentSpec, list: EntryList): readonly EntryOf<EntryList>[] {
  return list === 'addons.charts' ? (spec.addons?.charts ?? []) : spec[list];
}

export interface Expansion<Child extends Resource> {
  /** A new message, to which `driftPolicy` and `paused` are added from the Environment. */
  readonly spec: Child['spec'];
  /** The children that it needs, as `Kind/name`. The first is its parent in a tree. */
  readonly dependsOn: readonly string[];
  /**
   * Where a field's faults are reported: the start of a path in the child, and the same in the
   * Environment. `{entry}` stands for the entry's path, which is also the default in a list.
   */
  readonly origins?: Readonly<Record<string, string>>;
}

/** All that the orchestrator knows of one kind of child. */
export interface ChildDescriptor<
  Child extends Resource = Resource,
  List extends EntryList | undefined = undefined,
> {
  readonly kind: Kind<Child>;
  /** There is a child for each entry of this list. Without it there is one, named as the Environment is. */
  readonly list?: List;
  /** The providers whose Environments have such children. */
  readonly providers: readonly Provider[];
  /** What is asked of the child. Undefined means that this Environment goes without it. */
  expand(environment: Environment, facts: Facts, entry: EntryOf<List>): Expansion<Child> | undefined;

  /**
   * What `${…}` may name, with the value once the child has reported it. In a list, the names are
   * prefixed with `<list>.<entry>.`.
   */
  references?(child: Child | undefined, environment: Environment): Record<string, string | undefined>;
  /** What other children's specs are made from. */
  facts?(child: Child): Partial<Facts>;
  /** It has reported enough for others to be planned without placeholders. */
  hasReported?(child: Child): boolean;

  /** Whether others can build on it. By default it must have carried out all that is asked of it. */
  isUsable?(child: Child): boolean;
  /** Whether a child of this other kind can start on it, although it is not usable by all yet. */
  sufficesFor?(child: Child, dependent: string): boolean;
  /** Kinds of dependency that it waits for only until they have failed. */
  readonly goesOnWithout?: readonly string[];
  /** The facts that its spec needs, and that are not known yet. */
  missingFacts?(spec: Child['spec']): string[];
  /** A failed check of it does not keep the other children from being created. */
  readonly optionalInPreflight?: boolean;
  /** It has something in each of the network's zones. */
  readonly followsZones?: boolean;
  /** The field of its spec that holds its node pools, one or a list. Only such a child replaces or removes nodes. */
  readonly poolField?: string;
  /** `wanted`, less the changes that replace this kind's nodes although their fields do not say so. */
  withoutOwnDisruption?(present: Child['spec'], wanted: Child['spec']): Child['spec'];
  /** `held`, with those changes of `wanted` that replace no node of this kind although their fields say so. */
  withHarmlessChanges?(held: Child['spec'], wanted: Child['spec']): Child['spec'];
  /** Boolean fields that reach the child even while the rest of its spec must wait, and before its deletion. */
  readonly safeguards?: readonly string[];

  readonly teardownStage: (typeof TEARDOWN_STAGES)[number];
  /** Kinds of an earlier stage that do not use it, and so do not hold its deletion back. */
  readonly goesBeside?: readonly string[];
  /** A spec that gives up, ahead of its own stage, what the `remaining` children no longer need. */
  windDown?(child: Child, remaining: readonly Resource[]): Child['spec'] | undefined;
  /** What its deletion is allowed when the whole Environment goes. */
  readonly teardownAllow?: readonly string[];
  /** What its removal from the spec needs, besides what its kind's `guardDeletion` says. */
  readonly removalNeeds?: readonly string[];
  /** What an edit of it may need although the specs do not show that. Its plan does. */
  readonly editMayNeed?: readonly string[];
  /** When it leaves the spec, it stays until the newer children of its kind are ready. */
  readonly waitsForSuccessors?: boolean;
  /**
   * Of the children of its kind that are to go, those that may go now. All children of later stages that
   * are to go wait for such a kind, even when they only leave the spec.
   */
  firstToGo?(leaving: readonly Child[]): Child[];
  /** It is deleted, and so made again, when a child of this kind is rebuilt. */
  readonly rebuiltWith?: string;
  /** What it makes lies in the cluster, and outlives a teardown only if the cluster does. */
  readonly livesInCluster?: boolean;
  /** The children, as `Kind/name`, whose removal could take nodes or data from users. They wait for a window. */
  keepsInUse?(child: Child): string[];

  /** A successor of its name may have its uid, as its deletion leaves nothing that could be taken over. */
  readonly reusesUid?: boolean;
  /** The id of its main cloud object, for receipts. Left out if it makes none. */
  cloudId?(child: Child): string;
  /** Adds the child's part to the Environment's status. */
  summarize?(status: EnvironmentStatus, child: Child, environment: Environment): void;
}

/** Names hold no dot, so that `a-b` with `c` and `a` with `b-c` stay apart. */
export function childName({ metadata }: Environment, entry?: Named): string {
  return entry ? `${metadata.name}.${entry.name}` : metadata.name;
}

/** The fields that every child in a cloudcontrol Scope has. */
export function inScope({
  metadata,
  spec,
}: Environment): Pick<EnvironmentSpec, 'provider' | 'tags'> & { scope: string } {
  return { scope: metadata.name, provider: spec.provider, tags: spec.tags };
}

export function cloudNameOf({ metadata, spec }: Environment): string {
  return spec.clusterName || metadata.name;
}

export function organizationOf({ metadata, spec }: Environment): string {
  return spec.organization || metadata.namespace;
}
