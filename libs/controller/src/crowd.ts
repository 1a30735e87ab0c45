const REMEMBERED_MS = 15_000;

/** Counts the resources that have lately asked for something, so that many can ask less often than one. */
export class Crowd {
  /** The oldest comes first. */
  private readonly lastSeen = new Map<string, number>();

  /** Returns the size of the crowd with this key in it. */
  join(key: string, now = performance.now()): number {
    this.lastSeen.delete(key);
    this.lastSeen.set(key, now);
    for (const [other, seenAt] of this.lastSeen) {
      if (now - seenAt < REMEMBERED_MS) break;
      this.lastSeen.delete(other);
    }
    return this.lastSeen.size;
  }
}
