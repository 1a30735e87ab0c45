import { currentLease, ReadCache, workStartedAt } from '@slipway/controller';

const KEEP_MS = 5000;

/**
 * The plans of an Environment's children run side by side, and some ask the same. A plan takes the answer to
 * a request that was sent after it began, since that is as new as an answer to its own would have to be.
 */
export class PlanReads {
  private readonly cache = new ReadCache(KEEP_MS);

  async through<T>(request: unknown, send: () => Promise<T>): Promise<T> {
    const startedAt = workStartedAt();
    if (startedAt === undefined || currentLease()) return send();
    const key = JSON.stringify(request);
    const read = async (): Promise<{ sentAt: number; answer: T }> => ({
      sentAt: performance.now(),
      answer: await send(),
    });
    const shared = await this.cache.getOrRepeat(key, read);
    return (shared.sentAt >= startedAt ? shared : await this.cache.refresh(key, read)).answer;
  }
}
