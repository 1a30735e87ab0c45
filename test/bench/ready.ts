import { AWS_CONFIG, startAwsJob } from './aws-job.js';
import { sum } from './processes.js';
import { callProfile, compare, figure, note, verdict } from './report.js';
import { converge } from './rig.js';

const LIMIT_MS = 300_000;
/** In seconds, each after the one before it. They are about a tenth of what AWS takes. */
const CRITICAL_PATH = {
  'eks:CreateCluster': 55,
  'cloudformation:CreateStack': 15,
  'autoscaling:JoinNode': 6,
};
/** These run beside the critical path, and end before it does. Any other operation takes 0.3 s. */
const OTHERS = {
  'ec2:CreateNatGateway': 10,
  'eks:CreateAddon': 6,
  'efs:CreateFileSystem': 2,
  'efs:CreateMountTarget': 9,
};

/** From the first Apply of a new `slipway up` to the watch event that says Ready. */
export async function measureReady(rig) {
  const durations = Object.entries({ ...CRITICAL_PATH, ...OTHERS }).map(([name, seconds]) => [
    name,
    seconds * 1000,
  ]);
  const { sandbox, document } = await startAwsJob(rig, Object.fromEntries(durations));
  const slipway = await rig.slipway(AWS_CONFIG);
  sandbox.clearCalls();
  const startedAt = Date.now();
  const ours = await converge(slipway, [document], LIMIT_MS);
  const calls = sandbox.calls();
  const starts = ['CreateNatGateway', 'CreateCluster', 'CreateStack'].map((name) => {
    const { time } = calls.find(({ action }) => action === name);
    return `${name} at ${figure((Date.parse(time) - startedAt) / 1000)} s`;
  });
  note(starts.join(', '));
  note(`calls: ${callProfile(calls)}`);
  const theirs = sum(Object.values(CRITICAL_PATH));
  compare('time to Ready', { ours, theirs, peer: 'the critical path', unit: 's', atMost: 1.05 });
  verdict('calls until Ready', String(calls.length), 'at most 250', calls.length <= 250);
}
