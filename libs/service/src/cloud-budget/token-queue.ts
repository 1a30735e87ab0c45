import { setTimeout as sleep } from 'node:timers/promises';
import type { Buckets } from './pooled-apis.js';

const BURST_SECONDS = 5;
/** Tokens are fetched a tenth of a second's worth at a time, so that few calls cost a query. */
const BATCH_MS = 100;
/** Tokens kept longer would let the replicas together exceed the burst. */
const KEEP_MS = 1000;

interface Waiter {
  readonly since: number;
  readonly until: number;
  readonly resolve: (granted: boolean) => void;
  readonly reject: (error: unknown) => void;
}

/** This replica's calls that wait for one shared budget, with sweeps behind all others. */
export class TokenQueue {
  private readonly urgent: Waiter[] = [];
  private readonly sweeps: Waiter[] = [];
  private held = 0;
  private heldUntil = 0;
  private serving = false;

  constructor(
    private readonly budgets: Buckets,
    private readonly key: string,
    private readonly perSecond: number,
  ) {}

  /** False if no token came within `timeoutMs`. The call queues as if it had come at `since`. */
  take(background: boolean, timeoutMs: number, since = performance.now()): Promise<boolean> {
    const now = performance.now();
    if (this.held > 0 && now < this.heldUntil) {
      this.held--;
      return Promise.resolve(true);
    }
    return new Promise((resolve, reject) => {
      const queue = background ? this.sweeps : this.urgent;
      const place = queue.findLastIndex((other) => other.since <= since) + 1;
      queue.splice(place, 0, { since, until: now + timeoutMs, resolve, reject });
      if (!this.serving) void this.serve();
    });
  }

  /** For when the cloud has refused a call for its rate. */
  shrink(): Promise<void> {
    this.held = 0;
    return this.budgets.shrink(this.key);
  }

  private async serve(): Promise<void> {
    this.serving = true;
    try {
      while (this.urgent.length + this.sweeps.length > 0) {
        if (await this.fetch()) continue;
        const now = performance.now();
        for (const queue of [this.urgent, this.sweeps]) {
          for (const waiter of queue.splice(0)) {
            if (waiter.until < now) waiter.resolve(false);
            else queue.push(waiter);
          }
        }
        await sleep(Math.max(BATCH_MS, 1000 / this.perSecond) * (0.5 + Math.random()));
      }
    } catch (error) {
      for (const { reject } of [...this.urgent.splice(0), ...this.sweeps.splice(0)]) reject(error);
    }
    this.serving = false;
  }

  /** False if the budget has run dry. */
  private async fetch(): Promise<boolean> {
    const { perSecond, urgent, sweeps } = this;
    const burst = perSecond * BURST_SECONDS;
    const waiting = urgent.length || sweeps.length;
    const wanted = Math.max(waiting, Math.ceil((perSecond * BATCH_MS) / 1000));
    // Sweeps leave half of the bucket, which puts them behind the users of other replicas too.
    const reserve = urgent.length > 0 ? 0 : burst / 2;
    const granted = await this.budgets.take(this.key, { perSecond, burst, wanted, reserve });
    const served = urgent.splice(0, granted);
    served.push(...sweeps.splice(0, granted - served.length));
    this.held = granted - served.length;
    this.heldUntil = performance.now() + KEEP_MS;
    for (const { resolve } of served) resolve(true);
    return granted >= waiting;
  }
}
