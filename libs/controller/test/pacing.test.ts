import { describe, expect, test } from '@jest/globals';
import { Crowd } from '../src/crowd.js';
import { operationPollDelay, registerReconciler, waiting } from '../src/index.js';
import { eventually, nameOf, untilReady, useWorlds, widget, widgetKind } from './world.js';

const newWorld = useWorlds();
const HOUR_MS = 3_600_000;

test('an operation is looked at often when it is alone, and no more rarely than each tenth in a crowd', () => {
  const waits = [0, 1000, 60_000, 600_000];
  expect(waits.map((waitedMs) => operationPollDelay(waitedMs, 1))).toEqual([300, 1000, 1500, 10_000]);
  expect(waits.map((waitedMs) => operationPollDelay(waitedMs, 100))).toEqual([3000, 3000, 6000, 25_000]);
});

test('a crowd counts each key once, and forgets those that have stopped asking', () => {
  const crowd = new Crowd();
  const sizes = [crowd.join('a', 0), crowd.join('b', 1), crowd.join('a', 10_000), crowd.join('c', 20_000)];
  expect(sizes).toEqual([1, 2, 2, 2]);
});

describe('a probe', () => {
  /** The first pass waits for an hour, with this probe. */
  async function probing(probe) {
    const world = await newWorld();
    const controller = world.controllerOf(widgetKind);
    let passes = 0;
    const compare = () => (++passes > 1 ? [] : [{ outcome: { ...waiting('Busy', '', HOUR_MS), probe } }]);
    registerReconciler(controller, { observe: async () => ({}), compare }, { visibilityMs: 0 });
    const api = world.apiOf(controller);
    await api.apply(widget('a'));
    await controller.start();
    return { api, passes: () => passes };
  }

  test('stands in for passes until it finds a change', async () => {
    let reads = 0;
    const { api, passes } = await probing(async () => ++reads === 3);
    await untilReady(api, 'a');
    expect([reads, passes()]).toEqual([3, 2]);
  });

  test('that fails brings a pass, which can report why', async () => {
    const { api, passes } = await probing(() => Promise.reject(new Error('denied')));
    await untilReady(api, 'a');
    expect(passes()).toBe(2);
  });

  test('does not hold up a pass that something else asks for', async () => {
    let reads = 0;
    const { api, passes } = await probing(async () => ++reads < 0);
    await eventually(() => expect(reads).toBeGreaterThan(0));
    await api.reconcile(nameOf('a'));
    await untilReady(api, 'a');
    expect(passes()).toBe(2);
  });
});

test('a first listing comes in pages, and a change between two pages is told exactly once', async () => {
  const { controllerOf, store } = await newWorld();
  const { client } = controllerOf(widgetKind);
  const names = Array.from({ length: 503 }, (_, n) => `w${String(n).padStart(3, '0')}`);
  await Promise.all(names.map((name) => client.create(widget(name))));
  const [list, pageSizes] = [store.resources.list.bind(store.resources), []];
  store.resources.list = async (query) => {
    const page = await list(query);
    pageSizes.push(page.items.length);
    return page;
  };
  const relabel = (name) => client.patch(nameOf(name), ({ metadata }) => (metadata.labels.edited = 'yes'));

  const [told, resumable] = [[], []];
  const stop = new AbortController();
  for await (const { type, resource, resourceVersion } of client.watch({}, stop.signal)) {
    if (resourceVersion) resumable.push(Number(resourceVersion));
    told.push([type, resource?.metadata.name, resource?.metadata.labels.edited].filter(Boolean).join(' '));
    if (told.length === 1) {
      for (const name of ['w001', 'w501']) await relabel(name);
      for (const name of ['w002', 'w502']) await client.delete(nameOf(name));
      for (const name of ['a', 'z']) await client.create(widget(name));
    }
    if (type === 'SYNCED') await relabel('z');
    if (told.at(-1) === 'MODIFIED z yes') break;
  }
  expect(resumable).toEqual([509, 510]);
  expect(pageSizes).toEqual([500, 3]);
  expect(told.slice(0, 500)).toEqual(names.slice(0, 500).map((name) => `ADDED ${name}`));
  expect(told.slice(500)).toEqual([
    ...['ADDED w500', 'ADDED w501 yes', 'ADDED z'],
    ...['MODIFIED w001 yes', 'DELETED w002', 'ADDED a', 'SYNCED', 'MODIFIED z yes'],
  ]);
});
