import { setTimeout as sleep } from 'node:timers/promises';
import type { Crowd } from './crowd.js';
import { operationPollDelay } from './delays.js';

/**
 * One cheap read, which says whether what a pass waits for has changed. It only brings the next pass forward,
 * so nothing is lost with the process that runs it.
 */
export type Probe = () => Promise<boolean>;

export interface Probing {
  readonly probe: Probe;
  /** When the wait began, by `Date.now()`. */
  readonly since: number;
  /** The time between reads doubles, since nothing else waits for this. */
  readonly sparing?: boolean;
}

/** Runs the probes that passes leave behind, each until its resource's next pass. */
export class Probes {
  private readonly running = new Map<string, AbortController>();

  constructor(private readonly crowd: Crowd) {}

  /** Calls `onChange` once, unless the probe is stopped first or finds nothing within `forMs`. */
  start(key: string, probing: Probing, forMs: number, onChange: () => void): void {
    this.stop(key);
    const stopping = new AbortController();
    this.running.set(key, stopping);
    // The pass that follows a failed probe makes the same read, and reports why it fails.
    void this.untilChange(key, probing, Date.now() + forMs, stopping.signal)
      .catch(() => true)
      .then((hasChanged) => {
        if (stopping.signal.aborted) return;
        this.running.delete(key);
        if (hasChanged) onChange();
      });
  }

  stop(key: string): void {
    this.running.get(key)?.abort();
    this.running.delete(key);
  }

  stopAll(): void {
    for (const key of this.running.keys()) this.stop(key);
  }

  private async untilChange(
    key: string,
    probing: Probing,
    until: number,
    signal: AbortSignal,
  ): Promise<boolean> {
    for (;;) {
      const waitedMs = Date.now() - probing.since;
      const delayMs = Math.max(
        operationPollDelay(waitedMs, this.crowd.join(key)),
        probing.sparing ? waitedMs : 0,
      );
      if (Date.now() + delayMs >= until) return false;
      await sleep(delayMs, undefined, { signal, ref: false });
      if (await probing.probe()) return true;
    }
  }
}
