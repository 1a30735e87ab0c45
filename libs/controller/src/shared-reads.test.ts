import { afterEach, expect, jest, test } from '@jest/globals';
import { Listings, ReadCache } from './shared-reads.js';

afterEach(() => jest.restoreAllMocks());

const answer = (value) => () => Promise.resolve(value);
const fail = () => Promise.reject(new Error('denied'));

test('without an age, a read is shared only while it is under way', async () => {
  const cache = new ReadCache();
  expect(await Promise.all([cache.get('k', answer(1)), cache.get('k', answer(2))])).toEqual([1, 1]);
  expect(await cache.get('k', answer(3))).toBe(3);
});

test('an answer is kept until it is too old, or is refreshed', async () => {
  const now = jest.spyOn(Date, 'now').mockReturnValue(1_000_000);
  const cache = new ReadCache(1000);
  await cache.get('k', answer(1));
  now.mockReturnValue(1_000_999);
  expect(await cache.get('k', answer(2))).toBe(1);
  await cache.refresh('k', answer(3));
  now.mockReturnValue(1_001_998);
  expect(await cache.get('k', answer(4))).toBe(3);
  now.mockReturnValue(1_001_999);
  expect(await cache.get('k', answer(5))).toBe(5);
});

test('a failure reaches those who wait for it, unless they repeat the read, and is not kept', async () => {
  const cache = new ReadCache(60_000);
  const reads = [cache.get('k', fail), cache.get('k', answer(1)), cache.getOrRepeat('k', answer(2))];
  expect(await Promise.all(reads.map((read) => read.catch(() => 'failed')))).toEqual(['failed', 'failed', 2]);
  expect(await cache.get('k', answer(3))).toBe(3);
});

test.each([
  ['confirm that all is well', {}, [], 'shared'],
  ['never call for a step', {}, ['repair'], 'fresh'],
  ['do not serve a pass that someone waits for', { background: false }, [], 'fresh'],
  ['do not serve a new spec', { converged: false }, [], 'fresh'],
])('shared listings %s', async (_what, change, steps, expected) => {
  const resource = { metadata: {}, status: { state: 'Ready' } };
  const reading = { background: true, converged: true, resource, ...change };
  const observe = async (listings) => ({ source: listings ? 'shared' : 'fresh', steps: () => steps });
  expect((await new Listings(60).confirmOrRead(reading, observe)).source).toBe(expected);
});

test('how long an answer is kept may depend on it, and clearing drops it', async () => {
  const cache = new ReadCache((answer) => (answer === 'long' ? 3_600_000 : 0));
  const read = (answer) => cache.get('key', async () => answer);
  const answers = [await read('short'), await read('long'), await read('later')];
  cache.clear();
  expect([...answers, await read('fresh')]).toEqual(['short', 'long', 'long', 'fresh']);
});
