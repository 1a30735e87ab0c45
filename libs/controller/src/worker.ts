import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { endsWithin } from '@slipway/errors';
import { type Completion, GATHER_MS, isBusy, type Subscription, type WorkQueue } from '@slipway/store';
import type { Logger } from '@slipway/telemetry';
import { Lease } from './lease.js';

/** A pass that has run this long in a process with time to spare is waiting for something outside. */
const STALLED_MS = 1000;
/** Bounds the memory and the leases that stalled passes hold. */
const PASSES_PER_WORKER = 16;

/** A stalled pass gives its worker up, so that a slow cloud holds up nobody else. */
function freeWorkers(workers: number, running: readonly Lease[]): number {
  if (!isBusy()) for (const lease of running) lease.stalled ||= lease.ageMs() >= STALLED_MS;
  const working = running.filter(({ stalled }) => !stalled).length;
  return Math.min(workers - working, workers * PASSES_PER_WORKER - running.length);
}

/** Notifications are only a hint; polling is the backstop. */
const POLL_MS = 2000;
const RENEWALS_PER_LEASE = 4;

export interface WorkerOptions {
  readonly queue: WorkQueue;
  readonly kind: string;
  readonly concurrency: number;
  readonly leaseMs: number;
  readonly log: Logger;
  readonly handle: (lease: Lease) => Promise<Completion>;
}

/** Claims due keys of one kind, keeps their leases alive while they run, and hands them back. */
export class Worker {
  private readonly running = new Map<Lease, Promise<void>>();
  private readonly wakeUps: Subscription;
  private readonly renewal: NodeJS.Timeout;
  private readonly loop: Promise<void>;
  private stopping = false;

  constructor(private readonly options: WorkerOptions) {
    this.wakeUps = options.queue.subscribe(options.kind);
    this.renewal = setInterval(() => void this.renew(), options.leaseMs / RENEWALS_PER_LEASE);
    this.loop = this.run();
  }

  /** Waits for the passes under way. Those that outlast `graceMs` lose their leases to other replicas. */
  async stop(graceMs?: number): Promise<void> {
    this.stopping = true;
    this.wakeUps.wake();
    await this.loop;
    const passes = Promise.all(this.running.values());
    await (graceMs === undefined ? passes : endsWithin(graceMs, passes));
    await Promise.all([...this.running.keys()].map((lease) => this.handBack(lease)));
    clearInterval(this.renewal);
    this.wakeUps.close();
  }

  private async run(): Promise<void> {
    while (!this.stopping) {
      let nextInMs: number | null = null;
      try {
        nextInMs = await this.claim();
      } catch (err) {
        this.options.log.warn({ err }, 'cannot claim work');
      }
      await this.wakeUps.wait(Math.min(nextInMs ?? POLL_MS, POLL_MS));
      if (isBusy()) await sleep(GATHER_MS);
    }
  }

  private async claim(): Promise<number | null> {
    const { queue, kind, leaseMs, concurrency } = this.options;
    const limit = freeWorkers(concurrency, [...this.running.keys()]);
    if (limit === 0) return this.running.size > 0 ? STALLED_MS : null;
    const askedAt = performance.now();
    const { claims, nextInMs } = await queue.claim(kind, { limit, leaseMs, running: this.fences() });
    for (const claim of claims) {
      const lease = new Lease(claim, askedAt, leaseMs);
      this.running.set(lease, this.work(lease));
    }
    return claims.length === limit ? STALLED_MS : nextInMs;
  }

  private async work(lease: Lease): Promise<void> {
    const { queue, handle, log } = this.options;
    try {
      const completion = await lease.during(() => handle(lease));
      if (!lease.revoked) await queue.finish(lease.claim, completion);
    } catch (err) {
      log.warn({ err, name: lease.claim.name }, 'cannot finish a pass; it runs again when its lease ends');
    }
    this.running.delete(lease);
    this.wakeUps.wake();
  }

  private async handBack(lease: Lease): Promise<void> {
    const { queue, log } = this.options;
    const { name, failures, background } = lease.claim;
    lease.revoked = true;
    this.running.delete(lease);
    log.warn({ name }, 'cut a pass off; it runs again on the next replica');
    await queue
      .finish(lease.claim, { afterMs: 0, failures, background })
      .catch((err: unknown) => log.warn({ err, name }, 'cannot hand a lease back; it runs out by itself'));
  }

  private async renew(): Promise<void> {
    if (this.running.size === 0) return;
    const askedAt = performance.now();
    try {
      const renewed = await this.options.queue.renew(this.fences(), this.options.leaseMs);
      for (const lease of this.running.keys()) if (renewed.includes(lease.claim.fence)) lease.extend(askedAt);
    } catch (err) {
      this.options.log.warn({ err }, 'cannot renew leases');
    }
  }

  private fences(): number[] {
    return [...this.running.keys()].map(({ claim }) => claim.fence);
  }
}
