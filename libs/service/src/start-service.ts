import type { RequestListener } from 'node:http';
import type { ServiceName } from '@slipway/api';
import { markRestored } from '@slipway/controller';
import { messageOf } from '@slipway/errors';
import { type Endpoints, isLoopback, type Pages, type RunningServer, serve } from '@slipway/rpc';
import { type Database, openStore, RestoreDetector, type Store } from '@slipway/store';
import { gauge, type Logger, type Reading, type Telemetry } from '@slipway/telemetry';
import { openAccess, type Siblings } from './access/access.js';
import { metricsPage } from './access/scrapes.js';
import { type Config, portsOf } from './config.js';
import { openBuckets } from './cloud-budget/pooled-apis.js';
import { ServiceContext, type ServiceDefinition } from './context.js';
import { StandaloneGuard } from './standalone.js';
import { countStuck } from './stuck-resources.js';

const PRUNE_EVERY_MS = 10 * 60 * 1000;
/** A little less, so that one replica prunes in each period however many there are. */
const PRUNE_REST_MS = 9 * 60 * 1000;
/** Callers look the service's name up again when a connection ends, and so find new replicas. */
const CONNECTION_AGE_MS = 5 * 60 * 1000;
const RESTORE_CHECK_EVERY_MS = 60 * 1000;
const DAY_MS = 24 * 60 * 60 * 1000;

type Phase = 'starting' | 'ready' | 'stopping';

/** What the services of one process share. */
export interface Host {
  readonly database: Database;
  readonly log: Logger;
  readonly telemetry: Telemetry;
  readonly siblings?: Siblings;
}

export interface RunningService extends Endpoints {
  /** Fails readiness, and ends the passes within `graceMs`. Calls are still answered. */
  withdraw(graceMs: number): Promise<void>;
  /** Closes the ports, cutting the calls that outlast `graceMs`. */
  stop(graceMs: number): Promise<void>;
}

export async function startService(
  definition: ServiceDefinition,
  config: Config,
  host: Host,
): Promise<RunningService> {
  const { name, migrations } = definition;
  const log = host.log.child({ service: name });
  const schema = `slipway_${name.replaceAll('-', '_')}`;
  const store = await openStore(host.database, { schema, migrations, encryptionKeys: config.encryptionKeys });
  let context: ServiceContext | undefined;
  let server: RunningServer | undefined;
  let phase: Phase = 'starting';
  const enter = (next: Phase): void => {
    phase = next;
    server?.setServing(next === 'ready');
  };
  const withdraw = async (graceMs: number): Promise<void> => {
    enter('stopping');
    await context?.stopPasses(graceMs);
  };
  const stop = async (graceMs: number): Promise<void> => {
    await server?.close(graceMs);
    await context?.stop();
    await store.close();
  };
  try {
    const checkForRestore = restoreCheckOf(store, config, log);
    await checkForRestore();
    await reportUnreadableSecrets(store, log);
    const access = await openAccess(name, config, store, log, host.siblings);
    const standalone = name === 'orchestrator' ? undefined : new StandaloneGuard(store);
    await standalone?.migrate();
    const buckets = await openBuckets(name, store, log);
    context = new ServiceContext(config, store, log, access, buckets.bucketsOf, standalone);
    context.onStop(buckets.close);
    if (standalone) context.addRoutes([standalone.route()]);
    await definition.setUp(context);
    startPeriodicTasks(context, checkForRestore);
    registerGauges(context, name);
    server = await serve({
      ...access.server,
      routes: context.routes,
      pages: pagesOf(store, metricsPage(config, host.telemetry), () => phase),
      site: definition.site?.(config, log),
      host: config.host,
      grpcPort: config.grpcPort ?? portsOf(name).grpcPort,
      httpPort: config.httpPort ?? portsOf(name).httpPort,
      connectionAgeMs: isLoopback(config.host) ? undefined : CONNECTION_AGE_MS,
      log,
    });
    enter('starting');
    await context.start();
    enter('ready');
    log.info({ grpc: server.grpc, http: server.http }, 'listening');
    return { grpc: server.grpc, http: server.http, withdraw, stop };
  } catch (error) {
    await stop(0);
    throw error;
  }
}

function answers(database: Database): Promise<boolean> {
  return database.query('select 1').then(
    () => true,
    () => false,
  );
}

function pagesOf({ database }: Store, metrics: RequestListener, phase: () => Phase): Pages {
  const readiness: RequestListener = (_, response) => {
    if (phase() !== 'ready') {
      response.writeHead(503).end(`${phase()}\n`);
      return;
    }
    void answers(database).then((isUp) =>
      isUp ? response.end('ready\n') : response.writeHead(503).end('the database is unavailable\n'),
    );
  };
  return new Map<string, RequestListener>([
    ['/healthz', (_, response) => response.end('alive\n')],
    ['/readyz', readiness],
    ['/metrics', metrics],
  ]);
}

function restoreCheckOf(
  { database, schema }: Store,
  { restoreId }: Config,
  log: Logger,
): () => Promise<void> {
  const detector = new RestoreDetector(database, schema, { restoreId, mark: markRestored });
  return async () => {
    const records = await detector.check();
    if (records > 0)
      log.warn({ records }, 'the database was restored; each record is checked before it acts');
  };
}

function startPeriodicTasks(context: ServiceContext, checkForRestore: () => Promise<void>): void {
  const { store, config, log } = context;
  const every = (ms: number, what: string, task: () => Promise<void>): (() => void) => {
    const run = (): void => void task().catch((err: unknown) => log.warn({ err }, `cannot ${what}`));
    const timer = setInterval(run, ms);
    context.onStop(() => clearInterval(timer));
    return run;
  };
  every(RESTORE_CHECK_EVERY_MS, 'check for a restore', checkForRestore);
  const prune = every(PRUNE_EVERY_MS, 'prune old records', () =>
    store.prune(config.retentionDays * DAY_MS, PRUNE_REST_MS),
  );
  // Prune at once too, in case no replica lives for a whole period. On PGlite that would hold up the start.
  if (!store.database.embedded) prune();
}

function registerGauges(context: ServiceContext, service: ServiceName): void {
  const { store } = context;
  const report = (...declaration: Parameters<typeof gauge>): void => context.onStop(gauge(...declaration));
  const backlog = (field: 'depth' | 'oldestSeconds') => async (): Promise<Reading[]> =>
    (await store.queue.backlog()).map((row) => [row[field], { kind: row.kind }]);
  const isUp = async (): Promise<Reading[]> => [[Number(await answers(store.database)), {}]];
  report('slipway_stuck_resources', 'Resources that need a person, by cause', () =>
    countStuck(store, service),
  );
  report('slipway_queue_depth', 'Keys that are due and unclaimed', backlog('depth'));
  report('slipway_queue_age_seconds', 'How long the oldest due key has waited', backlog('oldestSeconds'));
  report('slipway_database_up', 'Whether the database answers', isUp);
}

/**
 * A key that was dropped too early would otherwise show only when a kubeconfig is next used, perhaps
 * after the key is gone for good. The service still starts, since all else works without it.
 */
async function reportUnreadableSecrets({ resources, keyring }: Store, log: Logger): Promise<void> {
  const counts = new Map<string, number>();
  await resources.reseal((sealed) => {
    try {
      keyring.open(sealed);
    } catch (error) {
      const why = messageOf(error);
      counts.set(why, (counts.get(why) ?? 0) + 1);
    }
    return sealed;
  });
  for (const [why, count] of counts) log.error({ count }, `cannot decrypt what is stored: ${why}`);
}
