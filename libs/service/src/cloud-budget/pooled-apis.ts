import type { ServiceName } from '@slipway/api';
import { ReadCache } from '@slipway/controller';
import { BudgetPool, type Budgets, MEMBERSHIP_MS, POOL_SCHEMA, type Store } from '@slipway/store';
import type { Logger } from '@slipway/telemetry';

/**
 * The APIs whose rate is the account's, with each service's share of it. Services that reach one pool add their
 * shares up and draw on the sum. So all of them together never exceed the rate, wherever their databases are.
 */
const SHARES: Readonly<Record<string, Partial<Record<string, number>>>> = {
  ec2: { cloudcontrol: 60, 'cluster-operator': 20, 'nodepool-stack': 20 },
  compute: { cloudcontrol: 60, 'cluster-operator': 40 },
};
const MEMBERS_KEPT_MS = 5000;

export type Buckets = Pick<Budgets, 'take' | 'shrink'>;

/** The buckets of each API, by its name. */
export type BucketsOf = (api: string) => Buckets;

export async function openBuckets(
  service: ServiceName,
  store: Pick<Store, 'database' | 'budgets'>,
  log: Logger,
): Promise<{ bucketsOf: BucketsOf; close: () => void }> {
  if (!Object.values(SHARES).some((shares) => service in shares))
    return { bucketsOf: () => store.budgets, close: () => undefined };
  const pool = await BudgetPool.open(store.database);
  if (!pool)
    log.info(`this database role cannot use ${POOL_SCHEMA}, so it keeps to its own share of cloudRates`);
  await pool?.join(service);
  const rejoin = (): void =>
    void pool?.join(service).catch((err: unknown) => log.warn({ err }, 'cannot rejoin the rate budgets'));
  const timer = setInterval(rejoin, MEMBERSHIP_MS / 5);

  const known = new ReadCache(MEMBERS_KEPT_MS);
  const members = async (): Promise<string[]> => (pool ? known.get('', () => pool.members()) : []);
  const bucketsOf: BucketsOf = (api) => {
    const shares = SHARES[api];
    if (!shares) return store.budgets;
    const buckets = pool ?? store.budgets;
    return {
      shrink: (key) => buckets.shrink(key),
      async take(key, { perSecond, burst, wanted, reserve }) {
        const present = new Set([service, ...(await members())]);
        const part = [...present].reduce((sum, member) => sum + (shares[member] ?? 0), 0) / 100;
        const scaled = { perSecond: perSecond * part, burst: burst * part, reserve: reserve * part };
        return buckets.take(key, { ...scaled, wanted });
      },
    };
  };
  return { bucketsOf, close: () => clearInterval(timer) };
}
