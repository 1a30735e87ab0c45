import type { Migration } from '../migrate.js';

/**
 * Lets a batch also queue keys, end passes and add to the journal. Its writes of resources still go to
 * `commit_writes`, which replicas of the earlier release call themselves.
 */
export const batchedBookkeeping: Migration = {
  number: 5,
  readableFrom: 1,
  sql: (schema) => `
    create function ${schema}.finish(_fence bigint, _after_ms float8, _failures integer, _background boolean)
    returns void language plpgsql as $$
    begin
      if _after_ms is null then delete from ${schema}.queue where fence = _fence and due is null; end if;
      -- A due time that is already set means that the key was added during the pass.
      update ${schema}.queue
      set fence = null, lease_until = null, failures = _failures, background = _background and due is null,
          due = least(due, now() + _after_ms * interval '1 ms'),
          traceparent = case when _background and due is null then null else traceparent end
      where fence = _fence;
    end $$;

    create function ${schema}.commit_batch(_writes json, _chores json) returns json language plpgsql as $$
    declare
      c record; written json := '[]'; outcomes text[] := '{}';
    begin
      -- Batches lock rows of the queue in no fixed order, so they take turns.
      perform from ${schema}.log_bounds for update;
      if _writes is not null then written := ${schema}.commit_writes(_writes); end if;
      for c in select * from json_to_recordset(_chores) as x(
        action text, kind text, namespace text, name text, fence bigint, "afterMs" float8, traceparent text,
        failures integer, background boolean, topic text, uid text, documents text[])
      loop
        if c.action <> 'append' then
          -- A transaction that has not taken its turn may hold the row. Waiting for it could stall every write.
          perform from ${schema}.queue where (kind, namespace, name) = (c.kind, c.namespace, c.name) for update skip locked;
          if not found and exists (select from ${schema}.queue where (kind, namespace, name) = (c.kind, c.namespace, c.name))
          then outcomes := outcomes || 'locked'::text; continue; end if;
        end if;
        if c.action = 'enqueue' then
          perform ${schema}.enqueue(c.kind, c.namespace, c.name, now() + c."afterMs" * interval '1 ms', c.traceparent);
        elsif c.action = 'finish' then
          perform ${schema}.finish(c.fence, c."afterMs", c.failures, c.background);
        else
          if c.fence is not null then
            perform from ${schema}.queue where fence = c.fence;
            if not found then outcomes := outcomes || 'fenced'::text; continue; end if;
          end if;
          insert into ${schema}.journal (topic, kind, namespace, name, uid, document)
          select c.topic, c.kind, c.namespace, c.name, c.uid, document::json
          from unnest(c.documents) with ordinality as d(document, position) order by position;
        end if;
        outcomes := outcomes || '0'::text;
      end loop;
      return json_build_array(written, outcomes);
    end $$;`,
};
