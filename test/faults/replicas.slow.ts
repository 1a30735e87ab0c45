import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { networkKind } from '@slipway/model';
import { Resources } from '@slipway/store';
import { WriteBatcher } from '../../libs/store/src/write-batcher.js';
import { eventually, nameOf, untilReady } from '../support/harness.js';
import { withSpec } from '../support/installation.js';
import { dice, LONG, PATIENCE_MS, report, SEED } from './form.js';
import { apply, converge, remove } from './lifecycle.js';
import { apiThrough, despiteOutages, environmentOf, Replica, threeOfEach } from './replica.js';
import { followChanges } from './watcher.js';
import { SCHEMAS, startWorld } from './world.js';

jest.setTimeout(PATIENCE_MS);

const PAST_THE_LEASE_MS = 11_000;
let world;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world?.stop());

test.concurrent(
  'a holder that is frozen past its lease cannot write, and its late duplicate is removed',
  async () => {
    const { database, replica } = await world.installation();
    const account = world.account('aws');
    const document = account.document('frozen');
    const { name } = document.metadata;
    const vpcs = async () =>
      (await account.inventory()).filter(({ type }) => type === 'ec2:vpc').map(({ id }) => id);
    const holder = await replica();
    let land;
    // CreateVpc takes no client token, so nothing in the cloud stops the frozen holder's call.
    const frozen = new Promise((resolve) =>
      world.sandbox.intercept({ account: account.id, action: 'CreateVpc', count: 1 }, () => {
        holder.freeze();
        resolve(undefined);
        return new Promise((release) => (land = release));
      }),
    );
    await apply(holder.api(), document);
    await frozen;
    const [{ fence }] = await database.query(
      `select fence from slipway_cloudcontrol.queue where kind = 'Network'`,
    );
    const successor = await replica();
    await untilReady(successor.api(), name);
    const [before, kept] = [await account.shape(), await vpcs()];
    const schema = 'slipway_cloudcontrol';
    const stale = new Resources(database, schema, new WriteBatcher(database, schema)).remember(
      { kind: 'Network', ...nameOf(name) },
      {},
      fence,
    );
    await expect(stale).rejects.toMatchObject({ reason: 'LeaseLost' });

    land();
    await eventually(async () => expect(await vpcs()).toHaveLength(2));
    holder.thaw();
    await successor.api(networkKind).reconcile(nameOf(name));
    await eventually(async () => expect(await account.shape()).toEqual(before));
    expect(await vpcs()).toEqual(kept);
    await remove(successor.api(), document);
    expect(await account.inventory()).toEqual([]);
  },
);

/** How long the leases of a process that has just stopped stay with it. Undefined if it held none. */
async function takeoverMs(database) {
  const stoppedAt = Date.now();
  const held = SCHEMAS.map(
    (schema) => `select fence || '/' || lease_until as lease from ${schema}.queue where fence is not null`,
  );
  const leases = async () => (await database.query(held.join(' union all '))).map(({ lease }) => lease);
  const before = await leases();
  while ((await leases()).some((lease) => before.includes(lease))) await sleep(100);
  const elapsed = Date.now() - stoppedAt;
  // A live holder renews or ends its lease well within this.
  return elapsed > 5000 ? elapsed : undefined;
}

test.concurrent('three replicas under random SIGKILL and SIGSTOP lose no acknowledged write', async () => {
  const { database, env, start } = await world.installation();
  // In the short form each of three processes holds a replica of all five services.
  const replicas = LONG ? await threeOfEach(env) : [0, 1, 2].map(() => new Replica(env));
  await Promise.all(replicas.map(start));
  const [faults, routes] = [dice('replicas'), dice('routes')];
  const api = apiThrough(() =>
    routes.pick(replicas.filter(({ down, endpoints }) => !down && endpoints.orchestrator)),
  );
  const watcher = followChanges(api);
  const accounts = (LONG ? ['aws', 'aws', 'gcp', 'gcp'] : ['gcp']).map(world.account);
  const documents = accounts.map((account) => account.document('busy', { nodePools: [account.pool('a')] }));
  const edit = (n, round) => withSpec(documents[n], { tags: { round: String(round) } });
  // Slow answers keep leases in hand when a signal comes.
  const delays = accounts.map(({ id }) =>
    world.sandbox.addFault({ account: id, effect: 'delay', delayMs: 400, probability: 0.5, seed: SEED }),
  );

  const acknowledged = [];
  let raging = true;
  const writing = Promise.all(
    documents.map(async (_, n) => {
      for (let round = 1; raging; round++, await sleep(1000))
        acknowledged.push(await apply(api, edit(n, round)));
    }),
  );
  writing.catch(() => undefined);
  const takeovers = [];
  const rounds = LONG ? 8 : 1;
  try {
    for (let round = 0; round < rounds; round++) {
      await sleep(1000 + faults.below(1000));
      // At most two replicas of a service are down at once.
      const victims = new Set([faults.pick(replicas)]);
      while (victims.size < 2) victims.add(faults.pick(replicas));
      const [killed, frozen] = victims;
      frozen.freeze();
      const crashed = killed.crash();
      const [takeover] = await Promise.all([
        takeoverMs(database),
        crashed.then(() => killed.start()),
        sleep(PAST_THE_LEASE_MS),
      ]).finally(() => frozen.thaw());
      if (takeover) takeovers.push(takeover);
    }
  } finally {
    raging = false;
  }
  await writing;
  for (const delay of delays) delay.remove();
  report('replicas', {
    processes: replicas.length,
    kills: rounds,
    freezes: rounds,
    acknowledged: acknowledged.length,
    takeovers,
  });

  await Promise.all(
    accounts.map(async (account, n) => {
      const last = edit(n, 'last');
      await converge(api, last);
      await eventually(async () =>
        expect((await despiteOutages(() => api.plan(environmentOf(last)))).changes).toEqual([]),
      );
      const inventory = await account.inventory();
      const only = (pattern) => inventory.filter(({ type }) => pattern.test(type));
      expect(only(/:(vpc|network)$/)).toHaveLength(1);
      expect(only(/:cluster$/)).toMatchObject([{ tags: { round: 'last' } }]);
      await remove(api, last);
      expect(await account.inventory()).toEqual([]);
    }),
  );
  await watcher.expectComplete(database);
  const describe = ({ metadata, spec }) => `${metadata.name} ${metadata.generation} ${spec.tags.round}`;
  const stored = new Set(watcher.events.map(({ resource }) => describe(resource)));
  expect(acknowledged.length).toBeGreaterThan(0);
  expect(acknowledged.map(describe).filter((write) => !stored.has(write))).toEqual([]);
  expect(replicas.flatMap(({ errors }) => errors)).toEqual([]);
});
