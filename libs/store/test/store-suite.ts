import { describe, expect, test } from '@jest/globals';
import { matchesSelector, parseSelector } from '@slipway/api';
import { Keyring, openStore, OWNER_LABEL, Resources, Signals } from '../src/index.js';
import { RecentChanges } from '../src/recent-changes.js';
import { WriteBatcher } from '../src/write-batcher.js';
import { eventually } from '../../../test/support/harness.js';

let schemas = 0;
const keyOf = (name, namespace = 'default') => ({ kind: 'Thing', namespace, name });
const put = (store, name, expected, more = {}) =>
  store.resources.write({
    action: 'put',
    key: keyOf(name),
    expected,
    document: { name },
    labels: {},
    enqueue: false,
    ...more,
  });
const claim = async (store, more = {}) =>
  (await store.queue.claim('Thing', { limit: 10, leaseMs: 60_000, running: [], ...more })).claims;
const done = { failures: 0, background: false };

/** What the store must do on any database. */
export function describeStore(database) {
  const fresh = (options = {}) => openStore(database(), { schema: `suite_${++schemas}`, ...options });

  describe('resources', () => {
    test('a write needs the stored version', async () => {
      const store = await fresh();
      const first = await put(store, 'a', 0);
      await expect(put(store, 'a', 0)).rejects.toMatchObject({ kind: 'Conflict' });
      const second = await put(store, 'a', first, { document: { n: 2 } });
      await expect(put(store, 'a', first)).rejects.toMatchObject({ reason: 'StaleVersion' });
      expect(await store.resources.get(keyOf('a'))).toEqual({
        version: second,
        document: { n: 2 },
        memo: {},
        sealed: null,
      });
      await put(store, 'a', second, { action: 'remove' });
      expect(await store.resources.get(keyOf('a'))).toBeUndefined();
    });

    test('of many writers at once, exactly one wins', async () => {
      const store = await fresh();
      const results = await Promise.allSettled(Array.from({ length: 30 }, () => put(store, 'a', 0)));
      expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
    });

    test("a key or an owner's child is found without reading its neighbours, though the plans were made for empty tables", async () => {
      const { schema } = await fresh();
      const count = 200;
      const tables = await database().transaction(async (transaction) => {
        const [batcher, recent] = [new WriteBatcher(transaction, schema), new RecentChanges(new Signals())];
        const store = { resources: new Resources(transaction, schema, batcher, recent) };
        for (let n = 0; n < count; n++) {
          const more = { enqueue: true, uniqueKey: `u${n}`, labels: { [OWNER_LABEL]: `o${n}` } };
          await put(store, `t${n}`, await put(store, `t${n}`, 0, more), more);
          await store.resources.get(keyOf(`t${n}`));
          const owned = {
            kind: 'Thing',
            namespace: 'default',
            selector: parseSelector(`${OWNER_LABEL}=o${n}`),
          };
          expect((await store.resources.list(owned)).items).toMatchObject([{ document: { name: `t${n}` } }]);
        }
        return transaction.query(
          `select relname, (seq_tup_read + idx_tup_fetch)::int as read from pg_stat_xact_user_tables
           where schemaname = $1 and relname in ('resources', 'queue')`,
          [schema],
        );
      });
      expect(tables).toHaveLength(2);
      expect(tables.filter(({ read }) => read > 10 * count)).toEqual([]);
    });

    test('text stays text', async () => {
      const store = await fresh();
      const document = { text: `'); drop table resources; -- \u0000 \ud800 $$ \\ "` };
      await put(store, 'a', 0, { document, revision: { uid: 'u', document } });
      await store.journal.append('event', keyOf('a'), 'u', [document]);
      expect((await store.resources.list({ kind: 'Thing' })).items[0].document).toEqual(document);
      expect(await store.journal.read('event', keyOf('a'))).toEqual([document]);
      expect(await store.journal.read('revision', keyOf('a'))).toEqual([document]);
    });

    test('a unique key holds across namespaces', async () => {
      const store = await fresh();
      await put(store, 'a', 0, { uniqueKey: 'x' });
      await expect(put(store, 'a', 0, { key: keyOf('a', 'other'), uniqueKey: 'x' })).rejects.toMatchObject({
        kind: 'AlreadyExists',
      });
    });

    test('selectors mean the same in SQL as in memory', async () => {
      const store = await fresh();
      const labels = { a: { tier: 'web' }, b: { tier: 'db', old: '' }, c: {} };
      for (const name of Object.keys(labels)) await put(store, name, 0, { labels: labels[name] });
      const expected = {
        '': 'abc',
        'tier=web': 'a',
        'tier!=web': 'bc',
        'tier in (web, db),!old': 'a',
        'tier notin (db)': 'ac',
        old: 'b',
        'old=': 'b',
      };
      for (const [text, names] of Object.entries(expected)) {
        const selector = parseSelector(text);
        const { items } = await store.resources.list({ kind: 'Thing', selector });
        expect([text, items.map(({ document }) => document.name).join('')]).toEqual([text, names]);
        expect(
          Object.keys(labels)
            .filter((name) => matchesSelector(selector, labels[name]))
            .join(''),
        ).toBe(names);
      }
    });
  });

  describe('change log', () => {
    test('a reader misses nothing while two replicas write at once', async () => {
      const store = await fresh();
      const replica = await openStore(database(), { schema: store.schema });
      const writes = Promise.all(
        Array.from({ length: 8 }, async (_, writer) => {
          const versions = [0];
          for (let n = 0; n < 40; n++)
            versions.push(await put(writer % 2 ? store : replica, `w${writer}`, versions.at(-1)));
          return versions.slice(1);
        }),
      );
      const seen = [];
      for await (const { changes } of store.changes.follow(
        { kind: 'Thing' },
        0,
        new AbortController().signal,
      )) {
        if (seen.push(...changes.map(({ version }) => version)) >= 320) break;
      }
      expect(seen).toEqual((await writes).flat().sort((a, b) => a - b));
    });

    test('a reader that is told of its own writes in memory sees what the log holds', async () => {
      const store = await fresh();
      const follow = () =>
        store.changes.follow({ kind: 'Thing', name: 'a' }, 0, new AbortController().signal);
      const shown = ({ version, type, previousLabels, document }) => ({
        version,
        type,
        previousLabels,
        document,
      });
      const [live, seen] = [follow(), []];
      await live.next();
      const writes = [
        { labels: { x: '1' } },
        { previousLabels: { x: '1' } },
        {},
        { action: 'remove', previousLabels: {} },
      ];
      for (const [index, more] of writes.entries()) {
        await put(store, `other-${index}`, 0);
        await put(store, 'a', seen.at(-1)?.version ?? 0, more);
        while (seen.length === index) seen.push(...(await live.next()).value.changes.map(shown));
      }
      expect(seen.map(({ type }) => type)).toEqual(['ADDED', 'MODIFIED', 'MODIFIED', 'DELETED']);
      expect(seen).toEqual((await follow().next()).value.changes);
    });

    test('a position that was pruned, or never reached, is out of range', async () => {
      const store = await fresh();
      const head = await put(store, 'a', await put(store, 'a', 0));
      await store.changes.prune(-1000);
      const first = (after) =>
        store.changes.follow({ kind: 'Thing' }, after, new AbortController().signal).next();
      await expect(first(head - 1)).rejects.toMatchObject({ kind: 'OutOfRange' });
      await expect(first(head + 1)).rejects.toMatchObject({ kind: 'OutOfRange' });
      expect((await first(head)).value).toEqual({ changes: [], position: head, caughtUp: true });
    });
  });

  describe('work queue', () => {
    test('duplicates merge, and a key has one holder', async () => {
      const store = await fresh();
      for (let n = 0; n < 40; n++) await store.queue.enqueue(keyOf(`k${n % 20}`));
      const claims = (await Promise.all(Array.from({ length: 6 }, () => claim(store, { limit: 5 })))).flat();
      claims.push(...(await claim(store, { limit: 20 })));
      expect(new Set(claims.map(({ name }) => name)).size).toBe(20);
      expect(claims).toHaveLength(20);
    });

    test('a key added while it runs is run once more', async () => {
      const store = await fresh();
      await put(store, 'a', 0, { enqueue: true });
      const [first] = await claim(store);
      await store.queue.enqueue(keyOf('a'));
      await store.queue.enqueue(keyOf('a'));
      expect(await claim(store)).toEqual([]);
      await store.queue.finish(first, { ...done, afterMs: 600_000, background: true });
      const [second] = await claim(store);
      expect(second).toMatchObject({ name: 'a', background: false });
      await store.queue.finish(second, done);
      expect(await store.queue.backlog()).toEqual([]);
    });

    test('the earliest of several times wins', async () => {
      const store = await fresh();
      for (const ms of [900_000, 300_000, 600_000]) await store.queue.enqueue(keyOf('a'), ms);
      const { claims, nextInMs } = await store.queue.claim('Thing', { limit: 1, leaseMs: 1, running: [] });
      expect(claims).toEqual([]);
      expect(nextInMs).toBeLessThanOrEqual(300_000);
    });

    test("users' changes go before periodic checks", async () => {
      const store = await fresh();
      await store.queue.enqueue(keyOf('sweep'));
      await store.queue.finish((await claim(store))[0], { failures: 0, afterMs: -5000, background: true });
      await store.queue.enqueue(keyOf('user'));
      expect(await claim(store, { limit: 1 })).toMatchObject([{ name: 'user' }]);
    });

    test('a holder whose lease was taken over cannot write', async () => {
      const store = await fresh();
      const version = await put(store, 'a', 0, { enqueue: true });
      const [stale] = await claim(store, { leaseMs: -1000 });
      expect(await claim(store, { running: [stale.fence] })).toEqual([]);
      const [successor] = await claim(store);
      await expect(put(store, 'a', version, { fence: stale.fence })).rejects.toMatchObject({
        reason: 'LeaseLost',
      });
      await expect(store.resources.remember(keyOf('a'), { by: 'stale' }, stale.fence)).rejects.toMatchObject({
        reason: 'LeaseLost',
      });
      const append = ({ fence }) => store.journal.append('event', keyOf('a'), 'u', [{ fence }], fence);
      const write = ({ fence }) => store.fenced(fence, async () => fence);
      const refused = { reason: { reason: 'LeaseLost' } };
      expect(
        await Promise.allSettled([stale, successor].flatMap((each) => [append(each), write(each)])),
      ).toMatchObject([refused, refused, { status: 'fulfilled' }, { value: successor.fence }]);
      expect(await store.journal.read('event', keyOf('a'))).toEqual([{ fence: successor.fence }]);
      await store.queue.finish(stale, done);
      expect(await store.queue.renew([stale.fence, successor.fence], 1000)).toEqual([successor.fence]);
      await store.resources.remember(keyOf('a'), { by: 'successor' }, successor.fence);
      expect(await store.resources.get(keyOf('a'))).toMatchObject({ version, memo: { by: 'successor' } });
    });

    test('a subscriber is woken by new work', async () => {
      const store = await fresh();
      let woken = false;
      const subscription = store.queue.subscribe('Thing');
      void subscription.wait(3_600_000).then(() => (woken = true));
      await store.queue.enqueue(keyOf('a'));
      await eventually(() => expect(woken).toBe(true)).finally(subscription.wake);
    });
  });

  test('the journal keeps the revisions of live resources, and nothing else that is old', async () => {
    const store = await fresh();
    const namesake = await put(store, 'live', 0, { revision: { uid: '0', document: { n: 0 } } });
    await put(store, 'live', namesake, { action: 'remove' });
    await put(store, 'live', 0, { revision: { uid: '1', document: { n: 1 } } });
    await put(store, 'gone', await put(store, 'gone', 0, { revision: { uid: '2', document: { n: 2 } } }), {
      action: 'remove',
    });
    await store.journal.append('event', keyOf('live'), '1', [{ n: 3 }]);
    await store.prune(-1000);
    expect(await store.journal.read('revision', keyOf('live'))).toEqual([{ n: 1 }]);
    expect(await store.journal.read('revision', keyOf('live'), '0')).toEqual([]);
    expect(await store.journal.read('revision', keyOf('gone'))).toEqual([]);
    expect(await store.journal.read('event', keyOf('live'))).toEqual([]);
  });

  test('pruning keeps the newest 1,000 entries, and takes up only what has changed since the last time', async () => {
    const store = await fresh();
    const day = 86_400_000;
    const numbers = (from, count) => Array.from({ length: count }, (_, n) => ({ n: from + n }));
    const journal = `${store.schema}.journal`;
    const stored = async (name) =>
      (await database().query(`select document from ${journal} where name = $1 order by id`, [name])).map(
        ({ document }) => document,
      );
    await store.journal.append('event', keyOf('loud'), 'u', numbers(0, 1005));
    await store.journal.append('event', keyOf('quiet'), 'v', numbers(0, 3));
    await store.prune(day);
    expect([await stored('loud'), await stored('quiet')]).toEqual([numbers(5, 1000), numbers(0, 3)]);

    await store.journal.append('event', keyOf('loud'), 'u', numbers(1005, 2));
    const replica = await openStore(database(), { schema: store.schema });
    await replica.prune(day, day);
    expect(await stored('loud')).toHaveLength(1002);
    await replica.prune(day);
    expect(await stored('loud')).toEqual(numbers(7, 1000));
  });

  test('revisions that were spared for a live resource go once it has gone, or has a successor', async () => {
    const store = await fresh();
    const revision = (uid) => ({ revision: { uid, document: { uid } } });
    const versions = {};
    for (const name of ['stays', 'goes', 'renewed'])
      versions[name] = await put(store, name, 0, revision(name));
    await store.prune(-1000);
    await put(store, 'goes', versions.goes, { action: 'remove' });
    await put(store, 'renewed', versions.renewed, revision('successor'));
    await store.prune(-1000);
    const left = await database().query(`select uid from ${store.schema}.journal order by uid`);
    expect(left).toEqual([{ uid: 'stays' }, { uid: 'successor' }]);
  });

  test('starting with a new first key rewrites what the old one sealed', async () => {
    const [oldKey, newKey] = [Keyring.generateKey(), Keyring.generateKey()];
    const store = await fresh({ encryptionKeys: [oldKey] });
    await put(store, 'a', 0, { sealed: store.keyring.seal('hunter2') });
    await openStore(database(), { schema: store.schema, encryptionKeys: [newKey, oldKey] });
    const { sealed } = await store.resources.get(keyOf('a'));
    expect(new Keyring([newKey]).open(sealed)).toBe('hunter2');
    expect(() => new Keyring([oldKey]).open(sealed)).toThrow('put that key back');
  });

  describe('migrations', () => {
    const step = (number, readableFrom) => ({
      number,
      readableFrom,
      sql: (schema) => `create table ${schema}.t${number} ()`,
    });

    test('replicas that start together run each step once', async () => {
      const options = { schema: `suite_${++schemas}`, migrations: [step(1, 1), step(2, 1)] };
      await Promise.all([1, 2, 3].map(() => openStore(database(), options)));
      const rows = await database().query(
        `select number from ${options.schema}.migrations where set_name = 'service' order by 1`,
      );
      expect(rows).toEqual([{ number: 1 }, { number: 2 }]);
    });

    test('an older release runs on a schema that grew, and not on one that shrank', async () => {
      const { schema } = await fresh({ migrations: [step(1, 1), step(2, 1)] });
      const older = () => openStore(database(), { schema, migrations: [step(1, 1)] });
      await older();
      await openStore(database(), { schema, migrations: [step(1, 1), step(2, 1), step(3, 2)] });
      await expect(older()).rejects.toMatchObject({ reason: 'SchemaTooNew' });
    });

    test('a step that fails leaves nothing', async () => {
      const { schema } = await fresh();
      const broken = { number: 2, readableFrom: 1, sql: () => 'select 1 / 0' };
      await expect(openStore(database(), { schema, migrations: [step(1, 1), broken] })).rejects.toThrow(
        'division by zero',
      );
      expect(await database().query('select to_regclass($1)::text as found', [`${schema}.t1`])).toEqual([
        { found: null },
      ]);
    });
  });
}
