import type { Migration } from '../migrate.js';
import { resourcesAndQueue } from './001-resources-and-queue.js';
import { rateBudgets } from './002-rate-budgets.js';
import { origin } from './003-origin.js';
import { ownerIndex } from './004-owner-index.js';
import { batchedBookkeeping } from './005-batched-bookkeeping.js';
import { pruning } from './006-pruning.js';
import { shrinkingBudgets } from './007-shrinking-budgets.js';

export const STORE_MIGRATIONS: readonly Migration[] = [
  resourcesAndQueue,
  rateBudgets,
  origin,
  ownerIndex,
  batchedBookkeeping,
  pruning,
  shrinkingBudgets,
];

/** The schema in which services pool their rate budgets has the same buckets, and a list of those services. */
export const POOL_MIGRATIONS: readonly Migration[] = [
  { ...rateBudgets, number: 1 },
  { ...shrinkingBudgets, number: 2 },
  {
    number: 3,
    readableFrom: 1,
    sql: (schema) =>
      `create unlogged table ${schema}.members (service text primary key, time timestamptz not null)`,
  },
];
