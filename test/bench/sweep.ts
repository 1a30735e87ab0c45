import { setTimeout as sleep } from 'node:timers/promises';
import { AWS_CONFIG, copyOf, counted, startAwsJob } from './aws-job.js';
import { prepareOpenTofu } from './opentofu.js';
import { callProfile, compare, figure, note } from './report.js';
import { converge, passesByKind, Rig } from './rig.js';
import { spreadSweeps, SWEEP_SECONDS } from './work-queues.js';

const FLEET = 50;
const LIMIT_MS = 1_800_000;
/** Both periodic reads are sped up alike, so a sweep holds as many polls for leaving nodes as by default. */
const SPEED_UP = 15;
const PERIOD_SECONDS = SWEEP_SECONDS / SPEED_UP;
const PERIODS = 2;
const CHILD_KINDS = ['Scope', 'Network', 'IpRange', 'NfsInstance', 'VpcPeering', 'Cluster', 'NodePool'];

async function readsOfPeer(rig) {
  const job = await startAwsJob(rig);
  const tofu = await prepareOpenTofu(rig, job);
  await tofu('apply', '-auto-approve');
  return (await counted(job.sandbox, () => tofu('plan', '-detailed-exitcode'))).calls.length;
}

/** Every AWS call that an idle fleet makes, by environment and sweep. */
export async function measureSweep(rig) {
  const theirs = await Rig.during(readsOfPeer);
  const { sandbox, document } = await startAwsJob(rig);
  const builder = await rig.slipway(AWS_CONFIG);
  const documents = Array.from({ length: FLEET }, (_, index) => copyOf(document, index));
  note(`${FLEET} Ready in ${figure(await converge(builder, documents, LIMIT_MS))} s`);
  await builder.stop();

  // Checks fall due all through the period, as in a fleet that grew over time. That shares the fewest listings.
  await spreadSweeps(builder.postgres, PERIOD_SECONDS);
  const periods = { sweepSeconds: PERIOD_SECONDS, nodepoolStack: { terminationPollSeconds: 15 / SPEED_UP } };
  const slipway = await rig.slipway({ ...AWS_CONFIG, ...periods }, { database: builder.postgres });
  await sleep(PERIOD_SECONDS * 1000);
  const before = await passesByKind(slipway);
  const { calls } = await counted(sandbox, () => sleep(PERIODS * PERIOD_SECONDS * 1000));
  const after = await passesByKind(slipway);

  // The kind that was checked least often sets the number of sweeps, so falling behind cannot flatter the figure.
  const checks = Math.min(
    ...CHILD_KINDS.map((kind) => (after[kind] - before[kind]) / (kind === 'NodePool' ? 2 : 1)),
  );
  if (calls.some(({ write }) => write)) throw new Error(`an idle fleet wrote: ${callProfile(calls)}`);
  note(
    `${figure(checks / FLEET)} sweeps; reads for each environment and sweep: ${callProfile(calls, checks)}`,
  );
  compare('reads in a sweep', {
    ours: calls.length / checks,
    theirs,
    peer: 'OpenTofu',
    unit: 'calls',
    atMost: 0.2,
  });
}
