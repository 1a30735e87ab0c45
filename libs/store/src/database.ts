import { refusal } from '@slipway/errors';

import DataLoader from 'dataloader';

export interface Queryable {
  /** Runs one statement. Values travel as parameters, never in the text. */
  query<Row>(sql: string, parameters?: readonly unknown[]): Promise<Row[]>;
}

export interface Transaction extends Queryable {
  /** Runs several statements that take no parameters. */
  execute(script: string): Promise<void>;
}

/**
 * Gets a notification's payload, or undefined after a gap in which some may have been lost. `isOwn` is true
 * if it is known to come from one of this process's connections.
 */
export type Listener = (payload: string | undefined, isOwn?: boolean) => void;

/** A PostgreSQL server or an embedded PGlite. Losing the server is an `Unavailable` error. */
export interface Database extends Queryable {
  /** No other process can have this database open, and nothing vacuums it unasked. */
  readonly embedded: boolean;
  /** Tells an embedded database's files from a copy of them. */
  readonly fileId?: string;
  /** Resolves with the cause if an embedded database stops for good, as on a full disk. The process must then end. */
  readonly failed?: Promise<Error>;
  /**
   * `work` must use only the handle it is given: PGlite has one connection, and would deadlock.
   * `statementMs` replaces the time that a server has for each statement.
   */
  transaction<T>(work: (transaction: Transaction) => Promise<T>, statementMs?: number): Promise<T>;
  /** Returns a function that stops listening. */
  listen(channel: string, listener: Listener): Promise<() => Promise<void>>;
  close(): Promise<void>;
}

/** The first release with generated columns, which the queue has. */
const OLDEST_RELEASE = 12;

/** `version` is the setting `server_version`. */
export function assertSupported(version: string): void {
  if (Number.parseInt(version) >= OLDEST_RELEASE) return;
  throw refusal(
    'DatabaseTooOld',
    `databaseUrl: the server is PostgreSQL ${version}; use ${OLDEST_RELEASE} or later`,
  );
}

/** Takes a lock of this name until the transaction ends. */
export async function lockForTransaction(transaction: Queryable, name: string): Promise<void> {
  await transaction.query('select pg_advisory_xact_lock(hashtextextended($1, 0))', [name]);
}

/** SQL for a JSON column that operators can look into. They fail on an escaped NUL, which users' text may hold. */
export function readableJson(column: string): string {
  return String.raw`replace(${column}::text, E'\\u0000', E'\\u0020')::json`;
}

/** Lets the calls made in one turn of the event loop share a statement. `run` gives each item's result at its index. */
export function batchedByTurn<Item, Result>(
  run: (items: readonly Item[]) => Promise<Result[]>,
  schedule: (flush: () => void) => void = setImmediate,
): DataLoader<Item, Result> {
  return new DataLoader(run, { cache: false, batchScheduleFn: schedule });
}
