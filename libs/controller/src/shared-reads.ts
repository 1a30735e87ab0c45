import { isDeleting, type Resource } from '@slipway/api';
import { isTransient } from '@slipway/errors';
import { LRUCache } from 'lru-cache';
import type { Reading } from './loop/reconciler.js';

const MAX_ANSWERS = 1000;

/**
 * Lets callers share a read while it is under way, and its answer for `maxAgeMs` afterwards. A failure is
 * never kept. The key must name all that the answer depends on.
 */
export class ReadCache {
  private readonly answers = new LRUCache<string, Promise<unknown>>({
    max: MAX_ANSWERS,
    ttlAutopurge: true,
    ttlResolution: 0,
    perf: Date,
  });

  constructor(private readonly maxAgeMs: number | ((answer: unknown) => number) = 0) {}

  /** If the shared read fails, so do all who waited for it. That suits a read too costly for each to repeat. */
  get<T>(key: string, read: () => Promise<T>): Promise<T> {
    return this.find<T>(key) ?? this.refresh(key, read);
  }

  /** As `get`, but a caller repeats a shared read that fails, since the cause may be the other's spent budget. */
  getOrRepeat<T>(key: string, read: () => Promise<T>, keep?: (answer: T) => boolean): Promise<T> {
    return this.find<T>(key)?.catch(read) ?? this.refresh(key, read, keep);
  }

  /** Reads anew, and shares that answer from now on. */
  refresh<T>(key: string, read: () => Promise<T>, keep: (answer: T) => boolean = () => true): Promise<T> {
    const answer = read();
    const { maxAgeMs } = this;
    const settle = (keptMs: number): void => {
      if (this.answers.peek(key) !== answer) return;
      // lru-cache counts whole milliseconds, includes the last one, and takes zero to mean no limit.
      const ttl = Math.ceil(keptMs) - 1;
      if (ttl > 0) this.answers.set(key, answer, { ttl });
      else this.answers.delete(key);
    };
    this.answers.set(key, answer, { ttl: 0 });
    answer.then(
      (value) => settle(keep(value) ? (typeof maxAgeMs === 'number' ? maxAgeMs : maxAgeMs(value)) : 0),
      () => settle(0),
    );
    return answer;
  }

  clear(): void {
    this.answers.clear();
  }

  private find<T>(key: string): Promise<T> | undefined {
    return this.answers.get(key) as Promise<T> | undefined;
  }
}

/** Listings of a whole account, which the periodic checks of all its resources share. */
export class Listings extends ReadCache {
  /** A listing is younger than a sweep, so that no resource is checked against the same one twice. */
  constructor(sweepSeconds: number) {
    super((sweepSeconds * 1000) / 2);
  }

  /**
   * A shared listing may be old, so it can only confirm that a Ready resource needs no step. In every
   * other case `observe` runs without the listings, and reads for itself.
   */
  async confirmOrRead<O extends { steps(): readonly unknown[] }>(
    { background, converged, resource, log }: Omit<Reading<Resource>, 'memo'>,
    observe: (listings?: Listings) => Promise<O>,
  ): Promise<O> {
    if (!background || !converged || resource.status.state !== 'Ready' || isDeleting(resource))
      return observe();
    try {
      const observed = await observe(this);
      if (observed.steps().length === 0) return observed;
    } catch (err) {
      if (isTransient(err)) throw err;
      log.warn({ err }, 'cannot check from shared listings; reading for this resource alone');
    }
    return observe();
  }
}

/** Runs `load` on first use and shares its result for good. A failure is not kept. */
export function lazy<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () =>
    (loading ??= load().catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
}
