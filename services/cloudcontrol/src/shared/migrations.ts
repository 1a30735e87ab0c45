import type { Migration } from '@slipway/store';

export const MIGRATIONS: readonly Migration[] = [
  {
    number: 1,
    readableFrom: 1,
    sql: (schema) => `
      create table ${schema}.ledger (
        owner_uid text not null,
        cidr text not null,
        purpose text not null,
        allocated boolean not null,
        kind text not null,
        namespace text not null,
        name text not null,
        scope text not null,
        network text not null,
        primary key (owner_uid, cidr));
      create table ${schema}.network_locks (
        network text primary key,
        holder text not null,
        expires_at timestamptz not null)`,
  },
  {
    number: 2,
    readableFrom: 1,
    sql: (schema) => `create index on ${schema}.ledger (kind, namespace, name)`,
  },
];
