import { blocksBetween, mergeBlocks } from '@slipway/cidr';
import type { Queryable } from '@slipway/store';

/** A claim that is not committed yet makes two states current at once. */
const STATES_KEPT = 4;

/** SQL for a row's part in the ledger's checksum. */
export const ROW_CHECKSUM = 'hashtextextended(cidr, 0)';

export interface Occupied {
  /** Tells one state of the ledger from another. */
  readonly checksum: bigint;
  readonly blocks: string[];
}

/** What the ledger holds, with neighbours merged. It is worked out again only if another replica has changed it. */
export class Occupancy {
  private known: Occupied[] = [];

  constructor(private readonly schema: string) {}

  async read(through: Queryable): Promise<Occupied> {
    const checksumSql = `select coalesce(sum(${ROW_CHECKSUM}), 0)::text as checksum from ${this.schema}.ledger`;
    const [now] = await through.query<{ checksum: string }>(checksumSql);
    const known = this.known.find(({ checksum }) => String(checksum) === now?.checksum);
    if (known) return known;
    const [row] = await through.query<{ checksum: string; runs: { first: number; last: number }[] | null }>(
      `with spans as materialized (
         select cidr::inet - '0.0.0.0' as first, broadcast(cidr::inet) - '0.0.0.0' as last
         from ${this.schema}.ledger),
       reached as (
         select first, max(last) over (order by first rows between unbounded preceding and 1 preceding) as before
         from (select first, last from spans union all select 2::bigint << 32, null) ends),
       starts as (
         select first, lead(before) over (order by first) as last from reached
         where before is null or first > before + 1)
       select (${checksumSql}), (select json_agg(starts) from starts where last is not null) as runs`,
    );
    const blocks = (row?.runs ?? []).flatMap(({ first, last }) => blocksBetween(first, last));
    return this.keep({ checksum: BigInt(row?.checksum ?? 0), blocks });
  }

  /** Notes the state that these new rows lead to. If anything else has changed too, it matches no read. */
  add(before: Occupied, rows: readonly { cidr: string; checksum: string }[]): void {
    this.keep({
      checksum: rows.reduce((sum, { checksum }) => sum + BigInt(checksum), before.checksum),
      blocks: mergeBlocks([...before.blocks, ...rows.map(({ cidr }) => cidr)]),
    });
  }

  private keep(state: Occupied): Occupied {
    this.known = [state, ...this.known].slice(0, STATES_KEPT);
    return state;
  }
}
