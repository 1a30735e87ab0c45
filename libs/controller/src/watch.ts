import { type Kind, matchesSelector, type Requirement, type Resource, type WatchEvent } from '@slipway/api';
import type { LoggedChange, Query, Store } from '@slipway/store';
import { decodeResource } from './codec.js';

const PAGE_SIZE = 500;

type Position = NonNullable<Query['after']>;
type Watched = Pick<Query, 'kind' | 'namespace' | 'name'> & { readonly selector: readonly Requirement[] };

/** A page of a first listing: the last resource that it covers, unless it is the last page, and when it was read. */
interface ListedPage {
  readonly last: Position | undefined;
  readonly head: number;
}

/** The watchers of one process get the same change, and share what it decodes to. */
const decoded = new WeakMap<LoggedChange, Resource>();

/** Lists what exists unless there is a version to resume from, and then follows the change log. */
export async function* watchStore<R extends Resource>(
  kind: Kind<R>,
  store: Store,
  { selector, ...scope }: Watched,
  resumeFrom: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<WatchEvent<R>> {
  const pages = resumeFrom ? [] : yield* listInPages(kind, store, { ...scope, selector });
  const after = pages[0]?.head ?? Number(resumeFrom);
  // If anything was written between two pages, the listing is whole only once the log has been caught up with.
  let synced = pages.at(-1)?.head === after;
  if (synced) yield { type: 'SYNCED', resourceVersion: String(after) };
  for await (const { changes, position, caughtUp } of store.changes.follow(scope, after, signal)) {
    for (const change of changes) {
      const resource = (decoded.get(change) as R | undefined) ?? decodeResource(kind, change);
      decoded.set(change, resource);
      const type = typeSeenThrough(selector, change, resource);
      if (!type || wasListed(pages, change.version, resource)) continue;
      yield { type, resource, resourceVersion: synced || resumeFrom ? String(change.version) : '' };
    }
    if (caughtUp && !synced) yield { type: 'SYNCED', resourceVersion: String(position) };
    synced ||= caughtUp;
  }
}

/** Holds one page in memory at a time, however many resources there are. */
async function* listInPages<R extends Resource>(
  kind: Kind<R>,
  store: Store,
  query: Watched,
): AsyncGenerator<WatchEvent<R>, ListedPage[]> {
  const pages: ListedPage[] = [];
  let after: Position | undefined;
  do {
    const { items, head } = await store.resources.list({ ...query, after, limit: PAGE_SIZE });
    for (const item of items) {
      const resource = decodeResource(kind, item);
      after = [resource.metadata.namespace, resource.metadata.name];
      yield { type: 'ADDED', resource, resourceVersion: '' };
    }
    if (items.length < PAGE_SIZE) after = undefined;
    pages.push({ last: after, head });
  } while (after);
  return pages;
}

/** The log is followed from the time of the first page, so a later page may have shown this change already. */
function wasListed(pages: readonly ListedPage[], version: number, { metadata }: Resource): boolean {
  const { namespace, name } = metadata;
  const covers = ({ last }: ListedPage): boolean =>
    !last || namespace < last[0] || (namespace === last[0] && name <= last[1]);
  return version <= (pages.at(-1)?.head ?? 0) && version <= (pages.find(covers)?.head ?? 0);
}

/** To a watcher with a selector, a resource appears when it starts to match and goes when it stops. */
function typeSeenThrough(
  selector: readonly Requirement[],
  { type, previousLabels }: LoggedChange,
  resource: Resource,
): LoggedChange['type'] | undefined {
  const matched = previousLabels !== null && matchesSelector(selector, previousLabels);
  const matches = type !== 'DELETED' && matchesSelector(selector, resource.metadata.labels);
  if (matches) return matched ? 'MODIFIED' : 'ADDED';
  return matched ? 'DELETED' : undefined;
}
