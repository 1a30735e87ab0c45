import { randomUUID } from 'node:crypto';
import type { Logger } from '@slipway/telemetry';
import pg from 'pg';
import type { Listener } from './database.js';

const RECONNECT_MS = 500;
const POLL_MS = 500;

/**
 * One connection that listens on every channel, and reconnects by itself. A pooler in transaction mode passes
 * no notifications on. So behind any pooler, listeners are told to look for themselves until a trial one has come.
 */
export class Notifications {
  private readonly listeners = new Map<Listener, string>();
  private readonly trialChannel = `slipway_${randomUUID().replaceAll('-', '')}`;
  private connection: Promise<pg.Client> | undefined;
  private retry: NodeJS.Timeout | undefined;
  private polling: NodeJS.Timeout | undefined;
  private closed = false;
  /** The server's processes behind the pool. A pooler makes these ids up, so they count only without one. */
  private readonly ownProcessIds = new Set<unknown>();
  private isDirect = false;

  constructor(
    private readonly settings: pg.ClientConfig,
    private readonly pool: pg.Pool,
    private readonly isPooled: () => Promise<boolean>,
    private readonly log: Logger,
  ) {
    pool.on('connect', (client) => {
      const id: unknown = Reflect.get(client, 'processID');
      this.ownProcessIds.add(id);
      client.once('end', () => this.ownProcessIds.delete(id));
    });
  }

  async listen(channel: string, listener: Listener): Promise<() => Promise<void>> {
    this.listeners.set(listener, channel);
    const client = await (this.connection ??= this.connect());
    if (!this.polling) await client.query(`listen ${pg.escapeIdentifier(channel)}`);
    return () => {
      this.listeners.delete(listener);
      return Promise.resolve();
    };
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.retry);
    // A connection that never opened was reported then, and needs no closing.
    const client = await this.connection?.catch(() => undefined);
    await client?.end();
  }

  private async connect(): Promise<pg.Client> {
    const client = new pg.Client(this.settings);
    client.on('notification', ({ channel, payload, processId }) => {
      if (channel === this.trialChannel) {
        this.stopPolling();
        void this.resume(Promise.resolve(client));
      }
      const isOwn = this.isDirect && this.ownProcessIds.has(processId);
      for (const [listener, wanted] of this.listeners) if (wanted === channel) listener(payload, isOwn);
    });
    client.on('error', (err) => this.log.warn({ err }, 'lost the connection for notifications'));
    client.once('end', () => {
      this.stopPolling();
      if (!this.closed)
        this.retry = setTimeout(() => void this.resume((this.connection = this.connect())), RECONNECT_MS);
    });
    await client.connect();
    try {
      this.isDirect = !(await this.isPooled());
      if (!this.isDirect) await this.sendTrial(client);
    } catch (error) {
      await client.end();
      throw error;
    }
    return client;
  }

  private async sendTrial(client: pg.Client): Promise<void> {
    await client.query(`listen ${this.trialChannel}`);
    this.polling = setInterval(() => this.announceGap(), POLL_MS);
    await this.pool.query(`notify ${this.trialChannel}`);
  }

  private async resume(connection: Promise<pg.Client>): Promise<void> {
    try {
      const client = await connection;
      for (const channel of new Set(this.polling ? [] : this.listeners.values())) {
        await client.query(`listen ${pg.escapeIdentifier(channel)}`);
      }
      this.announceGap();
    } catch (err) {
      // The failed client's `end` event schedules the next attempt.
      this.log.debug({ err }, 'cannot listen for notifications yet');
    }
  }

  private announceGap(): void {
    for (const listener of this.listeners.keys()) listener(undefined);
  }

  private stopPolling(): void {
    clearInterval(this.polling);
    this.polling = undefined;
  }
}
