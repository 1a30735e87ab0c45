import { constants } from 'node:os';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { hasReason } from '@slipway/errors';
import { lockDirectory } from '@slipway/store';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A terminal and a parent such as npm may both pass on one Ctrl-C. */
const ECHO_MS = 1000;

type CleanUp = () => void | Promise<void>;

/** What a long-running command has started. */
export class Lifetime {
  private readonly cleanUps: CleanUp[] = [];
  private readonly failures: Promise<Error>[] = [];

  /** Resolves with the first failure that ends the command. */
  get failed(): Promise<Error> {
    return Promise.race(this.failures);
  }

  /** Ends the command with this error, should it ever come. */
  endOn(failure: Promise<Error> | undefined): void {
    if (failure) this.failures.push(failure);
  }

  /** Clean-ups run last to first. */
  defer(cleanUp: CleanUp): void {
    this.cleanUps.push(cleanUp);
  }

  /** Takes a role in the data directory until the end. False if another process has it. */
  async claim(dataDir: string, role: 'up' | 'sandbox'): Promise<boolean> {
    try {
      this.defer(await lockDirectory(join(dataDir, 'locks', role)));
      return true;
    } catch (error) {
      if (hasReason('DataDirectoryLocked')(error)) return false;
      throw error;
    }
  }

  async end(): Promise<void> {
    const cleanUp = this.cleanUps.pop();
    if (!cleanUp) return;
    try {
      await cleanUp();
    } finally {
      await this.end();
    }
  }
}

/** Runs `start`, stays until a signal or a failure, and then cleans up. A second signal ends the process at once. */
export async function runUntilSignal(start: (lifetime: Lifetime) => Promise<void>): Promise<void> {
  // With memory to spare, V8 lets the heap grow to four times what is in use before it collects. Twice will do.
  setFlagsFromString('--heap-growing-percent=100');
  const lifetime = new Lifetime();
  let started = false;
  let firstSignalAt: number | undefined;
  const signalled = new Promise<undefined>((resolve) => {
    for (const signal of STOP_SIGNALS) {
      process.on(signal, () => {
        firstSignalAt ??= Date.now();
        // Nothing is served yet during start-up, and the sandbox's programs end with this process.
        if (!started || Date.now() - firstSignalAt > ECHO_MS) process.exit(128 + constants.signals[signal]);
        resolve(undefined);
      });
    }
  });
  try {
    await start(lifetime);
    started = true;
    const failure = await Promise.race([signalled, lifetime.failed]);
    if (failure) throw failure;
  } finally {
    await lifetime.end();
  }
}
