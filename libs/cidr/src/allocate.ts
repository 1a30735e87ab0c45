import { type Block, blockAt, contains, formatCidr, parseCidr, sizeOf } from './block.js';

/** Docker's default bridge, which nodes and managed services cannot route to. */
export const DOCKER_BRIDGE = '172.17.0.0/16';
const PRIVATE_POOLS = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10'];
const NETWORK_PREFIX = 16;

/** The lowest block of this prefix length in the pool that overlaps nothing occupied. */
export function firstFree(pool: string, prefix: number, occupied: readonly string[]): string | undefined {
  return search(parseCidr(pool), prefix, sorted(occupied));
}

export interface RangeRequest {
  /** The range of the network's nodes, which decides the pool and where the search starts. */
  readonly nodes: string;
  readonly prefix: number;
  /** Every Network's ranges in the ledger. */
  readonly networks: readonly string[];
  /** Every IpRange in the ledger. */
  readonly ranges: readonly string[];
  /** Whatever else may not be used. */
  readonly excluded: readonly string[];
}

/** A block for managed services. Ranges share a /16 where they can, to keep whole ones free for networks. */
export function allocateRange({
  nodes,
  prefix,
  networks,
  ranges,
  excluded,
}: RangeRequest): string | undefined {
  const poolCidr = PRIVATE_POOLS.find((candidate) => contains(candidate, nodes));
  if (!poolCidr) return undefined;
  const pool = parseCidr(poolCidr);
  const networkBlocks = sorted([nodes, ...networks]);
  const occupied = sorted([nodes, DOCKER_BRIDGE, ...networks, ...ranges, ...excluded]);
  const begun = [...new Set(sorted(ranges).map(({ first }) => blockAt(first, NETWORK_PREFIX).first))]
    .map((first) => blockAt(first, NETWORK_PREFIX))
    .filter((block) => meet(block, pool) && !networkBlocks.some((network) => meet(network, block)));
  for (const span of [...begun, { first: parseCidr(nodes).last + 1, last: pool.last }, pool]) {
    const found = search(span, prefix, occupied);
    if (found) return found;
  }
  return undefined;
}

/** What is not occupied of the pool, as the fewest blocks, in order. */
export function freeBlocks(pool: string, occupied: readonly string[]): string[] {
  const within = (block: Block, taken: Block[]): string[] => {
    const inside = taken.filter((other) => meet(other, block));
    if (inside.length === 0) return [formatCidr(block)];
    if (inside.some(({ prefix }) => prefix <= block.prefix)) return [];
    return [block.first, block.last].flatMap((end) => within(blockAt(end, block.prefix + 1), inside));
  };
  return within(parseCidr(pool), sorted(occupied));
}

/** The fewest blocks that cover exactly the addresses from `first` to `last`, in order. */
export function blocksBetween(first: number, last: number): string[] {
  const within = (block: Block): string[] => {
    if (!meet(block, { first, last })) return [];
    if (first <= block.first && block.last <= last) return [formatCidr(block)];
    return [block.first, block.last].flatMap((end) => within(blockAt(end, block.prefix + 1)));
  };
  return within(blockAt(0, 0));
}

/** The fewest blocks that cover the same addresses, in order. */
export function mergeBlocks(cidrs: readonly string[]): string[] {
  const runs: { first: number; last: number }[] = [];
  for (const { first, last } of sorted(cidrs)) {
    const run = runs.at(-1);
    if (run && first <= run.last + 1) run.last = Math.max(run.last, last);
    else runs.push({ first, last });
  }
  return runs.flatMap(({ first, last }) => blocksBetween(first, last));
}

type Span = Pick<Block, 'first' | 'last'>;

function search(span: Span, prefix: number, occupied: readonly Block[]): string | undefined {
  const size = sizeOf(prefix);
  const boundaryFrom = (address: number): number => Math.ceil(address / size) * size;
  let candidate = boundaryFrom(span.first);
  for (const { first, last } of occupied) {
    if (first >= candidate + size) break;
    if (last >= candidate) candidate = boundaryFrom(last + 1);
  }
  return candidate + size - 1 <= span.last ? formatCidr(blockAt(candidate, prefix)) : undefined;
}

function meet(a: Span, b: Span): boolean {
  return a.first <= b.last && b.first <= a.last;
}

function sorted(cidrs: readonly string[]): Block[] {
  return cidrs.map(parseCidr).sort((a, b) => a.first - b.first);
}
