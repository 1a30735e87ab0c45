import { conflict, type SlipwayError } from '@slipway/errors';
import type { Queryable } from './database.js';
import { afterGathering } from './pace.js';

const MAX_BATCH = 256;

/** What the SQL function `commit_batch` takes. The first three change a resource's row, and the others are chores. */
export interface BatchItem {
  readonly action: 'put' | 'remove' | 'remember' | 'enqueue' | 'finish' | 'append';
  readonly [parameter: string]: unknown;
}

const isChore = ({ action }: BatchItem): boolean => !['put', 'remove', 'remember'].includes(action);

interface Pending {
  readonly item: BatchItem;
  readonly isUrgent: boolean;
  readonly resolve: (outcome: string) => void;
  readonly reject: (error: unknown) => void;
}

export function leaseLost(): SlipwayError {
  return conflict('LeaseLost', 'this replica no longer holds the work');
}

/** Each item's outcome: a new version, or the word for why it was refused. Chores run after the writes. */
export async function commitBatch(
  on: Queryable,
  schema: string,
  items: readonly BatchItem[],
): Promise<string[]> {
  const writes = items.filter((item) => !isChore(item));
  const [row] = await on.query<{ outcomes: [string[], string[]] }>(
    `select ${schema}.commit_batch($1::text::json, $2::text::json) as outcomes`,
    [writes.length > 0 ? JSON.stringify(writes) : null, JSON.stringify(items.filter(isChore))],
  );
  const [ofWrites = [], ofChores = []] = row?.outcomes ?? [];
  return items.map((item) => (isChore(item) ? ofChores : ofWrites).shift() ?? 'stale');
}

/** Group commit: what arrives together, or while a batch is being committed, shares one statement and its fsync. */
export class WriteBatcher {
  private readonly pending: Pending[] = [];
  private committing = false;
  private scheduled: 'soon' | 'gathering' | undefined;

  constructor(
    private readonly database: Queryable,
    private readonly schema: string,
  ) {}

  /** Resolves with the outcome once the item is durable. An urgent one, which a caller awaits, waits for no others. */
  submit(item: BatchItem, isUrgent = false): Promise<string> {
    return new Promise((resolve, reject) => {
      this.pending.push({ item, isUrgent, resolve, reject });
      this.schedule(isUrgent);
    });
  }

  private schedule(isUrgent: boolean): void {
    if (this.committing || this.scheduled === 'soon' || (this.scheduled && !isUrgent)) return;
    this.scheduled = isUrgent ? 'soon' : 'gathering';
    (isUrgent ? setImmediate : afterGathering)(() => void this.flush());
  }

  private async flush(): Promise<void> {
    if (this.committing || this.pending.length === 0) return;
    [this.committing, this.scheduled] = [true, undefined];
    const batch = this.pending.splice(0, MAX_BATCH);
    try {
      const items = batch.map(({ item }) => item);
      const outcomes = await commitBatch(this.database, this.schema, items);
      outcomes.forEach((outcome, index) => batch[index]?.resolve(outcome));
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
    this.committing = false;
    if (this.pending.length > 0) this.schedule(this.pending.some(({ isUrgent }) => isUrgent));
  }
}
