import { actingAs, isDeleting, keyOf, type Kind, type Resource, type ResourceName } from '@slipway/api';
import { hasReason, SlipwayError, toSlipwayError } from '@slipway/errors';
import type { Completion, Store } from '@slipway/store';
import { inSpan, type Logger, timer } from '@slipway/telemetry';
import { Cache } from './cache.js';
import { Client } from './client.js';
import { Crowd } from './crowd.js';
import { assertUnderstood } from './codec.js';
import type { Lease } from './lease.js';
import { Pass } from './pass.js';
import { Probes } from './probes.js';
import { Worker } from './worker.js';

const recordPass = timer('slipway_pass_seconds', 'Passes of the control loop, by outcome');

/** Gets null if the object is gone. Returns the object for the next handler, or nothing for "unchanged". */
export type Handler<R extends Resource> = (object: R | null, pass: Pass<R>) => Promise<R | null | undefined>;

export interface ControllerOptions {
  readonly store: Store;
  readonly log: Logger;
  /** How many passes run at once; with 0, none do. */
  readonly workers?: number;
  /** The time from one pass to the next if nothing happens. Without it there is no periodic pass. */
  readonly resyncMs?: number;
  readonly leaseMs?: number;
}

/** Thrown by a handler to stop without failing. In `onRemove` it keeps the finalizer. It asks for no next pass. */
export function skip(): SlipwayError {
  return new SlipwayError('Canceled', 'skipped', { reason: 'Skip' });
}
export const isSkip = hasReason('Skip');

export function finalizerOf(handlerName: string): string {
  return `slipway.dev/${handlerName}`;
}

/** Runs handlers over the objects of one kind, from a durable queue of their keys. */
export class Controller<R extends Resource> {
  readonly client: Client<R>;
  readonly log: Logger;
  private readonly handlers: { name: string; handle: Handler<R> }[] = [];
  private readonly finalizers: string[] = [];
  private readonly polling = new Crowd();
  private readonly probes = new Probes(this.polling);
  private sharedCache: Cache<R> | undefined;
  private worker: Worker | undefined;

  constructor(
    readonly kind: Kind<R>,
    private readonly options: ControllerOptions,
  ) {
    this.client = new Client(kind, options.store);
    this.log = options.log.child({ kind: kind.name });
  }

  /** A cache costs memory, so it is kept only if something asks for it before `start`. */
  get cache(): Cache<R> {
    if (!this.sharedCache && this.worker) throw new Error('ask for the cache before the controller starts');
    return (this.sharedCache ??= new Cache(this.client, this.log));
  }

  /** Runs for every key: creates, updates, objects being deleted, and objects that are gone. */
  onChange(name: string, handle: Handler<R>): void {
    this.handlers.push({ name, handle });
  }

  /**
   * Owns the finalizer `slipway.dev/<name>`, so the name must never change. Register it before any
   * handler that creates things. Success lets the object go; an error or `skip()` keeps it.
   */
  onRemove(name: string, cleanUp: (object: R, pass: Pass<R>) => Promise<void>): void {
    const finalizer = finalizerOf(name);
    this.finalizers.push(finalizer);
    this.onChange(name, async (object, pass) => {
      if (!object) return null;
      const deleting = isDeleting(object);
      if (deleting !== object.metadata.finalizers.includes(finalizer)) return null;
      if (deleting) await cleanUp(object, pass);
      const edit = ({ metadata }: R): void => {
        // One write adds the finalizers of all handlers.
        metadata.finalizers = metadata.deleteTime
          ? metadata.finalizers.filter((other) => other !== finalizer)
          : [...new Set([...metadata.finalizers, ...this.finalizers])];
      };
      await pass.client.patch(object.metadata, edit, { quiet: !deleting });
      return null;
    });
  }

  enqueue(name: ResourceName): Promise<void> {
    return this.enqueueAfter(name, 0);
  }

  enqueueAfter(name: ResourceName, ms: number): Promise<void> {
    return this.options.store.queue.enqueue(this.client.keyOf(name), ms);
  }

  /** `enqueue` for cache listeners, which cannot wait. If it fails, the periodic pass makes up for it. */
  nudge(name: ResourceName, afterMs = 0): void {
    this.enqueueAfter(name, afterMs).catch((err: unknown) =>
      this.log.warn({ err, name: name.name }, 'cannot queue a pass'),
    );
  }

  /** Resolves when the cache, if there is one, is filled. */
  async sync(): Promise<void> {
    await this.sharedCache?.start();
  }

  async start(): Promise<void> {
    const { store, workers = 16, leaseMs = 10_000 } = this.options;
    await this.sync();
    this.worker = new Worker({
      queue: store.queue,
      kind: this.kind.name,
      concurrency: workers,
      leaseMs,
      log: this.log,
      handle: (lease) => this.trace(lease),
    });
  }

  /** Claims no more work, and cuts off the passes that outlast `graceMs`. The cache stays current. */
  async stopPasses(graceMs: number): Promise<void> {
    await this.worker?.stop(graceMs);
    this.probes.stopAll();
  }

  async stop(): Promise<void> {
    await this.worker?.stop();
    this.probes.stopAll();
    await this.sharedCache?.stop();
  }

  private trace(lease: Lease): Promise<Completion> {
    const { kind, namespace, name, traceparent } = lease.claim;
    const attributes = { 'slipway.kind': kind, 'slipway.namespace': namespace, 'slipway.name': name };
    return inSpan(`pass ${kind}`, { kind: 'consumer', attributes, parent: traceparent }, () =>
      this.run(lease),
    );
  }

  private async run(lease: Lease): Promise<Completion> {
    const startedAt = performance.now();
    const { store, resyncMs } = this.options;
    const key = keyOf(lease.claim);
    this.probes.stop(key);
    // Read after the claim, not with it: the claim's snapshot may predate the write that queued the key.
    const loaded = await this.client.load(lease.claim);
    if (loaded) assertUnderstood(loaded.resource);
    const pass = new Pass(this.kind, store, lease, loaded, this.log.child({ key }), this.polling);
    const succeeded = await actingAs(loaded?.resource.metadata.updatedBy ?? '', () => this.runHandlers(pass));
    recordPass(startedAt, { kind: this.kind.name, outcome: succeeded ? 'done' : 'failed' });
    const completion = pass.completion(resyncMs);
    if (pass.probing && succeeded && !lease.revoked)
      this.probes.start(key, pass.probing, completion.afterMs ?? 0, () => this.nudge(lease.claim));
    return completion;
  }

  private async runHandlers(pass: Pass<R>): Promise<boolean> {
    for (const { name, handle } of this.handlers) {
      try {
        const returned = await handle(pass.object, pass);
        if (returned && pass.object) pass.object = returned;
      } catch (err) {
        if (isSkip(err)) continue;
        pass.errors.push(err);
        const { kind, reason, message } = toSlipwayError(err);
        if (kind === 'Internal') pass.log.error({ err, handler: name }, 'a handler failed');
        else pass.log.warn({ reason, handler: name }, message);
      }
    }
    return pass.errors.length === 0;
  }
}
