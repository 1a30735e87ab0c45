import type { Database } from './database.js';
import { KEPT_ENTRIES } from './journal.js';

/** The first pruning after an upgrade looks at the whole journal. */
const STATEMENT_MS = 10 * 60_000;

/** Only a resource that has gained entries since the last pruning can have too many. */
const dropSurplus = (schema: string): string => `
  delete from ${schema}.journal j using (
    select *, (select id from ${schema}.journal e
               where (e.kind, e.namespace, e.name, e.topic, e.uid) = (g.kind, g.namespace, g.name, g.topic, g.uid)
               order by id desc offset ${KEPT_ENTRIES} limit 1) as last_dropped
    from (select distinct kind, namespace, name, topic, uid from ${schema}.journal
          where id > (select last_id from ${schema}.pruning)) g offset 0) s
  where s.last_dropped is not null and j.id <= s.last_dropped
    and (j.kind, j.namespace, j.name, j.topic, j.uid) = (s.kind, s.namespace, s.name, s.topic, s.uid)`;

const CUTOFF = `now() - $1 * interval '1 ms'`;

const dropOldEntries = (schema: string): string =>
  `delete from ${schema}.journal where (topic = 'revision') = false and time < ${CUTOFF}`;

/** An old revision is looked at again only if its resource has since gone, or got a successor. */
const dropOldRevisions = (schema: string): string => `
  with concerned as (
    select kind, namespace, name from ${schema}.journal
    where (topic = 'revision') = true and time >= (select cutoff from ${schema}.pruning) and time < ${CUTOFF}
    union select kind, namespace, name from ${schema}.journal
    where id > (select last_id from ${schema}.pruning) and topic = 'revision'
    union select kind, namespace, name from ${schema}.changes where type = 'DELETED'),
  judged as materialized (
    select *, (select uid from ${schema}.journal e
               where (e.kind, e.namespace, e.name, e.topic) = (c.kind, c.namespace, c.name, 'revision')
                 and exists (select from ${schema}.resources r
                             where (r.kind, r.namespace, r.name) = (c.kind, c.namespace, c.name))
               order by id desc limit 1) as live_uid
    from concerned c)
  delete from ${schema}.journal j using judged c
  where (j.kind, j.namespace, j.name, j.topic) = (c.kind, c.namespace, c.name, 'revision')
    and j.time < ${CUTOFF} and j.uid is distinct from c.live_uid`;

/**
 * Drops what is old or beyond the limit, but no revision of a live resource for its age. Its work grows with
 * what has changed since the last time. It returns false, and does nothing, if any replica has pruned within
 * `restMs`. Call it before the change log is pruned, since that tells which resources have gone.
 */
export function pruneJournal(
  database: Database,
  schema: string,
  olderThanMs: number,
  restMs: number,
): Promise<boolean> {
  return database.transaction(async (transaction) => {
    const [turn] = await transaction.query<{ lastId: number }>(
      `select (select coalesce(max(id), 0) from ${schema}.journal) as "lastId" from ${schema}.pruning
       where time <= ${CUTOFF} for update skip locked`,
      [restMs],
    );
    if (!turn) return false;
    await transaction.query(dropSurplus(schema));
    await transaction.query(dropOldEntries(schema), [olderThanMs]);
    await transaction.query(dropOldRevisions(schema), [olderThanMs]);
    await transaction.query(`update ${schema}.pruning set time = now(), cutoff = ${CUTOFF}, last_id = $2`, [
      olderThanMs,
      turn.lastId,
    ]);
    return true;
  }, STATEMENT_MS);
}
