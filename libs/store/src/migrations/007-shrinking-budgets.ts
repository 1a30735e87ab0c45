import type { Migration } from '../migrate.js';

export const shrinkingBudgets: Migration = {
  number: 7,
  readableFrom: 1,
  // The share of its rate that a bucket was cut to when the cloud last throttled, and when that was.
  sql: (schema) =>
    `alter table ${schema}.budgets add column shrunk_to float8, add column shrunk_at timestamptz`,
};
