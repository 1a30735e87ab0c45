import type { Migration } from '../migrate.js';

export const pruning: Migration = {
  number: 6,
  readableFrom: 1,
  // One row: when the journal was last pruned, its last id then, and the age limit that was applied.
  sql: (schema) => `
    create table ${schema}.pruning (time timestamptz not null, last_id bigint not null, cutoff timestamptz not null);
    insert into ${schema}.pruning values ('-infinity', 0, '-infinity');
    create index on ${schema}.journal ((topic = 'revision'), time)`,
};
