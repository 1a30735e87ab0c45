import { setTimeout as sleep } from 'node:timers/promises';
import { loadRelease, RELEASES } from '../upgrade/releases.js';
import { cpuSeconds, peakMib, proportionalMib } from './processes.js';
import { callProfile, compare, figure, note, verdict } from './report.js';
import { converge, passesByKind, Rig } from './rig.js';
import { SWEEP_SECONDS, sweepAll } from './work-queues.js';

const LIMIT_MS = 3_600_000;
const QUIET_SECONDS = 20;

const SMALL_RANGES = { nodePrefix: 24, podPrefix: 21, servicePrefix: 24 };
/** With those, the default pool has no room for 10,000 networks. */
const TINY_RANGES = { nodePrefix: 26, podPrefix: 22, servicePrefix: 26 };

const documentOf = (index, isFirstRelease) => ({
  metadata: { name: `fleet-${index}` },
  spec: {
    provider: 'gcp',
    region: 'europe-west1',
    kubernetesVersion: '1.33',
    // One project's IAM policy has no room for an account for each of 2,000 clusters. The first release made none.
    ...(!isFirstRelease && { gke: { nodeServiceAccount: 'default' } }),
    nodePools: [{ name: 'workers', instanceType: 'e2-standard-4', min: 1, max: 3 }],
  },
});

async function build(rig, size, bin?) {
  const sandbox = await rig.sandbox({ clouds: ['gcp'] });
  const slipway = await rig.slipway({ cloudcontrol: size > 2000 ? TINY_RANGES : SMALL_RANGES }, { bin });
  const cpu = () => [
    cpuSeconds(slipway.pid),
    cpuSeconds(slipway.postgres.pid),
    cpuSeconds(process.pid, { descendants: false }),
  ];
  const before = cpu();
  const documents = Array.from({ length: size }, (_, index) => documentOf(index, bin !== undefined));
  const seconds = await converge(slipway, documents, LIMIT_MS);
  const [services, database, rest] = cpu().map((after, index) => after - before[index]);
  const clusters = (await sandbox.inventory()).filter(({ type }) => type === 'container:cluster');
  if (clusters.length !== size) throw new Error(`${size} Environments made ${clusters.length} clusters`);
  note(`${figure(size)} Ready in ${figure(seconds)} s`);
  note(
    `CPU seconds: services ${figure(services)}, PostgreSQL ${figure(database)}, sandbox and client ${figure(rest)}`,
  );
  return { slipway, sandbox, seconds, services };
}

/** The share of a core over a whole period: the time between sweeps, and one sweep of everything. */
async function idleShare({ pid, postgres }) {
  const cpuDuring = async (work) => {
    const before = [pid, postgres.pid].map((each) => cpuSeconds(each));
    await work();
    return [pid, postgres.pid].map((each, index) => cpuSeconds(each) - before[index]);
  };
  const sweep = await cpuDuring(() => sweepAll(postgres));
  const quiet = await cpuDuring(() => sleep(QUIET_SECONDS * 1000));
  const [services, database] = [0, 1].map(
    (index) => quiet[index] / QUIET_SECONDS + sweep[index] / SWEEP_SECONDS,
  );
  note(
    `a sweep takes ${figure(sweep[0])} CPU seconds, and between sweeps ${figure((100 * quiet[0]) / QUIET_SECONDS)}% of a core`,
  );
  note(`PostgreSQL: ${figure(100 * database)}% of a core, ${figure(proportionalMib(postgres.pid))} MiB`);
  return services;
}

/** A size that this run has measured already is not built again. */
const secondsFor = new Map();

/** A fleet beside a smaller one: the time until all are Ready, then its CPU when idle and its memory. */
async function compareFleets(rig, { small, large, timeRatio, idlePercent, mib }) {
  const theirs =
    secondsFor.get(small) ?? (await Rig.during(async (own) => (await build(own, small)).seconds));
  const { slipway, seconds } = await build(rig, large);
  secondsFor.set(large, seconds);
  compare(`time until ${figure(large)} are Ready`, {
    ours: seconds,
    theirs,
    peer: `${figure(small)} Environments`,
    unit: 's',
    atMost: timeRatio,
  });
  const percent = 100 * (await idleShare(slipway));
  verdict('CPU when idle', `${figure(percent)}% of a core`, `under ${idlePercent}%`, percent < idlePercent);
  const peak = peakMib(slipway.pid);
  verdict('peak memory', `${figure(peak)} MiB`, `under ${figure(mib)} MiB`, peak < mib);
}

export function measureFleet(rig) {
  const large = Number(process.env.SLIPWAY_BENCH_FLEET ?? 2000);
  return compareFleets(rig, { small: large / 10, large, timeRatio: 12, idlePercent: 10, mib: 1536 });
}

export const measureLargeFleet = (rig) =>
  compareFleets(rig, { small: 2000, large: 10_000, timeRatio: 6.5, idlePercent: 15, mib: 2560 });

/** The services' CPU time for 200 new Environments, beside that of the first release. */
export async function measureCpu() {
  const size = 200;
  const costWith = (bin?) =>
    Rig.during(async (rig) => {
      const { slipway, sandbox, services } = await build(rig, size, bin);
      const passes = Object.entries(await passesByKind(slipway));
      note(`passes for each: ${passes.map(([kind, count]) => `${kind} ${figure(count / size)}`).join(', ')}`);
      note(`calls for each: ${callProfile(sandbox.calls(), size)}`);
      return services;
    });
  const [first] = RELEASES;
  const ours = await costWith();
  const theirs = await costWith((await loadRelease(first)).bin);
  compare("the services' CPU time", {
    ours,
    theirs,
    peer: `release ${first.version}`,
    unit: 's',
    atMost: 0.5,
  });
}
