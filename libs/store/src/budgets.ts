import type { Queryable } from './database.js';

export interface TokenRequest {
  readonly perSecond: number;
  readonly burst: number;
  readonly wanted: number;
  /** How many tokens must stay in the bucket. */
  readonly reserve: number;
}

/** Each time the cloud throttles, a bucket keeps this share of its rate, and never less than the least. */
const SHRINK = { by: 0.7, least: 0.05 };
/** From nothing to the whole rate. */
const RECOVERY_SECONDS = 120;
/** SQL for the share of its rate that a bucket has now. */
const SCALE = `least(1, shrunk_to + extract(epoch from clock_timestamp() - shrunk_at)::float8 / ${RECOVERY_SECONDS})`;

/** Token buckets that all replicas share. One starts full. */
export class Budgets {
  constructor(
    protected readonly database: Queryable,
    protected readonly schema: string,
  ) {}

  /** Never waits. Returns how many tokens were granted, which may be none. */
  async take(key: string, { perSecond, burst, wanted, reserve }: TokenRequest): Promise<number> {
    const [row] = await this.database.query<{ granted: number }>(
      `select ${this.schema}.take_tokens($1, $2 * scale, greatest(2, $3 * scale), $4, $5 * scale) as granted
       from (select coalesce((select ${SCALE} from ${this.schema}.budgets where key = $1), 1) as scale) bucket`,
      [key, perSecond, burst, wanted, reserve],
    );
    return row?.granted ?? 0;
  }

  /** Empties a bucket and slows it for a while. The refusals of one second count once. */
  async shrink(key: string): Promise<void> {
    await this.database.query(
      `update ${this.schema}.budgets
       set tokens = 0, time = clock_timestamp(), shrunk_at = clock_timestamp(),
           shrunk_to = greatest(${SHRINK.least}, ${SCALE} * ${SHRINK.by})
       where key = $1 and (shrunk_at is null or shrunk_at < clock_timestamp() - interval '1 second')`,
      [key],
    );
  }
}
