import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { networkKind } from '@slipway/model';
import { awsClients } from '../support/aws-clients.js';
import { eventually, nameOf, resourceOf, untilGone } from '../support/harness.js';
import { startInstallation, writesOf } from '../support/installation.js';

const NEVER_MS = 3_600_000;
const QUICK_MS = 20;

let slipway;
beforeAll(async () => {
  slipway = await startInstallation({ durations: { default: QUICK_MS } });
});
afterEach(() => slipway.sandbox.clearFaults());
afterAll(() => slipway?.stop());

const PLACES = {
  aws: { region: 'eu-west-1', instanceType: 'm6i.large' },
  gcp: { region: 'europe-west1', instanceType: 'e2-standard-4' },
};
const documentOf = (name, provider) => ({
  metadata: { name },
  spec: {
    provider,
    region: PLACES[provider].region,
    kubernetesVersion: '1.33',
    nodePools: [{ name: 'a', instanceType: PLACES[provider].instanceType, min: 1, max: 2 }],
    ipRanges: [{ name: 'r' }],
    nfs: [{ name: 'n', ipRange: 'r' }],
  },
});

const childrenOf = async (name) =>
  Object.fromEntries(
    (await slipway.api.get(nameOf(name))).status.children.map(({ kind, state }) => [kind, state]),
  );
const typesHeld = async () => (await slipway.sandbox.inventory()).map(({ type }) => type);

test('on AWS, the control plane and the file system do not wait for the NAT gateway, and the nodes do', async () => {
  const before = await typesHeld();
  slipway.sandbox.setDurations({ 'ec2:CreateNatGateway': NEVER_MS });
  await slipway.apply(documentOf('slow-nat', 'aws'));
  await eventually(async () =>
    expect(await childrenOf('slow-nat')).toMatchObject({
      Network: 'Processing',
      Cluster: 'Ready',
      NfsInstance: 'Ready',
      NodePool: 'Pending',
    }),
  );
  expect(await typesHeld()).toContain('eks:cluster');
  expect(writesOf(slipway.sandbox)).not.toContain('cloudformation:CreateStack');

  slipway.sandbox.setDurations({ 'ec2:CreateNatGateway': QUICK_MS });
  await slipway.remove('slow-nat', ['destroy-data']);
  expect(await typesHeld()).toEqual(before);
});

test('the NAT gateway and the ranges go while the Cluster is still going, and are in the receipt', async () => {
  const before = await typesHeld();
  await slipway.converge(documentOf('going', 'aws'));
  slipway.sandbox.clearCalls();
  const refusal = slipway.sandbox.addFault({ action: 'DeleteRole', contains: 'cluster', effect: 'deny' });
  await slipway.api.delete({ ...nameOf('going'), allow: ['destroy-data'] });
  await eventually(async () => {
    expect(await childrenOf('going')).toMatchObject({
      Cluster: 'Error',
      IpRange: 'Deleted',
      Network: 'Pending',
    });
    expect(writesOf(slipway.sandbox)).toContain('ec2:DeleteNatGateway');
  });
  const writes = writesOf(slipway.sandbox);
  expect(writes.indexOf('ec2:DeleteNatGateway')).toBeGreaterThan(writes.indexOf('eks:DeleteCluster'));
  expect(await typesHeld()).toContain('ec2:vpc');

  refusal.remove();
  await untilGone(slipway.api, 'going');
  const { removed } = await slipway.call('getEnvironmentReceipt', nameOf('going'));
  expect(removed.filter(({ object }) => object.startsWith('nat-gateway'))).toHaveLength(1);
  expect(await typesHeld()).toEqual(before);
});

test('a control plane that the cloud will not delete keeps its NAT gateway', async () => {
  await slipway.converge(documentOf('staying', 'aws'));
  slipway.sandbox.clearCalls();
  const refusal = slipway.sandbox.addFault({ action: 'DeleteCluster', effect: 'deny' });
  await slipway.api.delete({ ...nameOf('staying'), allow: ['destroy-data'] });
  await eventually(async () =>
    expect(await childrenOf('staying')).toMatchObject({ Cluster: 'Error', IpRange: 'Deleted' }),
  );
  expect(writesOf(slipway.sandbox)).not.toContain('ec2:DeleteNatGateway');
  refusal.remove();
  await untilGone(slipway.api, 'staying');
});

test('a control plane that has lost its tag, and so is not deleted, keeps its NAT gateway', async () => {
  await slipway.converge(documentOf('untagged', 'aws'));
  const { eks } = awsClients(slipway.sandbox);
  const { arn: resourceArn, tags } = (await eks.describeCluster({ name: 'untagged' })).cluster;
  await eks.untagResource({ resourceArn, tagKeys: ['slipway.dev/uid'] });
  slipway.sandbox.clearCalls();
  await slipway.api.delete({ ...nameOf('untagged'), allow: ['destroy-data'] });
  await eventually(async () =>
    expect(await childrenOf('untagged')).toMatchObject({ Cluster: 'Error', IpRange: 'Deleted' }),
  );
  expect(writesOf(slipway.sandbox)).not.toContain('ec2:DeleteNatGateway');
  await eks.tagResource({ resourceArn, tags });
  await untilGone(slipway.api, 'untagged');
});

test('only an Environment closes a Network', async () => {
  const network = resourceOf(networkKind, 'alone', { scope: 'alone', provider: 'aws', closing: true });
  await expect(slipway.services.api(networkKind).apply(network)).rejects.toThrow('spec.closing');
});

test('on GCP, the cluster does not wait for Cloud NAT', async () => {
  slipway.sandbox.setDurations({ 'compute:routers.insert': NEVER_MS });
  await slipway.apply(documentOf('slow-router', 'gcp'));
  await eventually(async () =>
    expect(await childrenOf('slow-router')).toMatchObject({ Network: 'Processing', Cluster: 'Ready' }),
  );
  expect(await typesHeld()).toContain('container:cluster');
});
