/** Wakes loops when the database announces a topic, such as `work Cluster`. */
export class Signals {
  private readonly subscriptions = new Set<Subscription>();

  /** With no topic, wakes everyone. */
  announce(topic: string | undefined): void {
    for (const subscription of this.subscriptions) {
      if (topic === undefined || subscription.topic === topic) subscription.wake();
    }
  }

  /** For news of which this process knows all. */
  announceOwn(topic: string): void {
    for (const subscription of this.subscriptions) if (subscription.topic === topic) subscription.wakeByOwn();
  }

  subscribe(topic: string): Subscription {
    const subscription: Subscription = new Subscription(topic, () => this.subscriptions.delete(subscription));
    this.subscriptions.add(subscription);
    return subscription;
  }
}

/** Remembers a wake-up that comes between two waits, so that none is missed. */
export class Subscription {
  private woken = false;
  private onlyOwn = true;
  private resume: (() => void) | undefined;

  constructor(
    readonly topic: string,
    readonly close: () => void,
  ) {}

  readonly wake = (): void => {
    this.onlyOwn = false;
    this.wakeByOwn();
  };

  wakeByOwn(): void {
    this.woken = true;
    this.resume?.();
  }

  /** Resolves with true if nothing woke it but this process's own news. */
  async wait(timeoutMs: number): Promise<boolean> {
    if (!this.woken) {
      const timer = setTimeout(this.wake, timeoutMs);
      await new Promise<void>((resolve) => (this.resume = resolve));
      clearTimeout(timer);
    }
    const { onlyOwn } = this;
    [this.woken, this.onlyOwn] = [false, true];
    return onlyOwn;
  }
}
