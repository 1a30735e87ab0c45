import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { nameOf } from '../support/harness.js';
import { withSpec } from '../support/installation.js';
import { crashing, expectSameLife, losingAnswers, missedWrites, undisturbed } from './every-write.js';
import { dice, LONG, PATIENCE_MS, report, SEED } from './form.js';
import { apply, converge, liveALife, nodesOf, remove } from './lifecycle.js';
import { despiteOutages, environmentOf } from './replica.js';
import { SCHEMAS, startWorld } from './world.js';

jest.setTimeout(PATIENCE_MS);

const PROVIDERS = ['aws', 'gcp'];
const READ_LAG_MS = 500;

let world, installation, replica, api;
/** For each provider, the undisturbed run that the others are compared with. */
const calm = {};

beforeAll(async () => {
  world = await startWorld();
  installation = await world.installation();
  replica = await installation.replica();
  api = replica.api();
  await Promise.all(
    PROVIDERS.map(async (provider) => (calm[provider] = await undisturbed(world, replica, provider))),
  );
});
afterAll(() => world?.stop());

function expectWritesCovered(provider, what, run) {
  report(`${what} on ${provider}`, {
    undisturbedWrites: calm[provider].writes.length,
    faulted: run.writes.length,
  });
  if (LONG) expect(missedWrites(run, calm[provider])).toEqual([]);
  else expect(run.writes).not.toEqual([]);
}

describe('while reads lag behind writes', () => {
  async function inAStorm(provider) {
    const account = world.account(provider);
    const { below, pick } = dice(`storm ${provider}`);
    // A pass needs all of its reads in a row, so at the full share a life takes minutes.
    const percent = LONG ? 30 : 4;
    let raging = false;
    world.sandbox.intercept({ account: account.id }, () =>
      raging && below(100) < percent
        ? { effect: pick(['throttle', 'throttle', 'unavailable', 'drop', 'lose-answer']) }
        : undefined,
    );
    world.sandbox.addFault({
      account: account.id,
      effect: 'delay',
      delayMs: LONG ? 1500 : 200,
      probability: 0.03,
      seed: SEED,
    });
    const startedAt = Date.now();
    const states = await liveALife(world.sandbox, api, account, (phase) => (raging = phase !== undefined));
    const calls = account.calls();
    const failed = calls.filter(({ fault }) => fault).length;
    report(`storm on ${provider}`, { calls: calls.length, failed, seconds: (Date.now() - startedAt) / 1000 });
    return { states, failed };
  }

  /** The deletion is accepted while the nth write of the creation is on its way. */
  async function deletedDuringCreate(provider, nth) {
    const account = world.account(provider);
    const document = account.document('doomed', {
      nodePools: [account.pool('a')],
      ipRanges: [{ name: 'r' }],
      nfs: [{ name: 'n', ipRange: 'r' }],
    });
    const interrupted = new Promise((resolve) =>
      world.sandbox.intercept({ account: account.id, write: true, skip: nth, count: 1 }, async () => {
        const request = { ...nameOf(document.metadata.name), allow: ['destroy-data'] };
        resolve(despiteOutages(() => api.delete(request)));
        await interrupted.catch(() => undefined);
      }),
    );
    await apply(api, document);
    await interrupted;
    await remove(api, document);
    return account.inventory();
  }

  async function deletedAtSeveralPoints(provider) {
    const { writes } = calm[provider];
    // The undisturbed run also peers, which takes up to a quarter of its writes.
    const points = Math.floor(writes.filter((write) => write.startsWith('create')).length * 0.6);
    const { below } = dice(`deletion ${provider}`);
    const chosen = Array.from({ length: LONG ? 5 : 1 }, () => below(points));
    return (await Promise.all(chosen.map((nth) => deletedDuringCreate(provider, nth)))).flat();
  }

  async function editedDuringUpgrade(provider) {
    const account = world.account(provider);
    const first = account.document('edited', { nodePools: [account.pool('a')] });
    const last = withSpec(first, { kubernetesVersion: '1.33', nodePools: [account.pool('c')] });
    await converge(api, first);
    const edited = new Promise((resolve) =>
      world.sandbox.intercept({ account: account.id, write: true, count: 1 }, async () => {
        const both = [account.pool('a', { max: 5 }), account.pool('b')];
        resolve(apply(api, withSpec(last, { nodePools: both })).then(() => apply(api, last)));
        await edited.catch(() => undefined);
      }),
    );
    await apply(api, withSpec(first, { kubernetesVersion: '1.33' }));
    await edited;
    await converge(api, last);
    const { changes } = await despiteOutages(() => api.plan(environmentOf(last)));
    return { nodes: [...new Set(await nodesOf(world.sandbox, last))], changes };
  }

  beforeAll(() => world.sandbox.setReadLag(READ_LAG_MS));

  test.concurrent.each(PROVIDERS)(
    'lost answers to writes leave %s as an undisturbed run does',
    async (provider) => {
      const run = await losingAnswers(world, replica, provider);
      expectSameLife(run, calm[provider]);
      expectWritesCovered(provider, 'lost answers', run);
    },
  );

  test.concurrent.each(PROVIDERS)('a deletion during creation leaves nothing on %s', async (provider) => {
    expect(await deletedAtSeveralPoints(provider)).toEqual([]);
  });

  test.concurrent.each(PROVIDERS)('the last of the edits during an upgrade wins on %s', async (provider) => {
    expect(await editedDuringUpgrade(provider)).toEqual({ nodes: ['c 1.33'], changes: [] });
  });

  test.concurrent.each(PROVIDERS)(
    'throttled, failing and slow calls leave %s as an undisturbed run does',
    async (provider) => {
      const run = await inAStorm(provider);
      expectSameLife(run, calm[provider]);
      expect(run.failed).toBeGreaterThan(0);
    },
  );

  test.concurrent.each(PROVIDERS)(
    'crashes just before writes leave %s as an undisturbed run does',
    async (provider) => {
      const run = await crashing(world, provider);
      expectSameLife(run, calm[provider]);
      expectWritesCovered(provider, 'crashes', run);
    },
  );

  test('the calls of each service drew on the budget of its account', async () => {
    const budgets = [...SCHEMAS, 'slipway_budgets']
      .map((schema) => `select key from ${schema}.budgets`)
      .join(' union ');
    const keys = (await installation.database.query(budgets)).map(({ key }) => key);
    expect(keys).toEqual(
      expect.arrayContaining([
        ...['ec2', 'eks', 'cloudformation'].map((name) => `aws/200000000000/eu-west-1/${name}:write`),
        'aws/200000000000/global/iam:write',
        ...['compute', 'container', 'file'].map((name) => `gcp/project-1/${name}:write`),
      ]),
    );
  });

  test('none of it is logged as an internal error', () => {
    expect(replica.errors).toEqual([]);
  });
});
