import type { Kind, Resource, ResourceApi, ServiceName } from '@slipway/api';
import type { Caller } from '@slipway/api/orchestrator';
import {
  Cache,
  Controller,
  FormerOwners,
  type MethodHooks,
  planWith,
  type Reconciler,
  registerReconciler,
  StandardMethods,
} from '@slipway/controller';
import { type Call, Connection, type Route, type Site, standardRoutes } from '@slipway/rpc';
import type { Migration, Store } from '@slipway/store';
import type { Logger } from '@slipway/telemetry';
import type { Access } from './access/access.js';
import { auditedApi } from './access/audit.js';
import { withTenancy } from './adoption.js';
import { CloudBudget } from './cloud-budget/cloud-budget.js';
import type { BucketsOf } from './cloud-budget/pooled-apis.js';
import { type Config, hasAuth } from './config.js';
import { checkGrants, withinGrants } from './grants.js';
import { checkProfile } from './profiles.js';
import type { StandaloneGuard } from './standalone.js';

export type PeerName = Exclude<ServiceName, 'orchestrator'>;

export interface ServiceDefinition {
  readonly name: ServiceName;
  /** The service's own tables, beside the store's. */
  readonly migrations?: readonly Migration[];
  /** Registers kinds and routes. Nothing runs or listens until it has returned. */
  setUp(context: ServiceContext): void | Promise<void>;
  /** What the HTTP port serves to browsers. */
  site?(config: Config, log: Logger): Site | undefined;
}

export const PEER_FIELDS = {
  cloudcontrol: 'cloudcontrol',
  'cluster-operator': 'clusterOperator',
  'nodepool-stack': 'nodepoolStack',
  configmap: 'configmap',
} as const satisfies Record<PeerName, string>;

/** What a service builds itself from. */
export class ServiceContext {
  readonly routes: Route[] = [];
  /** Give its hooks to every cloud client. */
  readonly cloudBudget: CloudBudget;
  private readonly controllers = new Map<
    string,
    Pick<Controller<Resource>, 'sync' | 'start' | 'stopPasses' | 'stop'>
  >();
  private readonly remoteCaches: Pick<Cache<Resource>, 'start' | 'stop'>[] = [];
  private readonly connections = new Map<PeerName, Connection>();
  private readonly cleanUps: (() => void | Promise<void>)[] = [];

  constructor(
    readonly config: Config,
    readonly store: Store,
    readonly log: Logger,
    private readonly access: Access,
    bucketsOf: BucketsOf,
    private readonly standalone?: StandaloneGuard,
  ) {
    this.cloudBudget = new CloudBudget(bucketsOf, config);
  }

  /** The one controller of a kind that this service stores, with its `client` and `cache`. */
  controller<R extends Resource>(kind: Kind<R>): Controller<R> {
    const { store, log, config } = this;
    const options = { store, log, workers: config.workers, resyncMs: config.sweepSeconds * 1000 };
    const controller = this.controllers.get(kind.name) ?? new Controller(kind, options);
    this.controllers.set(kind.name, controller);
    return controller as Controller<R>;
  }

  /** The one registration that a kind needs: the control loop, and the standard methods. */
  manage<R extends Resource, O, M extends object>(
    kind: Kind<R>,
    reconciler: Reconciler<R, O, M>,
    { admit }: Pick<MethodHooks<R>, 'admit'> = {},
  ): ResourceApi<R> {
    const { config, store, log } = this;
    const checked = withTenancy(config, withinGrants(config, kind, reconciler));
    const formerOwners = new FormerOwners(store, config.installation, hasAuth(config));
    registerReconciler(this.controller(kind), checked, {
      visibilityMs: config.visibilitySeconds * 1000,
      formerOwners,
    });
    return this.expose(kind, {
      admit,
      plan: (subject) => planWith(kind, checked, subject, log, formerOwners),
    });
  }

  /** Serves the standard methods of a kind that has handlers of its own. */
  expose<R extends Resource>(kind: Kind<R>, hooks: MethodHooks<R>): ResourceApi<R> {
    const refuseStandalone = this.standalone?.guard(kind);
    const api = new StandardMethods(this.controller(kind).client, {
      ...hooks,
      async confirm(next, current, pending) {
        await refuseStandalone?.(next, current);
        return hooks.confirm?.(next, current, pending);
      },
      admit: (wanted, current) => [
        ...checkProfile(this.config, wanted),
        ...(hooks.admit?.(wanted, current) ?? []),
      ],
      admitValid: (wanted) => checkGrants(this.config, kind, wanted),
    });
    this.addRoutes(standardRoutes(api));
    return auditedApi(api, this.access.audit);
  }

  /** For RPCs beyond the standard ones; see `route`. */
  addRoutes(routes: readonly Route[]): void {
    this.routes.push(...routes);
  }

  peer(name: PeerName): Connection {
    const connection =
      this.connections.get(name) ??
      new Connection(name, this.config.peers[PEER_FIELDS[name]], this.access.connectionTo(name));
    this.connections.set(name, connection);
    return connection;
  }

  /** A cache of another service's kind. Starting does not wait for it, since that service may be down. */
  remoteCache<R extends Resource>(api: ResourceApi<R>): Cache<R> {
    const cache = new Cache(api, this.log);
    this.remoteCaches.push(cache);
    return cache;
  }

  /**
   * Whether a caller, as `metadata.updatedBy` names them, may still edit in a namespace: by today's
   * bindings, and the groups that they last showed to this service.
   */
  mayEdit(caller: string, namespace: string): Promise<boolean> {
    return this.access.holds(caller, 'editor', namespace);
  }

  /** As `mayEdit`, for a plan. */
  mayPlan(caller: string, namespace: string): Promise<boolean> {
    return this.access.holds(caller, 'planner', namespace);
  }

  /** As `mayEdit`, for what only an admin may do. */
  isAdmin(caller: string, namespace: string): Promise<boolean> {
    return this.access.holds(caller, 'admin', namespace);
  }

  /** Who makes this call, and the roles that they hold. */
  describeCaller(call: Call): Promise<Caller> {
    return this.access.describeCaller(call);
  }

  onStop(cleanUp: () => void | Promise<void>): void {
    this.cleanUps.push(cleanUp);
  }

  /** Every cache is filled before any pass runs, since handlers look up other kinds. */
  async start(): Promise<void> {
    const controllers = [...this.controllers.values()];
    await Promise.all(controllers.map((controller) => controller.sync()));
    for (const cache of this.remoteCaches) void cache.start();
    await Promise.all(controllers.map((controller) => controller.start()));
  }

  async stopPasses(graceMs: number): Promise<void> {
    await Promise.all([...this.controllers.values()].map((controller) => controller.stopPasses(graceMs)));
  }

  async stop(): Promise<void> {
    await Promise.all([...this.controllers.values(), ...this.remoteCaches].map((part) => part.stop()));
    for (const cleanUp of this.cleanUps) await cleanUp();
    for (const connection of this.connections.values()) connection.close();
  }
}
