import { Socket } from 'node:net';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { startPostgres } from '@slipway/sandbox/programs';
import { eventually, log } from '../../../test/support/harness.js';
import { migrate, openDatabase, openStore } from '../src/index.js';
import { describeStore } from './store-suite.js';

let postgres, database;
beforeAll(async () => {
  postgres = await startPostgres();
  database = await openDatabase({ url: postgres.url }, log);
});
afterAll(async () => {
  await database.close();
  await postgres.stop();
});

describeStore(() => database);

test('an outage is Unavailable, and queries and notifications come back after it', async () => {
  const heard = [];
  await database.listen('outage', (payload) => heard.push(payload ?? 'gap'));
  await postgres.shutDown();
  await expect(database.query('select 1')).rejects.toMatchObject({ kind: 'Unavailable' });
  await postgres.restart();
  await eventually(() => expect(heard).toEqual(['gap']));
  await database.query("select pg_notify('outage', 'back')");
  await eventually(() => expect(heard).toEqual(['gap', 'back']));
});

test('a connection is probed after half a minute of silence, before a NAT or a firewall forgets it', async () => {
  const keepAlive = jest.spyOn(Socket.prototype, 'setKeepAlive');
  const fresh = await openDatabase({ url: postgres.url }, log);
  await fresh.query('select 1').finally(() => fresh.close());
  expect(keepAlive.mock.calls).toContainEqual([true, 30_000]);
  keepAlive.mockRestore();
});

test('a migration, and the wait for one on another replica, may outlast the limit on a query', async () => {
  const hasty = await openDatabase({ url: `${postgres.url}?query_timeout=400` }, log);
  const migrations = [{ number: 1, readableFrom: 0, sql: () => 'select pg_sleep(0.8)' }];
  await Promise.all([1, 2].map(() => migrate(hasty, 'slow', 'service', migrations)));
  expect(await database.query('select number from slow.migrations')).toEqual([{ number: 1 }]);
  await expect(hasty.query('select pg_sleep(0.8)')).rejects.toMatchObject({ kind: 'Unavailable' });
  await hasty.close();
});

test('a key that a transaction has queued holds up its own pass, and no write', async () => {
  const store = await openStore(database, { schema: 'locked_keys' });
  const keyOf = (name) => ({ kind: 'Thing', namespace: '', name });
  const claim = async () =>
    (await store.queue.claim('Thing', { limit: 2, leaseMs: 60_000, running: [] })).claims;
  await store.queue.enqueue(keyOf('a'));
  const [claimed] = await claim();
  let finishing;
  await database.transaction(async (transaction) => {
    await store.queue.enqueue(keyOf('a'), 0, transaction);
    finishing = store.queue.finish(claimed, { failures: 0, background: false });
    const write = { action: 'put', key: keyOf('b'), expected: 0, document: {}, labels: {}, enqueue: false };
    expect(await store.resources.write(write)).toBe(1);
  });
  await finishing;
  expect(await claim()).toMatchObject([{ name: 'a' }]);
});
