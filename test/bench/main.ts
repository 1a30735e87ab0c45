import { cpus, loadavg, totalmem } from 'node:os';
import { measureApi } from './api.js';
import { measureCpu, measureFleet, measureLargeFleet } from './fleet.js';
import { measureJob } from './job.js';
import { figure } from './report.js';
import { measureReady } from './ready.js';
import { Rig } from './rig.js';
import { measureRollout } from './rollout.js';
import { measureSweep } from './sweep.js';
import { measureThrottle } from './throttle.js';

const MEASURES = {
  job: measureJob,
  ready: measureReady,
  api: measureApi,
  sweep: measureSweep,
  throttle: measureThrottle,
  cpu: measureCpu,
  fleet: measureFleet,
  rollout: measureRollout,
  'large-fleet': measureLargeFleet,
};
/** These run only when they are named. */
const LONG = ['large-fleet'];

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(MEASURES, name));
if (unknown) {
  console.error(`error: there is no measure "${unknown}"; choose among ${Object.keys(MEASURES).join(', ')}`);
  process.exit(2);
}
if (process.platform !== 'linux') {
  console.error('error: the benchmark reads memory and CPU time from /proc; run it on Linux');
  process.exit(2);
}

const gib = figure(totalmem() / 2 ** 30);
console.log(`${cpus().length} cores of ${cpus()[0].model}, ${gib} GiB, Node ${process.version}`);
for (const name of asked.length > 0 ? asked : Object.keys(MEASURES).filter((each) => !LONG.includes(each))) {
  console.log(`\n${name} (load average at the start: ${figure(loadavg()[0])})`);
  await Rig.during(MEASURES[name]);
}
process.exit();
