import { isTransient } from '@slipway/errors';
import type { Database, Transaction } from './database.js';
import type { JsonDocument, Key } from './records.js';

/** Versions after a restore follow the clock, so they lie beyond all that the lost database gave out. */
const VERSIONS_PER_MS = 10;

export interface RestoreOptions {
  /** The operator's word for a restore that leaves no trace. Each new value counts as one. */
  readonly restoreId: string;
  /** Rewrites a document that has come out of a backup. */
  readonly mark: (document: JsonDocument) => JsonDocument;
}

interface Origin {
  /** A dump that is loaded, or a directory that is copied, ends up in another place. */
  readonly place: string | null;
  /** PostgreSQL starts a new one for a point-in-time recovery, and for a failover. */
  readonly timeline: string | null;
  readonly restoreId: string;
}

/** Notices that a schema is a copy from an earlier time, and then puts all of its records in doubt. */
export class RestoreDetector {
  /** The log's head at this process's last check. */
  private lastHead: number | undefined;

  constructor(
    private readonly database: Database,
    private readonly schema: string,
    private readonly options: RestoreOptions,
  ) {}

  /** Call it before the first pass, and every few minutes. Returns how many records it marked. */
  async check(): Promise<number> {
    const { schema } = this;
    const [place, timeline] = await Promise.all([this.readPlace(), this.readTimeline()]);
    return this.database.transaction(async (transaction) => {
      // Writers wait for this lock, and so do other replicas' checks.
      const [seen] = await transaction.query<Origin & { head: number }>(
        `select head, place, timeline, restore_id as "restoreId"
         from ${schema}.log_bounds, ${schema}.origin for update`,
      );
      if (!seen) return 0;
      const starting = this.lastHead === undefined;
      const restoreId = (starting && this.options.restoreId) || seen.restoreId;
      const moved = seen.place !== null && seen.place !== place;
      // A process that has run through a failover can tell by itself whether the log went back.
      const rewound = starting
        ? seen.timeline !== null && timeline !== null && seen.timeline !== timeline
        : seen.head < (this.lastHead ?? 0);
      const restored = moved || rewound || restoreId !== seen.restoreId;
      if (restored || seen.place !== place || seen.timeline !== timeline) {
        const update = `update ${schema}.origin set place = $1, timeline = $2, restore_id = $3`;
        await transaction.query(update, [place, timeline, restoreId]);
      }
      const marked = restored ? await this.markAll(transaction, seen.head) : 0;
      this.lastHead = seen.head;
      return marked;
    });
  }

  /** No watch resumes across a restore, and no version read before it is current after it. */
  private async markAll(transaction: Transaction, head: number): Promise<number> {
    const { schema } = this;
    const rows = await transaction.query<Key & { document: JsonDocument }>(
      `select kind, namespace, name, document from ${schema}.resources`,
    );
    let version = Math.max(head, Date.now() * VERSIONS_PER_MS);
    for (const { kind, namespace, name, document } of rows) {
      await transaction.query(
        `with marked as (
           update ${schema}.resources set document = $4::text::json, version = $5
           where kind = $1 and namespace = $2 and name = $3)
         select ${schema}.enqueue($1, $2, $3, now(), null)`,
        [kind, namespace, name, JSON.stringify(this.options.mark(document)), ++version],
      );
    }
    await transaction.query(`delete from ${schema}.changes`);
    await transaction.query(`update ${schema}.log_bounds set head = $1, pruned = $1`, [version]);
    return rows.length;
  }

  private async readPlace(): Promise<string> {
    const [table] = await this.database.query<{ ids: string }>(
      `select oid || '/' || $1::text::regclass::oid as ids from pg_database where datname = current_database()`,
      [`${this.schema}.resources`],
    );
    const server =
      this.database.fileId ??
      (await this.ask('select system_identifier::text as answer from pg_control_system()'));
    return `${server ?? ''}/${table?.ids ?? ''}`;
  }

  private async readTimeline(): Promise<string | null> {
    if (this.database.embedded) return null;
    return this.ask('select left(pg_walfile_name(pg_current_wal_lsn()), 8) as answer');
  }

  /** Some managed servers refuse these functions. The check then does without. */
  private async ask(sql: string): Promise<string | null> {
    try {
      return (await this.database.query<{ answer: string }>(sql))[0]?.answer ?? null;
    } catch (error) {
      if (isTransient(error)) throw error;
      return null;
    }
  }
}
