import type { Key, LoggedChange } from './records.js';
import type { Signals } from './signals.js';

const MAX_CHARACTERS = 2_000_000;

export type RecentChange = LoggedChange & Key;

/**
 * The latest changes that this process has committed itself, as far back as their versions have no gap.
 * A reader of the change log takes them from here, which spares it a query.
 */
export class RecentChanges {
  private readonly byVersion = new Map<number, { change: RecentChange; characters: number }>();
  private characters = 0;
  private last = 0;

  constructor(private readonly signals: Signals) {}

  add(change: RecentChange, characters: number): void {
    if (change.version !== this.last + 1) this.clear();
    this.last = change.version;
    this.byVersion.set(change.version, { change, characters });
    this.characters += characters;
    while (this.characters > MAX_CHARACTERS) {
      const oldest = this.last - this.byVersion.size + 1;
      this.characters -= this.byVersion.get(oldest)?.characters ?? 0;
      this.byVersion.delete(oldest);
    }
    this.signals.announceOwn(`change ${change.kind}`);
  }

  /** For a write that may have been committed, and of which this process cannot tell all. */
  addUnknown(kind: string): void {
    this.signals.announce(`change ${kind}`);
  }

  /** Every change after `position` that this process has made, or undefined unless they follow it directly. */
  after(position: number): RecentChange[] | undefined {
    if (position !== this.last && !this.byVersion.has(position + 1)) return undefined;
    const versions = Array.from({ length: this.last - position }, (_, index) => position + 1 + index);
    return versions.flatMap((version) => this.byVersion.get(version)?.change ?? []);
  }

  clear(): void {
    this.byVersion.clear();
    this.characters = this.last = 0;
  }
}
