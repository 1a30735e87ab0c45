import { environmentKind, rolloutKind } from '@slipway/model';
import { startPostgres } from '@slipway/sandbox/programs';
import { orchestrator } from '../../services/orchestrator/test/rollout-service.js';
import { eventually, resourceOf, startServices } from '../support/harness.js';
import { figure, note, verdict } from './report.js';

const [SMALL, LARGE] = [200, 2000];
const SPEC = { provider: 'gcp', region: 'europe-west1', kubernetesVersion: '1.33' };
const WAVES = [{ count: 1 }, { percent: 10, maxConcurrent: 10 }, { percent: 100, maxConcurrent: 50 }];

/** Adds up what is sent to the database for a Rollout's record, memo, members and claims. */
function counting(database, totals) {
  const count = (sql, parameters = []) => {
    const own = sql.includes('commit_batch')
      ? JSON.parse(parameters[0] ?? '[]').filter(({ kind }) => kind === 'Rollout')
      : [];
    if (/insert into \S+rollout_/.test(sql)) own.push(parameters);
    totals.writes += own.length;
    for (const write of own) totals.bytes += JSON.stringify(write).length;
  };
  const noted = (query) => (sql, parameters) => {
    count(sql, parameters);
    return query(sql, parameters);
  };
  const { query, transaction } = database;
  database.query = noted(query);
  database.transaction = (work, limit) =>
    transaction((handle) => work({ ...handle, query: noted(handle.query) }), limit);
}

async function costOf(size) {
  const totals = { writes: 0, bytes: 0 };
  const postgres = await startPostgres();
  let records;
  const setUp = (context) => {
    counting(context.store.database, totals);
    records = context.controller(rolloutKind).client;
    return orchestrator.setUp(context);
  };
  const services = await startServices([{ ...orchestrator, setUp }], { databaseUrl: postgres.url });
  try {
    const names = Array.from({ length: size }, (_, index) => `member-${index}`);
    for (let first = 0; first < size; first += 50) {
      const batch = names.slice(first, first + 50);
      await Promise.all(
        batch.map((name) => services.api(environmentKind).apply(resourceOf(environmentKind, name, SPEC))),
      );
    }
    const rollout = resourceOf(rolloutKind, 'tag', {
      selector: '*',
      patch: { tags: { v: '2' } },
      waves: WAVES,
    });
    const planning = await cpuSecondsOf(() => services.api(rolloutKind).plan(rollout));
    const running = await cpuSecondsOf(async () => {
      await services.api(rolloutKind).apply(rollout);
      await eventually(async () => {
        if ((await records.get(rollout.metadata)).status.state !== 'Ready')
          throw new Error('the rollout has not ended');
      }, 3_600_000);
    });
    note(
      `${size} members: ${figure(totals.writes)} writes, ${figure(totals.bytes / 1e6)} MB, CPU ${figure(running)} s; the plan ${figure(planning)} s`,
    );
    return totals;
  } finally {
    await services.stop();
    await postgres.stop();
  }
}

async function cpuSecondsOf(work) {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

/** What a Rollout writes, over Environments that have no children and are Ready at once. */
export async function measureRollout() {
  const [small, large] = [await costOf(SMALL), await costOf(LARGE)];
  const ratio = large.bytes / small.bytes;
  verdict('bytes written for ten times the members', `ratio ${figure(ratio)}`, 'at most 12', ratio <= 12);
}
