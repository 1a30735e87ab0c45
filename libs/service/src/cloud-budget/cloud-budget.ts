import { currentLease, type Lease, workStartedAt } from '@slipway/controller';
import { hasReason, retryingReads, unavailable } from '@slipway/errors';
import { type CloudCall, observeCloudCall } from '@slipway/telemetry';
import type { Config } from '../config.js';
import type { BucketsOf } from './pooled-apis.js';
import { TokenQueue } from './token-queue.js';

/** Calls a second, by API. EC2 documents these two rates, and Compute Engine 1,500 a minute. */
const DEFAULT_RATES: Readonly<Record<string, number>> = {
  ec2: 20,
  'ec2:write': 5,
  compute: 20,
  'compute:write': 20,
};
const OTHER_READS = 10;
const OTHER_WRITES = 5;

const READ_TIMEOUT_MS = 30_000;
/** A write may not wait long: what the pass read grows stale, and its intent's visibility window runs out. */
const WRITE_TIMEOUT_MS = 5000;

const isThrottled = hasReason('Throttled');

type Call = Omit<CloudCall, 'cloud'>;
type Hook<C> = <T>(call: Call & C, send: () => Promise<T>) => Promise<T>;

/** Every cloud call of a service passes through one of the two hooks. */
export class CloudBudget {
  private readonly queues = new Map<string, TokenQueue>();
  private readonly passes = new Map<string, Set<Lease>>();

  constructor(
    private readonly bucketsOf: BucketsOf,
    private readonly config: Pick<Config, 'cloudRates' | 'workers'>,
  ) {}

  readonly aws: Hook<{ account: string; region: string }> = (call, send) => {
    const place = `aws/${call.account || 'default'}/${call.service === 'iam' ? 'global' : call.region}`;
    // Credentials are fetched from within another call, which already holds a token.
    return call.action === 'AssumeRole' ? send() : this.within(place, call, send);
  };

  readonly gcp: Hook<{ project: string }> = (call, send) =>
    retryingReads(call, () => {
      const observed = (): ReturnType<typeof send> => observeCloudCall({ cloud: 'gcp', ...call }, send);
      return call.service === 'iamcredentials'
        ? observed()
        : this.within(`gcp/${call.project}`, call, observed);
    });

  private async within<T>(place: string, call: Call, send: () => Promise<T>): Promise<T> {
    const key = await this.acquireToken(place, call);
    try {
      return await send();
    } catch (error) {
      // Other tools use the account too, so its limit may be lower than ours.
      if (isThrottled(error)) await this.queues.get(key)?.shrink();
      throw error;
    }
  }

  /** Returns the key of the bucket. */
  private async acquireToken(place: string, { service, write }: Call): Promise<string> {
    const lease = currentLease();
    if (lease) this.admit(place, lease);
    const api = write ? `${service}:write` : service;
    const key = `${place}/${api}`;
    const queue =
      this.queues.get(key) ??
      new TokenQueue(this.bucketsOf(service), key, rateOf(api, this.config.cloudRates));
    this.queues.set(key, queue);
    const background = lease?.claim.background ?? false;
    // A pass needs all of its reads to get anywhere, so those of older passes go first. Writes go in turn.
    const granted = await (write
      ? queue.take(background, WRITE_TIMEOUT_MS)
      : queue.take(background, READ_TIMEOUT_MS, workStartedAt()));
    if (!granted)
      throw unavailable(
        'OverBudget',
        `waiting for the rate budget of ${api} in ${place}; cloudRates sets it`,
      );
    if (write) lease?.assertHeld();
    return key;
  }

  /** A pass is turned away before its first call or not at all, so that no reads are wasted. */
  private admit(place: string, lease: Lease): void {
    const passes = this.passes.get(place) ?? new Set<Lease>();
    if (passes.has(lease)) return;
    for (const other of passes) if (other.ended) passes.delete(other);
    const stalled = [...passes].filter((other) => other.stalled).length;
    if (stalled >= (this.config.workers ?? 1) * (lease.claim.background ? 1 : 2)) {
      throw unavailable(
        'OverBudget',
        `waiting behind other work in ${place}, which is slow or at its rate budget`,
      );
    }
    this.passes.set(place, passes.add(lease));
  }
}

/** `api` ends in `:write` for writes, which have a budget apart from reads. */
export function rateOf(api: string, configured: Readonly<Record<string, number>>): number {
  const fallback = api.endsWith(':write') ? OTHER_WRITES : OTHER_READS;
  return configured[api] ?? configured.all ?? DEFAULT_RATES[api] ?? fallback;
}
