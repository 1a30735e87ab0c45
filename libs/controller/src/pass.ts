import { keyOf, type Kind, type Resource, type Secrets } from '@slipway/api';
import type { Completion, JsonDocument, Key, Store } from '@slipway/store';
import type { Logger } from '@slipway/telemetry';
import { Client, type Loaded } from './client.js';
import type { Crowd } from './crowd.js';
import { retryDelay } from './delays.js';
import { type EventInit, recordEvents } from './events.js';
import type { Lease } from './lease.js';
import type { Probing } from './probes.js';

const RETRY_JITTER = 0.2;

/**
 * When a key should run again, besides whenever its object changes:
 *
 * - A number polls: the next pass comes within that many milliseconds, and no failure is counted.
 * - `never` gives up: the periodic pass is left out.
 * - `backoffMs` is the pause if this pass fails, in place of the queue's own, which starts at 5 ms.
 */
export type NextPass = number | 'never' | { readonly backoffMs: number };

/** One run of a kind's handlers over one key. */
export class Pass<R extends Resource> {
  readonly key: Key;
  /** Its writes are refused once the lease is lost. */
  readonly client: Client<R>;
  /** How many passes in a row have failed before this one. */
  readonly failures: number;
  /** This is a periodic check that nobody waits for. */
  readonly background: boolean;
  /** The object as this pass last read or wrote it; null if it is gone. */
  object: R | null;
  /** The handlers' private notes on the object. They survive restarts, and go with it. */
  memo: JsonDocument;
  /** What the handlers so far have thrown, skips aside. */
  readonly errors: unknown[] = [];
  /** What may bring the next pass forward. */
  probing: Probing | undefined;
  private pollMs = Infinity;
  private backoffMs: number | undefined;
  private givenUp = false;

  constructor(
    kind: Kind<R>,
    private readonly store: Store,
    private readonly lease: Lease,
    private readonly loaded: Loaded<R> | undefined,
    readonly log: Logger,
    /** The resources of the kind that wait for an operation. */
    readonly polling: Crowd,
  ) {
    const { namespace, name, fence } = lease.claim;
    this.key = { kind: kind.name, namespace, name };
    this.failures = lease.claim.failures;
    this.background = lease.claim.background;
    this.object = loaded?.resource ?? null;
    this.memo = loaded?.memo ?? {};
    this.client = new Client(kind, store, {
      fence,
      leased: loaded && { namespace, name, stored: loaded.stored },
      onWrite: (written, resource) => {
        if (keyOf(written) === keyOf(this.key)) this.object = resource;
      },
    });
  }

  /** The spec's write-only fields. */
  secrets(): Secrets {
    return this.loaded?.secrets() ?? {};
  }

  /** The one way for a handler to say when the key runs next. Of several times, the earliest holds. */
  enqueueAfter(next: NextPass): void {
    if (typeof next === 'number') this.pollMs = Math.min(next, this.pollMs);
    else if (next === 'never') this.givenUp = true;
    else this.backoffMs = next.backoffMs;
  }

  /** What to tell the queue, given the errors so far and what the handlers have asked for. */
  completion(resyncMs = Infinity): Completion {
    if (this.errors.length > 0) {
      const failures = this.failures + 1;
      // Keys that failed together, as when a peer was down, do not all return together.
      const backoffMs = this.backoffMs ?? retryDelay(failures) * (1 - RETRY_JITTER * Math.random());
      return { failures, afterMs: Math.min(backoffMs, this.pollMs), background: this.background };
    }
    const periodicMs = this.object && !this.givenUp ? resyncMs : Infinity;
    const afterMs = Math.min(periodicMs, this.pollMs);
    return {
      failures: 0,
      afterMs: afterMs === Infinity ? undefined : afterMs,
      background: afterMs === periodicMs,
    };
  }

  /** Merges notes into the memo and stores it. Undefined removes a note. */
  async remember(notes: object): Promise<void> {
    const text = JSON.stringify({ ...this.memo, ...notes });
    if (text === JSON.stringify(this.memo)) return;
    this.memo = JSON.parse(text) as JsonDocument;
    await this.store.resources.remember(this.key, this.memo, this.lease.claim.fence);
  }

  /** Makes the resource the owner of what carries `uid`. Its notes go first, since they tell of other objects. */
  async takeUid(read: R, uid: string): Promise<R> {
    await this.remember(Object.fromEntries(Object.keys(this.memo).map((key) => [key, undefined])));
    return this.client.changeUid(read, uid);
  }

  async record(...events: EventInit[]): Promise<void> {
    if (this.loaded) await recordEvents(this.store, this.object ?? this.loaded.resource, events);
  }

  /** Throws if another replica may have taken the key over. */
  assertHeld(): void {
    this.lease.assertHeld();
  }
}
