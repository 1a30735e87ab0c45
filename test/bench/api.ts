import { EnvironmentService } from '@slipway/api/orchestrator';
import { awsDocument } from './aws-job.js';
import { thinGrpcClient } from './grpc-client.js';
import { startKubernetes } from './kubernetes.js';
import { cpuSeconds } from './processes.js';
import { compare, figure, median, note, percentile } from './report.js';
import { environmentOf, inFlight } from './rig.js';

const WIDTH = 32;
const WARM_UP = 2000;
const ROUNDS = 3;
const COUNTS = { applies: 2000, gets: 5000, oneWriter: 500, manyWriters: 1500 };
const WATCH_LIMIT_MS = 120_000;

async function startSlipway(rig, document) {
  const { api, pid, postgres, services } = await rig.slipway({ workers: 0 });
  const { call, stream } = thinGrpcClient(rig, services.orchestrator.grpc);
  const { applyEnvironment, getEnvironment, watchEnvironments } = EnvironmentService.method;
  const { apiVersion, kind, spec } = environmentOf(document);
  return {
    pids: [pid, postgres.pid],
    create: (name) => call(applyEnvironment, { apiVersion, kind, metadata: { name }, spec }),
    get: (name) => call(getEnvironment, { name }),
    async *watchNames(signal) {
      const { resourceVersion } = await api.list({ pageSize: 1 });
      for await (const { resource } of stream(watchEnvironments, { resourceVersion }, signal))
        yield resource?.metadata.name;
    },
  };
}

async function throughput({ pids }, count, work) {
  const cpu = () =>
    [...pids, process.pid].map((pid) => cpuSeconds(pid, { descendants: pid !== process.pid }));
  const [before, startedAt] = [cpu(), performance.now()];
  await inFlight(WIDTH, count, work);
  const perSecond = count / ((performance.now() - startedAt) / 1000);
  return { perSecond, cpuMs: cpu().map((seconds, index) => ((seconds - before[index]) * 1000) / count) };
}

/** The 99th percentile of the milliseconds from sending a write to receiving its event. */
async function watchDelay(server, prefix, writers, count) {
  const stop = new AbortController();
  const limit = setTimeout(() => stop.abort(), WATCH_LIMIT_MS);
  const names = server.watchNames(stop.signal);
  // The first item names nothing, and says that the watch is open.
  await names.next();
  const sentAt = new Map();
  const delays = [];
  const receive = async () => {
    for await (const name of names) if (delays.push(performance.now() - sentAt.get(name)) === count) return;
    throw new Error(`the watch ended after ${delays.length} of ${count} events`);
  };
  const send = (index) => {
    sentAt.set(`${prefix}-${index}`, performance.now());
    return server.create(`${prefix}-${index}`);
  };
  await Promise.all([receive(), inFlight(writers, count, send)]);
  clearTimeout(limit);
  stop.abort();
  return percentile(delays, 0.99);
}

async function round(server, number) {
  return {
    applies: await throughput(server, COUNTS.applies, (index) => server.create(`new-${number}-${index}`)),
    gets: await throughput(server, COUNTS.gets, (index) => server.get(`warm-${index % WARM_UP}`)),
    oneWriter: await watchDelay(server, `one-${number}`, 1, COUNTS.oneWriter),
    manyWriters: await watchDelay(server, `many-${number}`, WIDTH, COUNTS.manyWriters),
  };
}

function describe({ applies, gets, oneWriter, manyWriters }) {
  const rate = ({ perSecond, cpuMs }) => `${figure(perSecond)}/s (${cpuMs.map(figure).join(' + ')})`;
  return `applies ${rate(applies)}, gets ${rate(gets)}, watch p99 ${figure(oneWriter)} and ${figure(manyWriters)} ms`;
}

/** Applies, gets and watch delay, in rounds that alternate between the two servers. */
export async function measureApi(rig) {
  const document = awsDocument();
  const servers = {
    Slipway: await startSlipway(rig, document),
    'kube-apiserver': await startKubernetes(rig, document.spec),
  };
  const rounds = { Slipway: [], 'kube-apiserver': [] };
  for (const server of Object.values(servers)) {
    await inFlight(WIDTH, WARM_UP, (index) =>
      server.create(`warm-${index}`).then(() => server.get(`warm-${index}`)),
    );
  }
  note('in brackets: CPU milliseconds per call in the server, its database and the client');
  for (let number = 1; number <= ROUNDS; number++) {
    for (const [name, server] of Object.entries(servers)) {
      rounds[name].push(await round(server, number));
      note(`${name}: ${describe(rounds[name].at(-1))}`);
    }
  }
  const row = (measure, pick, target) => {
    const [ours, theirs] = Object.values(rounds).map((results) => median(results.map(pick)));
    compare(measure, { ours, theirs, peer: 'kube-apiserver', ...target });
  };
  row('durable applies', ({ applies }) => applies.perSecond, { unit: 'a second', atLeast: 1.5 });
  row('gets', ({ gets }) => gets.perSecond, { unit: 'a second', atLeast: 2 });
  row('write to event, p99, one writer', ({ oneWriter }) => oneWriter, { unit: 'ms', atMost: 1 });
  row(`write to event, p99, ${WIDTH} writers`, ({ manyWriters }) => manyWriters, { unit: 'ms', atMost: 1 });
}
