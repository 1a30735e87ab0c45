import { expect, test } from '@jest/globals';
import { asPlan } from '@slipway/controller';
import { PlanReads } from './plan-reads.js';

function counting() {
  const reads = new PlanReads();
  let sent = 0;
  return (request) => reads.through(request, async () => ++sent);
}

test('plans that have begun share an answer, and a later plan asks again', async () => {
  const read = counting();
  const gate = Promise.resolve();
  const plan = (request) => asPlan(() => gate.then(() => read(request)));
  expect(await Promise.all([plan('a'), plan('a'), plan('b')])).toEqual([1, 1, 2]);
  expect(await plan('a')).toBe(3);
});

test('nothing is shared outside a plan', async () => {
  const read = counting();
  expect(await Promise.all([read('a'), read('a')])).toEqual([1, 2]);
});
