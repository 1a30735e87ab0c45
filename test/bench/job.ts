import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { AWS_CONFIG, counted, startAwsJob } from './aws-job.js';
import { prepareOpenTofu } from './opentofu.js';
import { peakMib, proportionalMib } from './processes.js';
import { callProfile, compare, countsOf, figure, median, note } from './report.js';
import { Rig } from './rig.js';

const PLANS = 3;
/** Slipway would hold a deletion that comes sooner, in case AWS still hides something just made. */
const VISIBILITY_MS = 30_000;

/** What the account holds, without the ids and names that differ from run to run. */
async function holdings({ sandbox, ec2 }) {
  const [{ Subnets }, { RouteTables }] = await Promise.all([
    ec2.describeSubnets({}),
    ec2.describeRouteTables({}),
  ]);
  const blockOf = (id) => Subnets.find(({ SubnetId }) => SubnetId === id)?.CidrBlock ?? 'main';
  const describeRoute = (route) => {
    const target = route.VpcPeeringConnectionId ?? route.NatGatewayId ?? route.GatewayId;
    return `${route.DestinationCidrBlock} ${target.split('-')[0]}`;
  };
  return {
    objects: countsOf((await sandbox.inventory()).map(({ type }) => type)),
    subnets: Subnets.map(({ AvailabilityZone, CidrBlock }) => `${AvailabilityZone} ${CidrBlock}`).sort(),
    routes: RouteTables.map(({ Associations, Routes }) =>
      [...Associations.map(({ SubnetId }) => blockOf(SubnetId)), ...Routes.map(describeRoute)]
        .sort()
        .join(', '),
    ).sort(),
  };
}

/** Creates, plans and deletes with one tool. A plan that shows a change ends the run. */
async function lifeCycle(name, job, tool) {
  const step = async (verb) => {
    const result = await counted(job.sandbox, tool[verb]);
    note(`${name} ${verb}: ${figure(result.seconds)} s, ${result.calls.length} calls`);
    return result;
  };
  const before = await holdings(job);
  const create = await step('create');
  const madeAt = Date.now();
  const made = await holdings(job);
  const plans = [];
  while (plans.length < PLANS) plans.push(await step('plan'));
  await sleep(Math.max(0, madeAt + VISIBILITY_MS - Date.now()));
  const remove = await step('delete');
  assert.deepEqual(await holdings(job), before, `${name} left something behind`);
  for (const [verb, { calls }] of Object.entries({ create, plan: plans[0], delete: remove })) {
    note(`${name}'s calls to ${verb}: ${callProfile(calls)}`);
  }
  return { create, plans, remove, made };
}

async function withSlipway(rig, job) {
  const { cli, write, pid, postgres } = await rig.slipway(AWS_CONFIG);
  const file = write('environment.json', job.document);
  const result = await lifeCycle('Slipway', job, {
    create: () => cli('apply', '-f', file, '--wait'),
    plan: () => cli('plan', '-f', file, '--detailed-exitcode'),
    delete: () => cli('delete', '-f', file, '--yes', '--wait', '--allow', 'destroy-data'),
  });
  note(`PostgreSQL holds ${figure(proportionalMib(postgres.pid))} MiB, which is not counted below`);
  return { ...result, mib: peakMib(pid) };
}

async function withOpenTofu(rig, job) {
  const tofu = await prepareOpenTofu(rig, job);
  const result = await lifeCycle('OpenTofu', job, {
    create: () => tofu('apply', '-auto-approve'),
    plan: () => tofu('plan', '-detailed-exitcode'),
    delete: () => tofu('destroy', '-auto-approve'),
  });
  return {
    ...result,
    mib: Math.max(...[result.create, ...result.plans, result.remove].map(({ mib }) => mib)),
  };
}

/** One environment's life with each tool in turn, in the same sandbox. */
export async function measureJob(rig) {
  const job = await startAwsJob(rig);
  const ours = await Rig.during((own) => withSlipway(own, job));
  const theirs = await withOpenTofu(rig, job);
  assert.deepEqual(theirs.made, ours.made, 'the two tools made different things');
  note(`both left the account with: ${ours.made.objects.map((entry) => entry.join(' ')).join(', ')}`);

  const row = (measure, pick, unit, atMost) =>
    compare(measure, { ours: pick(ours), theirs: pick(theirs), peer: 'OpenTofu', unit, atMost });
  row('plan with no change', ({ plans }) => median(plans.map(({ seconds }) => seconds)), 's', 1 / 15);
  row('calls to plan', ({ plans }) => median(plans.map(({ calls }) => calls.length)), 'calls', 0.6);
  row('calls to create', ({ create }) => create.calls.length, 'calls', 0.6);
  row('calls to delete', ({ remove }) => remove.calls.length, 'calls', 0.6);
  row('peak memory', ({ mib }) => mib, 'MiB', 0.5);
}
