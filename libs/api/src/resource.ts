import { create, type DescMessage, type DescService, type Message } from '@bufbuild/protobuf';
import type { MessageInitShape } from '@bufbuild/protobuf';
import type { Violation } from '@slipway/errors';
import { copyMessage, withFields } from './copy.js';
import { ObjectMetaSchema } from './gen/slipway/common/v1/resource_pb.js';
import type { Change, Condition, ObjectMeta } from './gen/slipway/common/v1/resource_pb.js';

export const API_VERSION = 'slipway.dev/v1';
export const DEFAULT_NAMESPACE = 'default';
export const ALL_NAMESPACES = '*';

export const SERVICE_NAMES = [
  'orchestrator',
  'cloudcontrol',
  'cluster-operator',
  'nodepool-stack',
  'configmap',
] as const;
export type ServiceName = (typeof SERVICE_NAMES)[number];

export type State = 'Processing' | 'Ready' | 'Warning' | 'Error' | 'Deleting';
export type Impact = 'in-place' | 'remove-nodes' | 'replace-nodes' | 'destroy-data' | 'immutable';

export interface CommonSpec extends Message {
  driftPolicy: string;
  paused: boolean;
}

export interface CommonStatus extends Message {
  state: string;
  observedGeneration: number;
  conditions: Condition[];
  observedReconcileCount: number;
  drift: Change[];
}

export interface Resource extends Message {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  spec: CommonSpec;
  status: CommonStatus;
}

/** A generated resource message whose three parts are known to be present. */
export type Complete<M extends { spec?: Message; status?: Message }> = Omit<
  M,
  'metadata' | 'spec' | 'status'
> & {
  metadata: ObjectMeta;
  spec: NonNullable<M['spec']>;
  status: NonNullable<M['status']>;
};

export interface ResourceName {
  readonly namespace: string;
  readonly name: string;
}

/** One value that differs between two specs. */
export interface SpecChange {
  /** Such as `spec.nodePools[workers].max`. */
  readonly path: string;
  readonly from: string;
  readonly to: string;
  readonly impact: Impact;
}

/** What clients and servers know of a kind. Its hooks are pure, and run offline. */
export interface Kind<R extends Resource = Resource> {
  readonly name: string;
  readonly service: ServiceName;
  readonly schema: DescMessage;
  readonly api: DescService;
  /** For a name that does not just take an "s". */
  readonly plural?: string;
  /** Resources of the kind have no namespace, and only an admin of every namespace may write them. */
  readonly clusterScoped?: boolean;
  /** What a tenant with roles in these namespaces sees of a cluster-scoped resource. Undefined hides it. */
  viewFor?(resource: R, viewable: readonly string[]): R | undefined;
  /** Spec fields that only inform choices and warnings. A new value is no change that would end a drift report. */
  readonly advisoryFields?: readonly string[];
  /** Rules that the proto cannot state. It must tolerate values that break the proto's rules. */
  check?(resource: R): Violation[];
  /** Rules on going from one spec to another, such as "no downgrade". */
  checkTransition?(before: R, after: R): Violation[];
  /** Corrects the impacts that the fields' options gave, where they depend on other fields. */
  refineChanges?(changes: SpecChange[], before: R, after: R): SpecChange[];
  /** The data that deleting the resource destroys. Throws if it may not be deleted at all. */
  guardDeletion?(resource: R): SpecChange[];
  /** A value that no two resources of the kind may share, whatever their namespaces. */
  uniqueKey?(resource: R): string;
  /** The cloud rights that a valid spec hands out. Its profile must allow them at each apply, plan and pass. */
  grants?(resource: R): Grant[];
}

/** A policy is a managed one, and a role an existing one. A generated policy is an inline one that Slipway writes. */
export type GrantType =
  | 'policy'
  | 'inlinePolicy'
  | 'generatedPolicy'
  | 'role'
  | 'roleName'
  | 'boundary'
  | 'gcpRole'
  | 'gcpServiceAccount'
  | 'knownChart'
  | 'chartRepository';

export interface Grant {
  readonly type: GrantType;
  /** The field that asks for it, such as `spec.workloadIdentities[0].aws.policyArns[1]`. */
  readonly field: string;
  readonly value: string;
}

export function partSchema(kind: Kind, part: 'spec' | 'status'): DescMessage {
  const schema = kind.schema.field[part]?.message;
  if (!schema) throw new TypeError(`${kind.name} has no ${part} message`);
  return schema;
}

export interface ResourceInit<R extends Resource> {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata?: MessageInitShape<typeof ObjectMetaSchema>;
  readonly spec?: R['spec'];
  readonly status?: R['status'];
}

/** A resource of the kind, with whatever `init` leaves out filled in. Parts are shared, not copied. */
export function makeResource<R extends Resource>(kind: Kind<R>, init: ResourceInit<R>): R {
  const given = create(ObjectMetaSchema, init.metadata);
  const metadata = withFields(given, { namespace: namespaceFor(kind, given.namespace) });
  return create(kind.schema, {
    apiVersion: init.apiVersion || API_VERSION,
    kind: init.kind || kind.name,
    metadata,
    spec: init.spec ?? {},
    status: init.status ?? {},
  }) as R;
}

export function pluralOf({ name, plural }: Kind): string {
  return plural ?? `${name}s`;
}

/** The fault of a document that names a namespace although its kind has none. */
export function checkNamespace(kind: Kind, given: string | undefined): Violation[] {
  const description = `does not apply, since each ${kind.name} belongs to the whole installation; remove it`;
  return kind.clusterScoped && given ? [{ field: 'metadata.namespace', description }] : [];
}

export function namespaceFor(kind: Kind, given: string): string {
  return kind.clusterScoped ? '' : given || DEFAULT_NAMESPACE;
}

export function copyResource<R extends Resource>(kind: Kind<R>, resource: R): R {
  return create(kind.schema, copyMessage<Message>(resource)) as R;
}

/** `namespace/name`, or `name` for a cluster-scoped kind. */
export function keyOf({ namespace, name }: ResourceName): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** `Kind/name`, as plans, events and messages name a resource. */
export function referenceTo(resource: Resource): string {
  return `${resource.kind}/${resource.metadata.name}`;
}

export function isDeleting(resource: Resource): boolean {
  return resource.metadata.deleteTime !== undefined;
}

/** Whether the status answers the present spec and the last Reconcile call. */
export function isObserved({ metadata, status }: Resource): boolean {
  return (
    status.observedGeneration === metadata.generation &&
    status.observedReconcileCount === metadata.reconcileCount
  );
}

export function isReady(resource: Resource): boolean {
  return isObserved(resource) && resource.status.state === 'Ready' && !isDeleting(resource);
}
