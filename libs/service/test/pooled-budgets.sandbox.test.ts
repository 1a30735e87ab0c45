import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { SlipwayError } from '@slipway/errors';
import { startPostgres } from '@slipway/sandbox/programs';
import { openDatabase, openStore } from '@slipway/store';
import { log } from '../../../test/support/harness.js';
import { CloudBudget } from '../src/cloud-budget/cloud-budget.js';
import { openBuckets } from '../src/cloud-budget/pooled-apis.js';

const SERVICES = ['cloudcontrol', 'cluster-operator', 'nodepool-stack'];
/** The bucket hardly refills, so what is granted is what it held. */
const ALL = { perSecond: 1e-6, burst: 100, wanted: 1000, reserve: 0 };

let postgres, admin;
const opened = [];
beforeAll(async () => {
  postgres = await startPostgres();
  admin = await openDatabase({ url: postgres.url }, log);
  opened.push(admin);
});
afterAll(async () => {
  for (const each of opened.reverse()) await each.close();
  await postgres.stop();
});

async function bucketsFor(service, database, schema = `own_${opened.length}`) {
  const store = await openStore(database, { schema });
  const buckets = await openBuckets(service, store, log);
  opened.push(store, buckets);
  return buckets.bucketsOf;
}

async function grantedTo(services, api, key) {
  const granted = [];
  for (const bucketsOf of services) granted.push(await bucketsOf(api).take(key, ALL));
  return granted;
}

test("services on one database draw on one bucket for EC2, and on their own for an API that has no account's rate", async () => {
  const services = [];
  for (const service of SERVICES) services.push(await bucketsFor(service, admin));
  expect(await grantedTo(services.toReversed(), 'ec2', 'one')).toEqual([100, 0, 0]);
  expect(await grantedTo(services, 'eks', 'two')).toEqual([100, 100, 100]);
});

test('services whose roles own only their schemas keep to shares that add up to the rate', async () => {
  const services = [];
  for (const [index, service] of SERVICES.entries()) {
    const role = `role_${index}`;
    await admin.query(`create role ${role} login password 'test'`);
    await admin.query(`create schema ${role} authorization ${role}`);
    const url = Object.assign(new URL(postgres.url), { username: role, password: 'test' });
    const database = await openDatabase({ url: url.href }, log);
    opened.push(database);
    services.push(await bucketsFor(service, database, role));
  }
  expect(await grantedTo(services, 'ec2', 'three')).toEqual([60, 20, 20]);
});

test('a throttled call empties the bucket and shrinks it for every service, until it has recovered', async () => {
  const services = [];
  for (const service of SERVICES) services.push(await bucketsFor(service, admin));
  const budget = new CloudBudget(services[0], { cloudRates: {} });
  const call = { service: 'ec2', action: 'CreateVpc', write: true, account: '1', region: 'eu-west-1' };
  const refusal = new SlipwayError('Unavailable', 'slow down', { reason: 'Throttled' });
  await expect(budget.aws(call, () => Promise.reject(refusal))).rejects.toBe(refusal);

  const take = (request = ALL) => services[1]('ec2').take('aws/1/eu-west-1/ec2:write', request);
  const fillSince = async (shrunkAgo) => {
    await admin.query(`update slipway_budgets.budgets set tokens = 1000, shrunk_at = now() - $1::interval`, [
      shrunkAgo,
    ]);
    return take({ ...ALL, burst: 10 });
  };
  expect(await take()).toBe(0);
  expect([await fillSince('0 seconds'), await fillSince('1 hour')]).toEqual([7, 10]);
});
