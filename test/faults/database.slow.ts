import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { startPgBouncer } from '@slipway/sandbox/programs';
import { Budgets, ChangeLog } from '@slipway/store';
import { CloudBudget } from '../../libs/service/src/cloud-budget/cloud-budget.js';
import { eventually, nameOf, untilReady } from '../support/harness.js';
import { withSpec } from '../support/installation.js';
import { LONG, PATIENCE_MS, report } from './form.js';
import { apply, converge, nodesOf, remove } from './lifecycle.js';
import { environmentOf, Replica } from './replica.js';
import { followChanges, loggedVersions } from './watcher.js';
import { startWorld } from './world.js';

jest.setTimeout(PATIENCE_MS);

const SCHEMA = 'slipway_orchestrator';
let world, working, idle, pair;

beforeAll(async () => {
  world = await startWorld(['gcp']);
  [working, idle] = [await world.installation(), await world.installation({ SLIPWAY_WORKERS: '0' })];
  const orchestrator = () =>
    idle.start(
      new Replica(idle.env, ['serve', 'orchestrator', '--grpc-port', '0', '--http-port', '0', ...peers]),
    );
  // They run no passes, but still watch their peers.
  working.only = await working.replica();
  const peers = Object.entries(working.only.endpoints).flatMap(([name, { grpc }]) =>
    name === 'orchestrator' ? [] : [`--peers-${name}`, grpc],
  );
  pair = await Promise.all([orchestrator(), orchestrator()]);
});
afterAll(() => world?.stop());

test('two writers at once lose no update, and the last accepted spec is the stored one', async () => {
  const document = world.account('gcp').document('shared');
  const { name } = document.metadata;
  const rounds = LONG ? 100 : 8;
  const stale = await pair[0].api().apply(environmentOf(withSpec(document, { tags: { count: '0' } })));
  const increment = (api) =>
    eventually(async () => {
      const resource = await api.get(nameOf(name));
      resource.spec.tags.count = String(Number(resource.spec.tags.count) + 1);
      await api.apply(resource);
    });
  await Promise.all(
    pair.map(async (replica) => {
      for (let n = 0; n < rounds; n++) await increment(replica.api());
    }),
  );
  expect((await pair[1].api().get(nameOf(name))).spec.tags.count).toBe(String(2 * rounds));
  await expect(pair[1].api().apply(stale)).rejects.toMatchObject({ kind: 'Conflict' });

  const accepted = await Promise.all(
    Array.from({ length: 6 }, (_, n) =>
      pair[n % 2].api().apply(environmentOf(withSpec(document, { tags: { writer: `w${n}` } }))),
    ),
  );
  const generations = accepted.map(({ metadata }) => metadata.generation);
  expect(new Set(generations).size).toBe(6);
  const last = accepted[generations.indexOf(Math.max(...generations))];
  expect((await pair[0].api().get(nameOf(name))).spec.tags).toEqual(last.spec.tags);
});

test('the service keeps no backlog for a watcher that does not read', async () => {
  const [server, writer] = pair;
  const document = world.account('gcp').document('large');
  const edit = (n) =>
    withSpec(document, {
      addons: { custom: [{ name: 'a', namespace: 'a', values: { n, text: 'x'.repeat(30_000) } }] },
    });
  const residentMiB = () =>
    Math.round(Number(execFileSync('ps', ['-o', 'rss=', '-p', String(server.program.pid)])) / 1024);
  const { resourceVersion } = (await apply(writer.api(), edit(0))).metadata;
  const stream = server.api().watch({ namespace: '*', resourceVersion }, new AbortController().signal);
  await stream.next();
  const [writes, before] = [LONG ? 10_000 : 100, residentMiB()];
  for (let n = 1; n <= writes; n++) await apply(writer.api(), edit(n));
  report('stalled watcher', {
    writes,
    unreadMiB: Math.round((writes * 30_000) / 2 ** 20),
    residentMiB: [before, residentMiB()],
  });

  // A service that had queued the changes in memory could still deliver them all after this.
  const logged = (await loggedVersions(idle.database)).filter((version) => version > Number(resourceVersion));
  await new ChangeLog(idle.database, SCHEMA).prune(-1000);
  const seen = [];
  const reading = async () => {
    for await (const event of stream) if (seen.push(Number(event.resourceVersion)) === writes) return;
  };
  await expect(reading()).rejects.toMatchObject({ kind: 'OutOfRange', reason: 'VersionExpired' });
  expect(seen).toEqual(logged.slice(0, seen.length));
  await Promise.all(pair.map((replica) => replica.stop()));
});

test('three replicas together stay within one rate budget', async () => {
  const [rate, burst] = [100, 500];
  const call = { service: 'ec2', action: 'DescribeVpcs', write: false, account: '1', region: 'eu-west-1' };
  const replicas = [0, 1, 2].map(
    () => new CloudBudget(() => new Budgets(idle.database, SCHEMA), { cloudRates: { ec2: rate } }),
  );
  const startedAt = Date.now();
  const sentAt = await Promise.all(
    Array.from({ length: LONG ? 1500 : 600 }, (_, n) =>
      replicas[n % 3].aws(call, async () => Date.now() + 1),
    ),
  );
  const seconds = sentAt.toSorted().map((time) => (time - startedAt) / 1000);
  report('rate budget', { rate, burst, calls: seconds.length, seconds: seconds.at(-1) });
  expect(seconds.filter((elapsed, earlier) => earlier >= burst + rate * elapsed)).toEqual([]);
});

test('a database outage is UNAVAILABLE, after which work and watches go on', async () => {
  const { only: replica, database } = working;
  const [api, account] = [replica.api(), world.account('gcp')];
  const document = account.document('outage', { nodePools: [account.pool('a')] });
  const watcher = followChanges(api);
  const outage = new Promise((resolve) =>
    world.sandbox.intercept({ account: account.id, action: 'networks.insert', count: 1 }, async () => {
      await world.postgres.shutDown();
      resolve(undefined);
    }),
  );
  await apply(api, document);
  await outage;
  const unavailable = { kind: 'Unavailable', reason: 'DatabaseUnavailable' };
  await expect(api.get(nameOf(document.metadata.name))).rejects.toMatchObject(unavailable);
  await expect(api.apply(environmentOf(account.document('refused')))).rejects.toMatchObject(unavailable);
  expect((await fetch(`${replica.endpoints.orchestrator.http}/readyz`)).status).toBe(503);

  await world.postgres.restart();
  const backAt = Date.now();
  await eventually(() => api.list({}));
  const answeringMs = Date.now() - backAt;
  await untilReady(api, document.metadata.name);
  report('database restart', { answeringMs, readyMs: Date.now() - backAt });
  expect((await api.list({})).items).toHaveLength(1);
  await remove(api, document);
  expect(await account.inventory()).toEqual([]);
  await watcher.expectComplete(database);
  expect(replica.errors).toEqual([]);
});

test('a watch resumes across a crash, and the new process prunes what is old', async () => {
  const { only: replica, database } = working;
  const api = replica.api();
  const document = world.account('gcp').document('live');
  const watcher = followChanges(api);
  await apply(api, withSpec(document, { paused: true }));
  await eventually(() => expect(watcher.events).not.toEqual([]));
  await replica.crash();
  await replica.start();
  await apply(api, withSpec(document, { paused: true, tags: { a: 'b' } }));
  await watcher.expectComplete(database);
  expect(watcher.breaks()).toBeGreaterThan(0);

  await replica.crash();
  for (const table of ['changes', 'journal', 'pruning'])
    await database.query(`update ${SCHEMA}.${table} set time = time - interval '91 days'`);
  await database.query(`update ${SCHEMA}.pruning set cutoff = cutoff - interval '91 days'`);
  const old = async () => {
    const rows = await database.query(
      `select topic || ' of ' || name as what from ${SCHEMA}.journal where time < now() - interval '90 days'
       union select 'change' from ${SCHEMA}.changes where time < now() - interval '90 days'`,
    );
    return rows.map(({ what }) => what.replace(/-\d+$/, ''));
  };
  expect(await old()).toEqual(expect.arrayContaining(['change', 'event of outage', 'revision of outage']));
  await replica.start();
  await eventually(async () => expect(await old()).toEqual(['revision of live']));
});

test('an Environment is made and deleted through PgBouncer in transaction mode', async () => {
  const installation = await world.installation();
  const pooler = await startPgBouncer(installation.config.databaseUrl, 'transaction');
  try {
    const replica = await installation.replica({ SLIPWAY_DATABASE_URL: pooler.url });
    const account = world.account('gcp');
    const document = account.document('pooled', { nodePools: [account.pool('a')] });
    await converge(replica.api(), document);
    expect(await nodesOf(world.sandbox, document)).toContain('a 1.32');
    await remove(replica.api(), document);
    expect(await account.inventory()).toEqual([]);
    await replica.crash();
  } finally {
    await pooler.stop();
  }
});
