import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromJson } from '@bufbuild/protobuf';
import { isReady, makeResource } from '@slipway/api';
import { EnvironmentSchema } from '@slipway/api/orchestrator';
import { environmentKind } from '@slipway/model';
import { Connection, remoteApi } from '@slipway/rpc';
import { startSandbox } from '@slipway/sandbox';
import { scratchDirectory, spawnProgram, startPostgres } from '@slipway/sandbox/programs';
import pg from 'pg';
import { timeCommand } from './processes.js';

const BIN = process.env.SLIPWAY_TEST_BIN;
const PROFILE_FLAGS = process.env.SLIPWAY_BENCH_PROFILE
  ? ['--cpu-prof', `--cpu-prof-dir=${process.env.SLIPWAY_BENCH_PROFILE}`]
  : [];

/** Starts what a measure needs, and stops it all in reverse order afterwards. */
export class Rig {
  private readonly cleanUps = [];

  static async during(work) {
    const rig = new Rig();
    try {
      return await work(rig);
    } finally {
      for (const cleanUp of rig.cleanUps.reverse()) await cleanUp();
    }
  }

  defer(cleanUp) {
    this.cleanUps.push(cleanUp);
  }

  async directory() {
    const scratch = await scratchDirectory('bench');
    this.defer(() => scratch.remove());
    return scratch.path;
  }

  async sandbox(options) {
    const sandbox = await startSandbox({ clusters: 'light', onProgress: console.error, ...options });
    this.defer(() => sandbox.stop());
    Object.assign(process.env, sandbox.env);
    return sandbox;
  }

  async postgres() {
    const server = await startPostgres({ settings: { fsync: 'on' }, onProgress: console.error });
    this.defer(() => server.stop());
    const client = new pg.Client(server.url);
    await client.connect();
    this.defer(() => client.end());
    const query = async (sql, values?) => (await client.query(sql, values)).rows;
    const [{ pidFile }] = await query(`select pg_read_file('postmaster.pid') as "pidFile"`);
    return { url: server.url, query, pid: Number.parseInt(pidFile) };
  }

  /** `slipway up` from the bundle, as a process of its own on a new PostgreSQL server unless one is given. */
  async slipway(config = {}, { database, bin = BIN } = {}) {
    const [postgres, directory] = [database ?? (await this.postgres()), await this.directory()];
    const write = (name, content) => {
      writeFileSync(join(directory, name), JSON.stringify(content));
      return join(directory, name);
    };
    const encryptionKeys = [Buffer.alloc(32, 'bench').toString('base64')];
    // The sandbox throttles nothing, and OpenTofu holds no call back either.
    const cloudRates = { all: 100_000 };
    const file = write('config.json', { databaseUrl: postgres.url, encryptionKeys, cloudRates, ...config });
    const args = [bin, 'up', '--port-base=0', `--data-dir=${directory}`, `--config=${file}`];
    const program = spawnProgram(process.execPath, [...PROFILE_FLAGS, ...args]);
    this.defer(async () => {
      // A profile takes longer to write than `stop` waits.
      if (PROFILE_FLAGS.length > 0 && process.kill(program.pid, 'SIGTERM')) await program.exited;
      await program.stop();
    });
    await program.waitUntil(() => existsSync(join(directory, 'endpoints.json')));
    const { services } = JSON.parse(readFileSync(join(directory, 'endpoints.json'), 'utf8'));
    const connection = new Connection('orchestrator', services.orchestrator.grpc);
    this.defer(() => connection.close());
    return {
      pid: program.pid,
      output: program.output,
      stop: program.stop,
      postgres,
      services,
      write,
      api: remoteApi(environmentKind, connection),
      // OpenTofu, too, gets none of the shell's variables.
      cli: (...words) =>
        timeCommand(process.execPath, [bin, ...words, `--data-dir=${directory}`], { env: {} }),
    };
  }
}

export const environmentOf = (document) =>
  makeResource(environmentKind, fromJson(EnvironmentSchema, document));

/** Calls `work` with each index below `count`, `width` at a time. */
export async function inFlight(width, count, work) {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
}

/** Applies the documents, and returns the seconds until a watch has shown each of them Ready. */
export async function converge({ api, output }, documents, limitMs) {
  const ready = new Set();
  const latest = new Map();
  const startedAt = performance.now();
  const watching = (async () => {
    for await (const { resource } of api.watch({}, AbortSignal.timeout(limitMs))) {
      if (!resource) continue;
      latest.set(resource.metadata.name, resource);
      ready[isReady(resource) ? 'add' : 'delete'](resource.metadata.name);
      if (ready.size === documents.length) return (performance.now() - startedAt) / 1000;
    }
    const { status } = [...latest.values()].find((resource) => !isReady(resource)) ?? {};
    const example = status?.conditions.map(({ message }) => message).join('; ');
    throw new Error(`${ready.size} of ${documents.length} were Ready in time: ${example}\n${output()}`);
  })();
  const applying = inFlight(32, documents.length, (index) => api.apply(environmentOf(documents[index])));
  return (await Promise.all([watching, applying]))[0];
}

export async function passesByKind({ services }) {
  const metrics = await (await fetch(`${services.orchestrator.http}/metrics`)).text();
  const counts = metrics.matchAll(/^slipway_pass_seconds_count\{kind="(\w+)",outcome="done"\} (\d+)/gm);
  return Object.fromEntries([...counts].map(([, kind, count]) => [kind, Number(count)]));
}
