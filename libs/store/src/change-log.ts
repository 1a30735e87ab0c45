import { SlipwayError } from '@slipway/errors';
import type { Queryable } from './database.js';
import type { RecentChanges } from './recent-changes.js';
import type { Signals } from './signals.js';
import type { LoggedChange } from './records.js';

const PAGE_SIZE = 200;
/** Notifications are only a hint; polling is the backstop. */
const POLL_MS = 3000;

export interface ChangePage {
  readonly changes: readonly LoggedChange[];
  /** Everything up to this version has been delivered. */
  readonly position: number;
  readonly caughtUp: boolean;
}

interface Scope {
  readonly kind: string;
  readonly namespace?: string;
  readonly name?: string;
}

interface Row {
  readonly head: number;
  readonly pruned: number;
  readonly changes: LoggedChange[] | null;
}

export class ChangeLog {
  constructor(
    private readonly database: Queryable,
    private readonly schema: string,
    private readonly signals: Signals,
    private readonly recent: RecentChanges,
  ) {}

  /** Each reader pulls pages at its own pace, so a slow one costs no memory. */
  async *follow(scope: Scope, after: number, signal: AbortSignal): AsyncGenerator<ChangePage> {
    const subscription = this.signals.subscribe(`change ${scope.kind}`);
    signal.addEventListener('abort', subscription.wake);
    try {
      let onlyOwn = false;
      for (let position = after; !signal.aborted;) {
        const page: ChangePage =
          (onlyOwn && this.recentPage(scope, position)) || (await this.storedPage(scope, position));
        position = page.position;
        yield page;
        onlyOwn = page.caughtUp && (await subscription.wait(POLL_MS));
      }
    } finally {
      signal.removeEventListener('abort', subscription.wake);
      subscription.close();
    }
  }

  private recentPage({ kind, namespace, name }: Scope, position: number): ChangePage | undefined {
    const recent = this.recent.after(position);
    if (!recent) return undefined;
    const changes = recent.filter(
      (change) =>
        change.kind === kind &&
        change.namespace === (namespace ?? change.namespace) &&
        change.name === (name ?? change.name),
    );
    return { changes, position: position + recent.length, caughtUp: true };
  }

  private async storedPage({ kind, namespace, name }: Scope, position: number): Promise<ChangePage> {
    const [row] = await this.database.query<Row>(
      `select head, pruned, (select json_agg(page) from (
         select version, type, previous_labels as "previousLabels", document from ${this.schema}.changes
         where version > $1 and kind = $2 and ($3::text is null or namespace = $3)
           and ($4::text is null or name = $4)
         order by version limit ${PAGE_SIZE}) page) as changes
       from ${this.schema}.log_bounds`,
      [position, kind, namespace ?? null, name ?? null],
    );
    if (!row || position < row.pruned || position > row.head) throw outOfRange(position);
    const changes = row.changes ?? [];
    const lastOfFullPage = changes[PAGE_SIZE - 1];
    return { changes, position: lastOfFullPage?.version ?? row.head, caughtUp: !lastOfFullPage };
  }

  async prune(olderThanMs: number): Promise<void> {
    await this.database.query(
      `with gone as (
         delete from ${this.schema}.changes where time < now() - $1 * interval '1 ms' returning version)
       update ${this.schema}.log_bounds set pruned = greatest(pruned, (select max(version) from gone))
       where exists (select from gone)`,
      [olderThanMs],
    );
  }
}

function outOfRange(position: number): SlipwayError {
  return new SlipwayError(
    'OutOfRange',
    `resourceVersion: the change log does not hold version ${position}; watch again without one`,
    { reason: 'VersionExpired' },
  );
}
