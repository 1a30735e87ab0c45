import type { Resource } from '@slipway/api';
import type { CloudcontrolSettings } from '@slipway/api/cloudcontrol';
import {
  type Controller,
  currentFence,
  finalizerOf,
  namespaceOf,
  type Owner,
  skip,
} from '@slipway/controller';
import {
  type Key,
  afterGathering,
  batchedByTurn,
  lockForTransaction,
  type Queryable,
  type Store,
} from '@slipway/store';
import { assertWithinShare } from './address-share.js';
import { Occupancy, type Occupied, ROW_CHECKSUM } from './occupancy.js';

export type Purpose = 'nodes' | 'pods' | 'services' | 'secondary' | 'range';

export interface Reservation {
  readonly cidr: string;
  readonly purpose: Purpose;
  /** Slipway chose the range, and no user. */
  readonly allocated: boolean;
  /** It was read from the cloud, for a holder whose record had been lost. */
  readonly found?: boolean;
}

export interface LedgerEntry extends Reservation {
  readonly ownerUid: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly scope: string;
  /** For an IpRange, the key of the network that it lies in. Several Scopes may share an existing one. */
  readonly network: string;
}

/** A range that the installation has in a cloud, whether or not a record holds it. */
export interface OrphanedRange extends Pick<Reservation, 'cidr' | 'purpose'> {
  readonly owner: Owner;
}

/** The kind of the entries that no record holds. In place of a uid, they have the place where they were found. */
const ORPHAN = 'Orphan';

type Holder = Resource & { readonly spec: { readonly scope: string } };

const COLUMNS = 'owner_uid as "ownerUid", cidr, purpose, allocated, kind, namespace, name, scope, network';

/** Every address range that a Network or an IpRange holds, in all namespaces. */
export class Ledger {
  private readonly occupancy: Occupancy;
  private readonly holdings = batchedByTurn(
    (uids: readonly string[]) => this.heldByEach(uids, this.store.database),
    afterGathering,
  );

  constructor(
    private readonly store: Store,
    /** If given, each namespace is held to its share of the pool. */
    readonly shares?: CloudcontrolSettings,
  ) {
    this.occupancy = new Occupancy(store.schema);
  }

  entries(through: Queryable = this.store.database): Promise<LedgerEntry[]> {
    return through.query(
      `select ${COLUMNS} from ${this.store.schema}.ledger order by cidr::cidr, namespace, name`,
    );
  }

  /** What is held, with neighbours merged, so that the answer stays short however large the fleet. */
  async occupied(): Promise<string[]> {
    return (await this.occupancy.read(this.store.database)).blocks;
  }

  async overlapping(cidrs: readonly string[]): Promise<LedgerEntry[]> {
    if (cidrs.length === 0) return [];
    return this.store.database.query(
      `select ${COLUMNS} from ${this.store.schema}.ledger where cidr::inet && any($1::text[]::inet[])
       order by cidr::cidr, namespace, name`,
      [cidrs],
    );
  }

  heldBy(uid: string): Promise<LedgerEntry[]> {
    return this.holdings.load(uid);
  }

  private async heldByEach(uids: readonly string[], through: Queryable): Promise<LedgerEntry[][]> {
    const entries = await through.query<LedgerEntry>(
      `select ${COLUMNS} from ${this.store.schema}.ledger where owner_uid = any($1::text[]) order by cidr::cidr`,
      [uids],
    );
    return uids.map((uid) => entries.filter(({ ownerUid }) => ownerUid === uid));
  }

  /**
   * Gives the holder what `choose` picks, or returns what it holds already. Claims take turns across all
   * replicas, so `choose` sees every earlier one. If it throws, nothing is held.
   */
  claim(
    holder: Holder,
    network: string,
    choose: (entries: LedgerEntry[]) => Reservation[],
  ): Promise<Reservation[]> {
    return this.claimBy(holder, network, async (transaction) => ({
      chosen: choose(await this.entries(transaction)),
    }));
  }

  /** As `claim`, for a Network, whose choice depends only on what is occupied. */
  claimFree(holder: Holder, choose: (occupied: string[]) => Reservation[]): Promise<Reservation[]> {
    return this.claimBy(holder, '', async (transaction) => {
      const before = await this.occupancy.read(transaction);
      return { chosen: choose(before.blocks), before };
    });
  }

  private claimBy(
    holder: Holder,
    network: string,
    choose: (transaction: Queryable) => Promise<{ chosen: Reservation[]; before?: Occupied }>,
  ): Promise<Reservation[]> {
    const { schema } = this.store;
    const { uid, namespace, name } = holder.metadata;
    return this.store.fenced(currentFence(), async (transaction) => {
      await lockForTransaction(transaction, `${schema}.ledger`);
      const [held = []] = await this.heldByEach([uid], transaction);
      if (held.length > 0) return held;
      const { chosen, before } = await choose(transaction);
      // Checked while the claim has its turn, so that claims on several replicas cannot add up to more.
      await this.checkRoom(holder, () => chosen, transaction);
      const rows = await transaction.query<{ cidr: string; checksum: string }>(
        `with chosen as (
           select * from json_to_recordset($1::text::json) as c(cidr text, purpose text, allocated boolean)),
         adopted as (delete from ${schema}.ledger where kind = $2 and cidr in (select cidr from chosen))
         insert into ${schema}.ledger select $3, cidr, purpose, allocated, $4, $5, $6, $7, $8 from chosen
         returning cidr, ${ROW_CHECKSUM}::text as checksum`,
        [JSON.stringify(chosen), ORPHAN, uid, holder.kind, namespace, name, holder.spec.scope, network],
      );
      if (before) this.occupancy.add(before, rows);
      return chosen;
    });
  }

  async hasOrphans(): Promise<boolean> {
    const sql = `select from ${this.store.schema}.ledger where kind = $1 limit 1`;
    return (await this.store.database.query(sql, [ORPHAN])).length > 0;
  }

  /** Replaces the orphans of one place with those of `ranges` that no record holds. */
  async noteOrphans(place: string, ranges: readonly OrphanedRange[]): Promise<void> {
    const { schema } = this.store;
    if (ranges.length === 0 && (await this.heldBy(place)).length === 0) return;
    await this.store.fenced(currentFence(), async (transaction) => {
      await lockForTransaction(transaction, `${schema}.ledger`);
      await transaction.query(`delete from ${schema}.ledger where owner_uid = $1`, [place]);
      for (const { cidr, purpose, owner } of ranges) {
        await transaction.query(
          `insert into ${schema}.ledger select $1, $2, $3, false, $4, $5, $6, $6, ''
           where not exists (select from ${schema}.ledger where cidr = $2 and (kind <> $4 or owner_uid = $1))`,
          [place, cidr, purpose, ORPHAN, namespaceOf(owner), owner.cluster],
        );
      }
    });
  }

  /** Throws if these ranges would take the holder's namespace beyond its share. */
  async checkRoom(
    { metadata: { namespace } }: Resource,
    choose: (entries: LedgerEntry[]) => readonly Reservation[],
    through?: Queryable,
  ): Promise<void> {
    if (!this.shares) return;
    const entries = await this.entries(through);
    const wanted = choose(entries);
    // The cloud has these already, so refusing them would only leave them unrecorded.
    if (wanted.every(({ found }) => found)) return;
    const held = entries.filter((entry) => entry.namespace === namespace);
    const cidrsOf = (ranges: readonly Reservation[]): string[] => ranges.map(({ cidr }) => cidr);
    assertWithinShare(this.shares, namespace, cidrsOf(held), cidrsOf(wanted));
  }

  /** Frees what earlier resources of this name held. */
  async releaseFormer({ kind, namespace, name }: Key, presentUid = ''): Promise<void> {
    const former = `${this.store.schema}.ledger where (kind, namespace, name) = ($1, $2, $3) and owner_uid <> $4`;
    const values = [kind, namespace, name, presentUid];
    if ((await this.store.database.query(`select from ${former}`, values)).length === 0) return;
    await this.store.fenced(currentFence(), (transaction) =>
      transaction.query(`delete from ${former}`, values),
    );
  }

  async release(uid: string): Promise<void> {
    await this.store.fenced(currentFence(), (transaction) =>
      transaction.query(`delete from ${this.store.schema}.ledger where owner_uid = $1`, [uid]),
    );
  }
}

/** Keeps a resource's ranges reserved until the control loop has seen all that it made gone. */
export function releaseRangesLast<R extends Resource>(controller: Controller<R>, ledger: Ledger): void {
  controller.onRemove('ledger', async ({ metadata }) => {
    if (metadata.finalizers.includes(finalizerOf('teardown'))) throw skip();
    await ledger.release(metadata.uid);
  });
  // A resource that is forgotten goes without its finalizers, and its name may be taken again at once.
  controller.onChange('forgotten ranges', async (resource, pass) => {
    // A resource in doubt may have taken another uid.
    if (!resource?.status.observedGeneration || resource.metadata.restoreTime)
      await ledger.releaseFormer(pass.key, resource?.metadata.uid);
    return null;
  });
}
