import { type Queryable, readableJson } from './database.js';
import type { JsonDocument, Key } from './records.js';
import { leaseLost, type WriteBatcher } from './write-batcher.js';

/** How many entries of each topic a resource keeps. */
export const KEPT_ENTRIES = 1000;

export type Topic = 'event' | 'revision' | 'receipt';

/** What happened to resources. Entries outlive their resource, until they are pruned. */
export class Journal {
  constructor(
    private readonly database: Queryable,
    private readonly schema: string,
    private readonly batcher: WriteBatcher,
  ) {}

  /** With a fence, it is refused unless that lease is still held. */
  async append(
    topic: Topic,
    { kind, namespace, name }: Key,
    uid: string,
    documents: JsonDocument[],
    fence?: number,
  ): Promise<void> {
    const texts = documents.map((document) => JSON.stringify(document));
    const item = { action: 'append', topic, kind, namespace, name, uid, documents: texts, fence } as const;
    if ((await this.batcher.submit(item, fence === undefined)) === 'fenced') throw leaseLost();
  }

  /** The newest entries, oldest first. With no uid, those of the latest resource of that name. */
  async read(topic: Topic, { kind, namespace, name }: Key, uid?: string): Promise<JsonDocument[]> {
    const rows = await this.database.query<{ document: JsonDocument }>(
      `with named as (
         select id, uid, document from ${this.schema}.journal
         where topic = $1 and kind = $2 and namespace = $3 and name = $4)
       select document from named
       where uid = coalesce($5, (select uid from named order by id desc limit 1))
       order by id desc limit ${KEPT_ENTRIES}`,
      [topic, kind, namespace, name, uid ?? null],
    );
    return rows.map(({ document }) => document).reverse();
  }

  /** One generation of a resource, if it is still kept. */
  async revision(
    { kind, namespace, name }: Key,
    uid: string,
    generation: number,
  ): Promise<JsonDocument | undefined> {
    const [row] = await this.database.query<{ document: JsonDocument }>(
      `select document from ${this.schema}.journal
       where topic = 'revision' and kind = $1 and namespace = $2 and name = $3 and uid = $4
         and ${readableJson('document')} #>> '{metadata,generation}' = $5 order by id desc limit 1`,
      [kind, namespace, name, uid, String(generation)],
    );
    return row?.document;
  }

  /** The last entry of a resource whose name is not known. */
  async latest(
    topic: Topic,
    kind: string,
    namespace: string,
    uid: string,
  ): Promise<JsonDocument | undefined> {
    const [row] = await this.database.query<{ document: JsonDocument }>(
      `select document from ${this.schema}.journal
       where topic = $1 and kind = $2 and namespace = $3 and uid = $4 order by id desc limit 1`,
      [topic, kind, namespace, uid],
    );
    return row?.document;
  }
}
