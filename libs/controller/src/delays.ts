/** How long the queue waits after the n-th failure in a row. */
export function retryDelay(failures: number): number {
  return failures > 30 ? 120_000 : Math.min(5 * 2 ** (failures - 1), 30_000);
}

/**
 * How long to wait before looking again. A fixed share of the time already waited notices a short
 * operation at once, and never makes a long one more than that share longer.
 */
export function pollDelay(waitedMs: number, atMostMs: number): number {
  return Math.min(Math.max(waitedMs / 10, 300), atMostMs);
}

/**
 * As `pollDelay`, for an operation that others wait for. It is soon looked at every 1.5 s, and later after a
 * sixtieth of the time waited. When a `crowd` of resources waits, each looks less often.
 */
export function operationPollDelay(waitedMs: number, crowd: number): number {
  const early = Math.min(Math.max(waitedMs, 300), 1500);
  const late = Math.min(waitedMs / 10, Math.max(waitedMs / 60, crowd * 250));
  return Math.max(early, late, crowd * 30);
}

/** How long an owner may go without hearing of a child's progress, while a `crowd` of owners has children at work. */
export function progressDelay(crowd: number): number {
  return Math.min(crowd * 50, 15_000);
}

/** Exponential backoff for a cloud that is throttling or failing. `random` spreads the retries. */
export function backoffDelay(failures: number, atMostMs: number, random: number): number {
  return Math.min(250 * 2 ** Math.min(failures, 20), atMostMs) * (0.5 + random / 2);
}
