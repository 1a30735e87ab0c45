import { systemCodeOf } from '@slipway/errors';
import { Budgets } from './budgets.js';
import type { Database } from './database.js';
import { migrate } from './migrate.js';
import { POOL_MIGRATIONS } from './migrations/index.js';

export const POOL_SCHEMA = 'slipway_budgets';
const INSUFFICIENT_PRIVILEGE = '42501';
/** A service that has not said for this long that it is a member may have moved to another database. */
export const MEMBERSHIP_MS = 5 * 60_000;

/** Token buckets that several services share, in a schema that belongs to none of them. */
export class BudgetPool extends Budgets {
  /** Undefined if this database role may not use the schema. */
  static async open(database: Database): Promise<BudgetPool | undefined> {
    try {
      await migrate(database, POOL_SCHEMA, 'pool', POOL_MIGRATIONS);
      return new BudgetPool(database, POOL_SCHEMA);
    } catch (error) {
      if (systemCodeOf(error) === INSUFFICIENT_PRIVILEGE) return undefined;
      throw error;
    }
  }

  /** Says that the service takes its tokens from here. Repeat it well within `MEMBERSHIP_MS`. */
  async join(service: string): Promise<void> {
    await this.database.query(
      `insert into ${this.schema}.members values ($1, now()) on conflict (service) do update set time = now()`,
      [service],
    );
  }

  async members(): Promise<string[]> {
    const rows = await this.database.query<{ service: string }>(
      `select service from ${this.schema}.members where time > now() - $1 * interval '1 ms'`,
      [MEMBERSHIP_MS],
    );
    return rows.map(({ service }) => service);
  }
}
