import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { planWith, registerReconciler } from '@slipway/controller';
import { SlipwayError } from '@slipway/errors';
import { resolveConfig } from '@slipway/service';
import { useWorlds, widget, widgetKind } from '../../libs/controller/test/world.js';
import { CloudBudget, rateOf } from '../../libs/service/src/cloud-budget/cloud-budget.js';
import { TokenQueue } from '../../libs/service/src/cloud-budget/token-queue.js';
import { eventually, log, nameOf, stateOf, untilReady, untilState } from '../support/harness.js';

const newWorld = useWorlds();
const READ = { service: 'compute', action: 'networks.get', write: false };

/** A kind whose passes only look, with `observe`. */
async function watching(observe, options = {}) {
  const world = await newWorld();
  const controller = world.controllerOf(widgetKind, options);
  const reconciler = {
    observe: (reading) => observe(reading, world),
    compare: () => [],
    compareDeletion: () => [],
  };
  registerReconciler(controller, reconciler, { visibilityMs: 0 });
  return { ...world, controller, api: world.apiOf(controller) };
}

test('a listed API outranks "all", which outranks the defaults, and a mistyped API is refused', () => {
  const apis = ['ec2', 'ec2:write', 'eks'];
  expect(apis.map((api) => rateOf(api, {}))).toEqual([20, 5, 10]);
  expect(apis.map((api) => rateOf(api, { all: 3, ec2: 7 }))).toEqual([7, 3, 3]);
  expect(() => resolveConfig({ cloudRates: { EC2: 1 } })).toThrow('cloudRates["EC2"]');
  expect(() => resolveConfig({ cloudRates: { ec2: 0 } })).toThrow('cloudRates["ec2"]');
});

test('a bucket gives no more than it holds, keeps its reserve, and is apart from the others', async () => {
  const { budgets } = (await newWorld()).store;
  const take = (key, reserve) => budgets.take(key, { perSecond: 1e-6, burst: 10, wanted: 4, reserve });
  const granted = [];
  for (const reserve of [5, 5, 5, 0, 0, 0]) granted.push(await take('a', reserve));
  expect([granted, await take('b', 0)]).toEqual([[4, 1, 0, 4, 1, 0], 4]);
});

test("users' calls overtake waiting sweeps, and sweeps leave half of the bucket", async () => {
  const [served, reserves] = [[], []];
  const take = async (_, { reserve }) => (reserves.push(reserve) === 1 ? 0 : 1);
  const line = new TokenQueue({ take }, 'key', 20);
  await Promise.all(
    ['sweep', 'sweep', 'user', 'user'].map(async (who) => {
      await line.take(who === 'sweep', 600_000);
      served.push(who);
    }),
  );
  expect([served, reserves]).toEqual([
    ['user', 'user', 'sweep', 'sweep'],
    [50, 0, 0, 50, 50],
  ]);
});

test('plans that wait for one budget get all of their reads in turn, the oldest first', async () => {
  const budget = new CloudBudget(() => ({ take: () => nextTurn(1) }), { cloudRates: {} });
  const reads = [];
  const observe = async ({ resource }) => {
    for (let n = 0; n < 3; n++)
      await budget.gcp({ ...READ, project: 'p' }, async () => reads.push(resource.metadata.name));
  };
  const plan = (name) =>
    planWith(widgetKind, { observe, compare: () => [] }, { resource: widget(name), memo: {} }, log);
  await Promise.all([...'abc'].map(plan));
  expect(reads.join('')).toBe('aaabbbccc');
});

test('a call gives up on a budget that stays dry, and fails with a database that is away', async () => {
  expect(await new TokenQueue({ take: async () => 0 }, 'key', 20).take(false, 1)).toBe(false);
  const away = new TokenQueue({ take: () => Promise.reject(new Error('away')) }, 'key', 20);
  await expect(away.take(false, 600_000)).rejects.toThrow('away');
});

test('a GCP read that is throttled is repeated, and a write is not', async () => {
  const budget = new CloudBudget(() => ({ take: async () => 1 }), { cloudRates: {} });
  const attempts = async (write) => {
    let sent = 0;
    const throttled = () => Promise.reject(new SlipwayError('Unavailable', `refusal ${++sent}`));
    return budget.gcp({ ...READ, write, project: 'p' }, throttled).catch(({ message }) => message);
  };
  expect([await attempts(false), await attempts(true)]).toEqual(['refusal 3', 'refusal 1']);
});

test('an account that never answers holds neither the workers nor more than its share of passes', async () => {
  const workers = 2;
  let budget, answer;
  let hanging = 0;
  const silence = new Promise((resolve) => (answer = resolve));
  const { api, controller } = await watching(
    ({ resource }, { store }) => {
      budget ??= new CloudBudget(() => store.budgets, { workers, cloudRates: { all: 1000 } });
      const [project] = resource.metadata.name.split('-');
      return budget.gcp({ ...READ, project }, async () => project === 'bad' && ++hanging && silence);
    },
    { workers },
  );
  const bad = Array.from({ length: 40 }, (_, n) => `bad-${n}`);
  for (const name of [...bad, 'good']) await api.apply(widget(name));
  await controller.start();
  try {
    await untilReady(api, 'good');
    expect(stateOf(await untilState(api, 'bad-39', 'Processing', 'OverBudget')).message).toContain('gcp/bad');
    expect(hanging).toBeLessThanOrEqual(3 * workers);
  } finally {
    answer();
  }
  await untilReady(api, 'bad-0');
});

test('retries after throttling back off, each by a time of its own', async () => {
  const { api, controller } = await watching(async () => {
    throw new SlipwayError('Unavailable', 'slow down', { reason: 'Throttled' });
  });
  const delays = [[], [], []];
  controller.onChange('note', async (_, pass) => void delays[pass.failures]?.push(pass.completion().afterMs));
  for (const name of ['a', 'b', 'c']) await api.apply(widget(name));
  await controller.start();
  await eventually(() => expect(delays[2]).toHaveLength(3));
  for (const [failures, times] of delays.entries()) {
    expect(new Set(times).size).toBe(3);
    expect(Math.min(...times)).toBeGreaterThanOrEqual(125 * 2 ** failures);
    expect(Math.max(...times)).toBeLessThanOrEqual(250 * 2 ** failures);
  }
});

test('a sweep that the budget puts off leaves its resource Ready', async () => {
  let putOff = 0;
  const { api, controller, store } = await watching(
    async ({ background }) => {
      if (background && ++putOff) throw new SlipwayError('Unavailable', 'later', { reason: 'OverBudget' });
    },
    { resyncMs: 1 },
  );
  await api.apply(widget('a'));
  await controller.start();
  await eventually(async () => {
    await store.database.query(
      `update ${store.schema}.queue set failures = failures + 9, due = now() where fence is null`,
    );
    expect(putOff).toBeGreaterThan(2);
  });
  expect(stateOf(await api.get(nameOf('a'))).state).toBe('Ready');
});
