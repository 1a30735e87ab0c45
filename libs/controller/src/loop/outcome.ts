import type { State } from '@slipway/api';
import { isConflict, isTransient, SlipwayError, toSlipwayError } from '@slipway/errors';
import type { Probe } from '../probes.js';

/** How a pass ends: done, waiting, or failed. */
export interface Outcome {
  readonly state: Exclude<State, 'Deleting'>;
  /** A stable UpperCamelCase word. */
  readonly reason: string;
  /** For people. It must not vary between passes that find the same thing. */
  readonly message: string;
  /**
   * The longest time until the next pass; early ones come sooner. Undefined leaves it to the periodic
   * sweep, and `never` to the next change of the spec or Reconcile call.
   */
  readonly retryMs?: number | 'never';
  /** An early pass is unlikely to find anything new, so the time between them doubles. */
  readonly sparing?: boolean;
  /** This is asked in place of early passes, which would read more. */
  readonly probe?: Probe;
  /** The permissions with which the work would go on. */
  readonly needs?: readonly string[];
}

export function ready(message = '', reason = 'Ready'): Outcome {
  return { state: 'Ready', reason, message };
}

/** Something is under way, or something that we need is not there yet. */
export function waiting(reason: string, message: string, atMostMs = 10_000): Outcome {
  return { state: 'Processing', reason, message, retryMs: atMostMs };
}

/** Observe again at once: what was read is out of date. */
export function again(): Outcome {
  return { state: 'Processing', reason: 'InProgress', message: '', retryMs: 0 };
}

/** The resource works, or its deletion goes on, but someone should look. */
export function warning(reason: string, message: string, atMostMs?: number): Outcome {
  return { state: 'Warning', reason, message, retryMs: atMostMs };
}

/** By default a failure is one that a person can fix elsewhere, so it is tried again. */
export function failed(reason: string, message: string, retry: number | 'never' = 60_000): Outcome {
  return { state: 'Error', reason, message, retryMs: retry };
}

export function outcomeOfError(error: unknown): Outcome {
  const { kind, reason, message } = toSlipwayError(error);
  if (isTransient(error) || isConflict(error)) return waiting(reason, message);
  return failed(reason, message, kind === 'InvalidArgument' ? 'never' : undefined);
}

/** An obstacle as an error, so that the preflight is not taken as passed. A plan cannot wait, and shows a problem. */
export function errorOf({ state, reason, message }: Outcome, inPlan: boolean): SlipwayError {
  return new SlipwayError(state === 'Processing' && !inPlan ? 'Unavailable' : 'FailedPrecondition', message, {
    reason,
  });
}
