import { AWS_CONFIG, copyOf, startAwsJob } from './aws-job.js';
import { callProfile, compare, figure, note, verdict } from './report.js';
import { converge } from './rig.js';

const FLEET = 50;
const LIMIT_MS = 1_800_000;
/** EC2's documented buckets. EC2 has one for each action, and here all reads share one, as do all writes. */
const READS = { size: 100, perSecond: 20 };
const WRITES = { size: 50, perSecond: 5 };
/** Slipway's own bucket starts with five seconds' worth. */
const OWN_BURST = 5 * WRITES.perSecond;

function throttling({ size, perSecond }) {
  let [tokens, time] = [size, performance.now()];
  return () => {
    const now = performance.now();
    tokens = Math.min(size, tokens + ((now - time) / 1000) * perSecond);
    time = now;
    if (tokens < 1) return { effect: 'throttle' };
    tokens -= 1;
    return undefined;
  };
}

/** Fifty new Environments in one account that throttles, with the default rate budgets. */
export async function measureThrottle(rig) {
  const { sandbox, document } = await startAwsJob(rig);
  // The sandbox's variables would lift the budgets.
  delete process.env.SLIPWAY_CLOUD_RATES;
  const slipway = await rig.slipway({ ...AWS_CONFIG, cloudRates: {} });
  sandbox.intercept({ service: 'ec2', write: false }, throttling(READS));
  sandbox.intercept({ service: 'ec2', write: true }, throttling(WRITES));
  sandbox.clearCalls();
  const documents = Array.from({ length: FLEET }, (_, index) => copyOf(document, index));
  const ours = await converge(slipway, documents, LIMIT_MS);

  const calls = sandbox.calls().filter(({ service }) => service === 'ec2');
  const served = calls.filter(({ fault }) => !fault);
  const writes = served.filter(({ write }) => write);
  const reads = served.filter(({ write }) => !write);
  note(`EC2 served ${figure(writes.length)} writes and ${figure(reads.length)} reads`);
  note(`reads for each Environment: ${callProfile(reads, FLEET)}`);
  note(`writes for each Environment: ${callProfile(writes, FLEET)}`);
  const theirs = (writes.length - OWN_BURST) / WRITES.perSecond;
  compare(`time until ${FLEET} are Ready`, {
    ours,
    theirs,
    peer: 'the write budget',
    unit: 's',
    atMost: 1.15,
  });
  const refused = calls.length - served.length;
  verdict('calls that EC2 throttled', String(refused), 'none', refused === 0);
}
