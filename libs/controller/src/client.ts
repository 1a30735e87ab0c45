import { randomUUID } from 'node:crypto';
import { create, equals } from '@bufbuild/protobuf';
import { type Timestamp, timestampNow, TimestampSchema } from '@bufbuild/protobuf/wkt';
import {
  ALL_NAMESPACES,
  copyResource,
  currentCaller,
  digestSecrets,
  isDeleting,
  type Kind,
  type ListInit,
  makeResource,
  namespaceFor,
  ObjectMetaSchema,
  type Page,
  parseSelector,
  partSchema,
  referenceTo,
  type Resource,
  type ResourceName,
  type Secrets,
  splitSecrets,
  type WatchEvent,
  type WatchInit,
} from '@slipway/api';
import { conflict, hasReason, SlipwayError } from '@slipway/errors';
import type { JsonDocument, Key, Labels, Store, Versioned, WriteCheck } from '@slipway/store';
import { decodeResource, encodeResource } from './codec.js';
import { currentLease } from './lease.js';
import { readPageToken, writePageToken } from './page-token.js';
import { watchStore } from './watch.js';

const CONFLICT_ATTEMPTS = 50;
const isStaleVersion = hasReason('StaleVersion');

const DEFAULT_PAGE_SIZE = 100;
const MAX_PAGE_SIZE = 500;

/** A resource with what is stored beside it. */
export interface Loaded<R> {
  readonly resource: R;
  readonly memo: JsonDocument;
  readonly secrets: () => Secrets;
  readonly stored: Versioned;
}

export interface ClientOptions<R> {
  /** Writes are refused once the lease with this fence is lost. */
  readonly fence?: number;
  /** The record that the lease is for, as it was read. Edits of it start from there, and not with another read. */
  readonly leased?: ResourceName & { readonly stored: Versioned };
  /** Told of each write; null if it removed the resource. */
  readonly onWrite?: (written: ResourceName, resource: R | null) => void;
}

export interface WriteOptions {
  /** Do not queue the resource for another pass. */
  readonly quiet?: boolean;
  /** It runs only if there is something to write. */
  readonly check?: WriteCheck;
}

interface Commit extends WriteOptions {
  readonly sealed?: string;
  readonly revised?: boolean;
  readonly previousLabels: Labels | undefined;
}

/** Reads and writes one kind in the store. It neither validates nor guards: the API methods do. */
export class Client<R extends Resource> {
  private leased: ClientOptions<R>['leased'];

  constructor(
    readonly kind: Kind<R>,
    readonly store: Store,
    private readonly options: ClientOptions<R> = {},
  ) {
    this.leased = options.leased;
  }

  keyOf({ namespace, name }: ResourceName): Key {
    return { kind: this.kind.name, namespace: namespaceFor(this.kind, namespace), name };
  }

  async load(name: ResourceName): Promise<Loaded<R> | undefined> {
    const stored = await this.store.resources.get(this.keyOf(name), { inPass: currentLease() !== undefined });
    if (!stored) return undefined;
    const { memo, sealed } = stored;
    const secrets = (): Secrets => (sealed ? (JSON.parse(this.store.keyring.open(sealed)) as Secrets) : {});
    return { resource: decodeResource(this.kind, stored), memo, secrets, stored };
  }

  async find(name: ResourceName): Promise<R | undefined> {
    return (await this.load(name))?.resource;
  }

  async get(name: ResourceName): Promise<R> {
    const resource = await this.find(name);
    if (!resource) throw notFound(this.kind, name);
    return resource;
  }

  async list({ namespace = '', selector = '', pageSize, pageToken }: ListInit): Promise<Page<R>> {
    const query = {
      kind: this.kind.name,
      namespace: this.scopeOf(namespace),
      selector: parseSelector(selector),
    };
    const position = pageToken ? readPageToken(query, pageToken) : undefined;
    const limit = Math.min(pageSize || DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE);
    const found = await this.store.resources.list({ ...query, after: position?.after, limit: limit + 1 });
    const items = found.items.slice(0, limit).map((item) => decodeResource(this.kind, item));
    const head = position?.head ?? found.head;
    const last = found.items.length > limit ? items.at(-1)?.metadata : undefined;
    const nextPageToken = last ? writePageToken(query, { head, after: [last.namespace, last.name] }) : '';
    return { items, nextPageToken, resourceVersion: String(head) };
  }

  /** The resources that it gives are shared with other watchers: copy one before changing it. */
  async *watch(request: WatchInit, signal: AbortSignal): AsyncGenerator<WatchEvent<R>> {
    const watched = {
      kind: this.kind.name,
      namespace: this.scopeOf(request.namespace ?? ''),
      name: request.name || undefined,
      selector: parseSelector(request.selector ?? ''),
    };
    yield* watchStore(this.kind, this.store, watched, request.resourceVersion, signal);
  }

  async create(resource: R): Promise<R> {
    try {
      return await this.replace(undefined, resource);
    } catch (error) {
      if (!isStaleVersion(error)) throw error;
      throw new SlipwayError('AlreadyExists', `${referenceTo(resource)} already exists`);
    }
  }

  /** Stores spec and metadata, and ignores the status. */
  async update(resource: R): Promise<R> {
    return this.replace(await this.currentFor(resource), resource);
  }

  /** Stores the status, and ignores the rest. */
  async updateStatus(resource: R, options?: WriteOptions): Promise<R> {
    return this.putStatus(await this.currentFor(resource), resource.status, options);
  }

  /** Edits a copy of the stored spec and metadata, again if someone else writes in between. */
  patch(name: ResourceName, edit: (copy: R) => void, options?: WriteOptions): Promise<R> {
    return this.withLatest(name, (current) => {
      const copy = copyResource(this.kind, current);
      edit(copy);
      return this.replace(current, copy, options);
    });
  }

  /** Stores a status whatever else has changed since `resource` was read. It queues no pass. */
  saveStatus(resource: R, status: R['status']): Promise<R> {
    return this.withLatest(resource.metadata, (current) => this.putStatus(current, status, { quiet: true }));
  }

  /**
   * Gives the resource another uid, and so the cloud objects that carry it. Its status starts anew, and it is
   * in doubt as a restored record is. The write is refused if the resource has changed since it was read.
   */
  changeUid(read: R, uid: string): Promise<R> {
    const metadata = { ...read.metadata, uid, restoreTime: timestampNow() };
    const next = makeResource(this.kind, { metadata, spec: read.spec });
    next.status.state = 'Processing';
    return this.commit(next, { revised: true, previousLabels: read.metadata.labels });
  }

  /** Marks the resource as being deleted. Its record goes with its last finalizer. */
  delete(name: ResourceName): Promise<R> {
    return this.patch(name, markDeleted);
  }

  /** Writes `wanted` in place of `current`, which must still be what is stored. No difference, no write. */
  async replace(current: R | undefined, wanted: R, options: WriteOptions = {}): Promise<R> {
    const { next, secrets } = succeed(this.kind, current, wanted);
    const sameGeneration = current?.metadata.generation === next.metadata.generation;
    if (sameGeneration && equals(ObjectMetaSchema, current.metadata, next.metadata)) return current;
    const newSecrets = next.metadata.secretDigest !== (current?.metadata.secretDigest ?? '');
    const sealed = newSecrets ? this.store.keyring.seal(JSON.stringify(secrets)) : undefined;
    return this.commit(next, {
      ...options,
      sealed,
      revised: !sameGeneration,
      previousLabels: current?.metadata.labels,
    });
  }

  /** Runs a write on the stored resource, and again on a fresh read if someone else has written meanwhile. */
  private withLatest(name: ResourceName, write: (current: R) => Promise<R>): Promise<R> {
    let known = this.isLeased(name) ? this.leased?.stored : undefined;
    return retryOnConflict(async () => {
      const current = known ? decodeResource(this.kind, known) : await this.get(name);
      known = undefined;
      return write(current);
    });
  }

  private isLeased({ namespace, name }: ResourceName): boolean {
    return this.leased?.name === name && this.leased.namespace === namespace;
  }

  private scopeOf(namespace: string): string | undefined {
    return namespace === ALL_NAMESPACES ? undefined : namespaceFor(this.kind, namespace);
  }

  private async putStatus(current: R, status: R['status'], options: WriteOptions = {}): Promise<R> {
    if (equals(partSchema(this.kind, 'status'), current.status, status)) return current;
    return this.commit(copyResource(this.kind, { ...current, status }), {
      ...options,
      previousLabels: current.metadata.labels,
    });
  }

  private async currentFor(resource: R): Promise<R> {
    const current = await this.get(resource.metadata);
    assertVersion(current, resource.metadata.resourceVersion);
    return current;
  }

  private async commit(next: R, how: Commit): Promise<R> {
    const { metadata } = next;
    const document = encodeResource(this.kind, next);
    const gone = isDeleting(next) && metadata.finalizers.length === 0;
    const version = await this.store.resources.write({
      action: gone ? 'remove' : 'put',
      key: this.keyOf(metadata),
      expected: Number(metadata.resourceVersion),
      document,
      labels: metadata.labels,
      previousLabels: how.previousLabels,
      uniqueKey: this.kind.uniqueKey?.(next),
      sealed: how.sealed,
      revision: how.revised ? { uid: metadata.uid, document: { ...document, status: {} } } : undefined,
      enqueue: !how.quiet,
      fence: this.options.fence,
      check: how.check,
    });
    metadata.resourceVersion = String(version);
    if (this.isLeased(metadata))
      this.leased = gone ? undefined : { ...metadata, stored: { version, document } };
    this.options.onWrite?.(metadata, gone ? null : next);
    return next;
  }
}

/** The resource that follows `current` if `wanted` is stored, and the write-only fields taken out of it. */
export function succeed<R extends Resource>(
  kind: Kind<R>,
  current: R | undefined,
  wanted: R,
): { next: R; secrets: Secrets } {
  const specSchema = partSchema(kind, 'spec');
  const { spec, secrets } = splitSecrets(specSchema, wanted.spec);
  const secretDigest = digestSecrets(secrets) || (current?.metadata.secretDigest ?? '');
  const now = timestampNow();
  const before =
    current?.metadata ??
    create(ObjectMetaSchema, { uid: wanted.metadata.uid || randomUUID(), createTime: now });
  const revised = !current || secretDigest !== before.secretDigest || !equals(specSchema, current.spec, spec);
  const { allowTime } = wanted.metadata;
  // A permission given with a spec is as old as that spec, though the clock has moved since it was noted.
  const isAllowedNow = revised && allowTime !== undefined && !isSameTime(allowTime, before.allowTime);
  const metadata = {
    ...wanted.metadata,
    allowTime: isAllowedNow ? now : allowTime,
    uid: before.uid,
    createTime: before.createTime,
    deleteTime: before.deleteTime ?? wanted.metadata.deleteTime,
    resourceVersion: before.resourceVersion,
    secretDigest,
    generation: before.generation + (revised ? 1 : 0),
    updateTime: revised ? now : before.updateTime,
    updatedBy: revised ? currentCaller() : wanted.metadata.updatedBy,
  };
  const next = makeResource(kind, { metadata, spec, status: current?.status });
  if (!current) next.status.state = 'Processing';
  return { next, secrets };
}

function isSameTime(time: Timestamp, other: Timestamp | undefined): boolean {
  return other !== undefined && equals(TimestampSchema, time, other);
}

export function markDeleted({ metadata }: Resource): void {
  if (metadata.deleteTime) return;
  metadata.deleteTime = timestampNow();
  metadata.updatedBy = currentCaller();
}

/** An empty version asks for no check. */
export function assertVersion(current: Resource, resourceVersion: string): void {
  if (!resourceVersion || resourceVersion === current.metadata.resourceVersion) return;
  throw conflict(
    'StaleResourceVersion',
    `resourceVersion: ${referenceTo(current)} has changed since version ${resourceVersion}; read it again, or leave the version out`,
  );
}

/** Repeats a read-then-write that lost a race with another writer. */
export async function retryOnConflict<T>(
  attempt: () => Promise<T>,
  isRace: (error: unknown) => boolean = isStaleVersion,
): Promise<T> {
  for (let count = 1; ; count++) {
    try {
      return await attempt();
    } catch (error) {
      if (!isRace(error) || count === CONFLICT_ATTEMPTS) throw error;
    }
  }
}

export function notFound(kind: Kind, { namespace, name }: ResourceName): SlipwayError {
  const where = kind.clusterScoped ? '' : ` in namespace "${namespaceFor(kind, namespace)}"`;
  return new SlipwayError('NotFound', `there is no ${kind.name} named "${name}"${where}`);
}
