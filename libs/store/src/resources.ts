import type { Requirement } from '@slipway/api';
import { conflict, SlipwayError } from '@slipway/errors';
import { activeTraceparent } from '@slipway/telemetry';
import { batchedByTurn, type Database, type Queryable } from './database.js';
import { afterGathering } from './pace.js';
import type { RecentChanges } from './recent-changes.js';
import type { JsonDocument, Key, Labels, Versioned } from './records.js';
import { type BatchItem, commitBatch, leaseLost, type WriteBatcher } from './write-batcher.js';

/** The one label that has an index, so that listing an owner's children reads nobody else's. */
export const OWNER_LABEL = 'slipway.dev/owner-uid';

export interface StoredResource extends Versioned {
  /** The controller's private notes. They are not versioned and never leave the service. */
  readonly memo: JsonDocument;
  /** The spec's write-only fields, encrypted. */
  readonly sealed: string | null;
}

/**
 * Runs just before a write, in its transaction, and refuses it by throwing. It must use only the handle that
 * it is given. A lock that it takes is held until the write is visible to the next holder.
 */
export type WriteCheck = (transaction: Queryable) => Promise<void>;

/** One check that runs these in order, or none if there is none. */
export function allChecks(...given: (WriteCheck | undefined)[]): WriteCheck | undefined {
  const checks = given.filter((check) => check !== undefined);
  if (checks.length === 0) return undefined;
  return async (transaction) => {
    for (const check of checks) await check(transaction);
  };
}

export interface Write {
  readonly action: 'put' | 'remove';
  readonly key: Key;
  /** The version that must be stored now; 0 if the resource must not exist. */
  readonly expected: number;
  readonly document: JsonDocument;
  readonly labels: Labels;
  /** The labels of the expected version. Without them, this process's watchers read the change back. */
  readonly previousLabels?: Labels;
  readonly uniqueKey?: string;
  /** Replaces the encrypted fields; leave it out to keep them. */
  readonly sealed?: string;
  /** Added to the resource's history in the same transaction. */
  readonly revision?: { readonly uid: string; readonly document: JsonDocument };
  /** Queue the key in the same transaction. */
  readonly enqueue: boolean;
  /** Refuse the write unless this lease is still held. */
  readonly fence?: number;
  /** A write with a check commits alone, so give one only where a race would do harm. */
  readonly check?: WriteCheck;
}

export interface Query {
  readonly kind: string;
  /** Undefined means every namespace. */
  readonly namespace?: string;
  readonly name?: string;
  readonly selector?: readonly Requirement[];
  /** Start after this namespace and name. */
  readonly after?: readonly [string, string];
  readonly limit?: number;
}

export interface Listing {
  readonly items: readonly Versioned[];
  readonly head: number;
}

/** The documents of one service. Every write is conditional, and lands in the change log. */
export class Resources {
  private readonly reads = batchedByTurn((keys: readonly Key[]) => this.readAll(keys));
  private readonly readsOfPasses = batchedByTurn(
    (keys: readonly Key[]) => this.readAll(keys),
    afterGathering,
  );
  private readonly lists = batchedByTurn((queries: readonly Query[]) => this.listAll(queries));

  constructor(
    private readonly database: Database,
    private readonly schema: string,
    private readonly batcher: WriteBatcher,
    private readonly recent: RecentChanges,
  ) {}

  /** A read for a pass, which no caller awaits, may wait a moment for others to share its statement. */
  get(key: Key, { inPass = false } = {}): Promise<StoredResource | undefined> {
    // No stored key holds these, and the database would refuse the others' reads along with this one.
    const text = `${key.namespace}/${key.name}`;
    if (text.includes('\0') || /\p{Surrogate}/u.test(text)) return Promise.resolve(undefined);
    return (inPass ? this.readsOfPasses : this.reads).load(key);
  }

  private async readAll(keys: readonly Key[]): Promise<(StoredResource | undefined)[]> {
    // The limit keeps the planner to one look-up for each key, whatever it knows of the table.
    const rows = await this.database.query<StoredResource & { position: number }>(
      `select position::int, found.*
       from json_array_elements($1::text::json) with ordinality as keys(key, position),
       lateral (select version, document, memo, sealed from ${this.schema}.resources
                where kind = key ->> 0 and namespace = key ->> 1 and name = key ->> 2 limit 1) found`,
      [JSON.stringify(keys.map(({ kind, namespace, name }) => [kind, namespace, name]))],
    );
    const found = new Map(rows.map(({ position, ...stored }) => [position - 1, stored]));
    return keys.map((_, index) => found.get(index));
  }

  /** The matching documents by namespace and name, and the log's head in the same snapshot. */
  async list(query: Query): Promise<Listing> {
    return (await this.lists.load(query)).answer;
  }

  /** Equal queries of one turn share a statement, as those of concurrent Applies for the policies do. */
  private listAll(queries: readonly Query[]): Promise<{ answer: Promise<Listing> }[]> {
    const answers = new Map<string, Promise<Listing>>();
    const answerTo = (query: Query): { answer: Promise<Listing> } => {
      const text = JSON.stringify(query);
      const answer = answers.get(text) ?? this.listOne(query);
      answers.set(text, answer);
      return { answer };
    };
    return Promise.resolve(queries.map(answerTo));
  }

  private async listOne(query: Query): Promise<Listing> {
    const { kind, namespace, name, selector = [], after = ['', ''], limit } = query;
    const owners =
      selector.find(({ key, values, negated }) => key === OWNER_LABEL && !negated && values?.length === 1)
        ?.values ?? [];
    // The offset keeps the planner from choosing the primary key, which also fits the rest of the query.
    const source =
      owners.length > 0
        ? `(select * from ${this.schema}.resources
            where kind || '/' || (labels ->> '${OWNER_LABEL}') = $1 || '/' || $8 offset 0) owned`
        : `${this.schema}.resources`;
    const [row] = await this.database.query<{ items: Versioned[] | null; head: number }>(
      `select head, (select json_agg(page) from (
         select version, document from ${source}
         where kind = $1 and ($2::text is null or namespace = $2) and ($3::text is null or name = $3)
           and (namespace, name) > ($4, $5)
           and not exists (
             select from jsonb_to_recordset($6::text::jsonb) as term(key text, "values" jsonb, negated boolean)
             where negated = (labels ? key and ("values" is null or "values" ? (labels ->> key))))
         order by namespace, name limit $7) page) as items
       from ${this.schema}.log_bounds`,
      [kind, namespace ?? null, name ?? null, ...after, JSON.stringify(selector), limit ?? null, ...owners],
    );
    return { items: row?.items ?? [], head: row?.head ?? 0 };
  }

  /** The resources, of any kind and namespace, that have this uid. It reads the whole table. */
  async holdersOf(uid: string): Promise<Key[]> {
    // The text is searched, since the JSON operators fail on a document that holds an escaped NUL.
    const rows = await this.database.query<Key & Pick<Versioned, 'document'>>(
      `select kind, namespace, name, document from ${this.schema}.resources
       where position($1 in document::text) > 0`,
      [uid],
    );
    return rows
      .filter(({ document }) => (document.metadata as JsonDocument).uid === uid)
      .map(({ kind, namespace, name }) => ({ kind, namespace, name }));
  }

  /** Returns the new version. A stale version or a lost lease is a `Conflict`. */
  async write(given: Write): Promise<number> {
    const { action, key, expected, document, previousLabels, uniqueKey, revision, check } = given;
    const { kind, namespace, name } = key;
    const text = JSON.stringify(document);
    const write = {
      action,
      kind,
      namespace,
      name,
      expected,
      fence: given.fence,
      labels: given.labels,
      unique_key: uniqueKey,
      document: text,
      sealed: given.sealed,
      uid: revision?.uid,
      revision: revision && JSON.stringify(revision.document),
      enqueue: given.enqueue,
      traceparent: activeTraceparent(),
    };
    const outcome = await this.commit(write, check).catch((error: unknown) => {
      this.recent.addUnknown(kind);
      throw error;
    });
    const version = versionOf(outcome, key, uniqueKey);
    const existed = expected !== 0;
    const type = action === 'remove' ? 'DELETED' : existed ? 'MODIFIED' : 'ADDED';
    const before = existed ? previousLabels : null;
    if (before === undefined) this.recent.addUnknown(kind);
    else
      this.recent.add(
        { kind, namespace, name, version, type, previousLabels: before, document },
        text.length,
      );
    return version;
  }

  private commit(write: BatchItem, check: WriteCheck | undefined): Promise<string> {
    if (!check) return this.batcher.submit(write, write.fence === undefined);
    return this.database.transaction(async (transaction) => {
      await check(transaction);
      const [outcome = 'stale'] = await commitBatch(transaction, this.schema, [write]);
      return outcome;
    });
  }

  /** Replaces the memo, for the holder of the resource's lease. */
  async remember(key: Key, memo: JsonDocument, fence: number): Promise<void> {
    versionOf(
      await this.batcher.submit({ ...key, action: 'remember', memo: JSON.stringify(memo), fence }),
      key,
    );
  }

  /** Passes each sealed value through `reseal`, and stores those that change. */
  async reseal(reseal: (sealed: string) => string): Promise<void> {
    const rows = await this.database.query<{ sealed: string }>(
      `select sealed from ${this.schema}.resources where sealed is not null`,
    );
    for (const { sealed } of rows) {
      const fresh = reseal(sealed);
      if (fresh === sealed) continue;
      await this.database.query(`update ${this.schema}.resources set sealed = $2 where sealed = $1`, [
        sealed,
        fresh,
      ]);
    }
  }
}

function versionOf(outcome: string, { kind, name }: Key, uniqueKey = ''): number {
  switch (outcome) {
    case 'stale':
      throw conflict('StaleVersion', `${kind}/${name} was changed meanwhile; read it again and retry`);
    case 'fenced':
      throw leaseLost();
    case 'taken':
      throw new SlipwayError(
        'AlreadyExists',
        `another ${kind} in this installation already has the name "${uniqueKey}"; choose another name`,
        { reason: 'NameTaken' },
      );
    default:
      return Number(outcome);
  }
}
