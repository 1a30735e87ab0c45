import { performance } from 'node:perf_hooks';

const SAMPLE_MS = 250;
const BUSY_UTILIZATION = 0.9;
/** A statement costs the process more than most of what it carries, so a busy one sends fewer and larger ones. */
export const GATHER_MS = 20;

let mark = performance.eventLoopUtilization();
let busy = false;

/** Whether this process has lately had no time to spare. */
export function isBusy(): boolean {
  const { idle, active, utilization } = performance.eventLoopUtilization(mark);
  if (idle + active >= SAMPLE_MS) {
    busy = utilization > BUSY_UTILIZATION;
    mark = performance.eventLoopUtilization();
  }
  return busy;
}

/** Runs `flush` once this turn of the event loop has ended, or in a busy process after a few more. */
export function afterGathering(flush: () => void): void {
  if (isBusy()) setTimeout(flush, GATHER_MS);
  else setImmediate(flush);
}
