import { activeTraceparent } from '@slipway/telemetry';
import type { Queryable } from './database.js';
import type { Signals, Subscription } from './signals.js';
import type { Key } from './records.js';
import type { BatchItem, WriteBatcher } from './write-batcher.js';

/** The right to work on one key until the lease runs out. */
export interface Claim extends Key {
  /** Never repeats. Writes that carry it are refused once the key is claimed again. */
  readonly fence: number;
  /** How many passes in a row have failed. */
  readonly failures: number;
  /** The pass is a periodic check that nobody waits for. */
  readonly background: boolean;
  readonly traceparent: string | null;
}

export interface Completion {
  /** When to run again. Undefined leaves the key queued only if it was added meanwhile. */
  readonly afterMs?: number;
  readonly failures: number;
  readonly background: boolean;
}

export interface Backlog {
  readonly kind: string;
  readonly depth: number;
  readonly oldestSeconds: number;
}

/** A durable queue of keys. Duplicates merge, the earliest time wins, and a key has one holder. */
export class WorkQueue {
  constructor(
    private readonly database: Queryable,
    private readonly schema: string,
    private readonly signals: Signals,
    private readonly batcher: WriteBatcher,
  ) {}

  /** Given a transaction, the key is queued only if that commits. */
  async enqueue({ kind, namespace, name }: Key, afterMs = 0, within?: Queryable): Promise<void> {
    const traceparent = activeTraceparent() ?? null;
    const item = { action: 'enqueue', kind, namespace, name, afterMs, traceparent } as const;
    if (!within && (await this.isDoneInBatch(item))) return;
    await (within ?? this.database).query(
      `select ${this.schema}.enqueue($1, $2, $3, now() + $4 * interval '1 ms', $5)`,
      [kind, namespace, name, afterMs, traceparent],
    );
  }

  subscribe(kind: string): Subscription {
    return this.signals.subscribe(`work ${kind}`);
  }

  /**
   * Claims up to `limit` due keys, users' changes before periodic checks, and says how long until the
   * next is due. `running` lists the caller's own fences, which it must not take from itself.
   */
  async claim(
    kind: string,
    { limit, leaseMs, running }: { limit: number; leaseMs: number; running: readonly number[] },
  ): Promise<{ claims: Claim[]; nextInMs: number | null }> {
    const [row] = await this.database.query<{ claims: Claim[] | null; nextInMs: number | null }>(
      `with picked as (
         select kind, namespace, name from ${this.schema}.queue
         where kind = $1 and ready_at <= now() and (fence is null or fence <> all($4::bigint[]))
         order by background, ready_at limit $2 for update skip locked),
       claimed as (
         update ${this.schema}.queue q
         set fence = nextval('${this.schema}.fences'), lease_until = now() + $3 * interval '1 ms', due = null
         from picked p where (q.kind, q.namespace, q.name) = (p.kind, p.namespace, p.name)
         returning q.kind, q.namespace, q.name, q.fence, q.failures, q.background, q.traceparent)
       select (select json_agg(claimed) from claimed) as claims,
              (select ceil(extract(epoch from min(ready_at) - now()) * 1000)::float8
               from ${this.schema}.queue where kind = $1 and ready_at > now()) as "nextInMs"`,
      [kind, limit, leaseMs, running],
    );
    return { claims: row?.claims ?? [], nextInMs: row?.nextInMs ?? null };
  }

  /** Extends leases and returns those extended. A row that a writer has locked waits for the next call. */
  async renew(fences: readonly number[], leaseMs: number): Promise<number[]> {
    const rows = await this.database.query<{ fence: number }>(
      `update ${this.schema}.queue set lease_until = now() + $2 * interval '1 ms'
       where fence in (select fence from ${this.schema}.queue where fence = any($1::bigint[]) for update skip locked)
       returning fence`,
      [fences, leaseMs],
    );
    return rows.map(({ fence }) => fence);
  }

  async finish({ kind, namespace, name, fence }: Claim, completion: Completion): Promise<void> {
    const { afterMs = null, failures, background } = completion;
    const item = { action: 'finish', kind, namespace, name, fence, afterMs, failures, background } as const;
    if (await this.isDoneInBatch(item)) return;
    await this.database.query(`select ${this.schema}.finish($1, $2, $3, $4)`, [
      fence,
      afterMs,
      failures,
      background,
    ]);
  }

  /** A batch does not wait for a key that a transaction has locked. That takes a statement of its own. */
  private async isDoneInBatch(item: BatchItem): Promise<boolean> {
    return (await this.batcher.submit(item)) !== 'locked';
  }

  /** For a database that only this process can open: whoever held a lease is dead. */
  async releaseAll(): Promise<void> {
    await this.database.query(
      `update ${this.schema}.queue set fence = null, lease_until = null, due = now() where fence is not null`,
    );
  }

  /** The keys that are due and unclaimed, by kind. */
  backlog(): Promise<Backlog[]> {
    return this.database.query<Backlog>(
      `select kind, count(*) filter (where ready_at <= now()) as depth,
              greatest(0, extract(epoch from now() - min(ready_at)))::float8 as "oldestSeconds"
       from ${this.schema}.queue group by kind`,
    );
  }
}
