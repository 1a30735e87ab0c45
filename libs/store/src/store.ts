import type { Logger } from '@slipway/telemetry';
import { Budgets } from './budgets.js';
import { ChangeLog } from './change-log.js';
import { assertSupported, type Database, type Queryable } from './database.js';
import { Journal } from './journal.js';
import { pruneJournal } from './journal-pruning.js';
import { Keyring } from './keyring.js';
import { migrate, type Migration } from './migrate.js';
import { STORE_MIGRATIONS } from './migrations/index.js';
import { RecentChanges } from './recent-changes.js';
import { Resources } from './resources.js';
import { Signals } from './signals.js';
import { WorkQueue } from './work-queue.js';
import { leaseLost, WriteBatcher } from './write-batcher.js';

export type DatabaseLocation = { url: string } | { directory: string };

/** Loads only the driver that the location needs. */
export async function openDatabase(location: DatabaseLocation, log: Logger): Promise<Database> {
  if ('url' in location) return (await import('./postgres.js')).openPostgres(location.url, log);
  return (await import('./pglite.js')).openPglite(location.directory);
}

/** How long a watch can be away and still resume. */
const CHANGE_LOG_MS = 60 * 60 * 1000;

export interface StoreOptions {
  readonly schema: string;
  /** The service's own tables, numbered apart from the store's. */
  readonly migrations?: readonly Migration[];
  readonly encryptionKeys?: readonly string[];
}

/** One service's schema. */
export interface Store {
  readonly database: Database;
  readonly schema: string;
  readonly resources: Resources;
  readonly changes: ChangeLog;
  readonly queue: WorkQueue;
  readonly journal: Journal;
  readonly budgets: Budgets;
  readonly keyring: Keyring;
  /** A transaction on the service's own tables. With a fence, it is refused unless that lease is still held. */
  fenced<T>(fence: number | undefined, work: (transaction: Queryable) => Promise<T>): Promise<T>;
  /** Keeps the database from growing without bound. It does nothing if any replica has pruned within `restMs`. */
  prune(retentionMs: number, restMs?: number): Promise<void>;
  /** Leaves the database open, since other stores may share it. */
  close(): Promise<void>;
}

export async function openStore(database: Database, options: StoreOptions): Promise<Store> {
  const { schema, migrations = [], encryptionKeys = [] } = options;
  // The name goes into SQL text, where no parameter can stand.
  if (!/^[a-z][a-z0-9_]{0,62}$/.test(schema)) throw new TypeError(`not a schema name: ${schema}`);
  const keyring = new Keyring(encryptionKeys);
  for (const row of await database.query<{ server_version: string }>('show server_version'))
    assertSupported(row.server_version);
  await migrate(database, schema, 'store', STORE_MIGRATIONS);
  await migrate(database, schema, 'service', migrations);

  const signals = new Signals();
  const recent = new RecentChanges(signals);
  const batcher = new WriteBatcher(database, schema);
  const resources = new Resources(database, schema, batcher, recent);
  const changes = new ChangeLog(database, schema, signals, recent);
  const queue = new WorkQueue(database, schema, signals, batcher);
  const journal = new Journal(database, schema, batcher);
  const budgets = new Budgets(database, schema);
  if (database.embedded) await queue.releaseAll();
  await resources.reseal(keyring.rotate);
  const close = await database.listen(schema, (topic, isOwn) => {
    // The database may have been replaced by a backup meanwhile.
    if (topic === undefined) recent.clear();
    // This process announces its own changes as it commits them.
    if (!isOwn || !topic?.startsWith('change ')) signals.announce(topic);
  });

  const fenced: Store['fenced'] = (fence, work) =>
    database.transaction(async (transaction) => {
      // This lock keeps the fence from changing, and lets writers queue the key meanwhile.
      const lease = `select from ${schema}.queue where fence = $1 for key share`;
      if (fence !== undefined && (await transaction.query(lease, [fence])).length === 0) throw leaseLost();
      return work(transaction);
    });
  const prune = async (retentionMs: number, restMs = 0): Promise<void> => {
    if (!(await pruneJournal(database, schema, retentionMs, restMs))) return;
    await changes.prune(CHANGE_LOG_MS);
    if (database.embedded) await database.query('vacuum');
  };
  return { database, schema, resources, changes, queue, journal, budgets, keyring, fenced, prune, close };
}
