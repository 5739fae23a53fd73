- name: catalogs
  sql: insert into "Totals" select * from pg.public.a join hive.raw.b using (id)
  writes: {web.totals: pg.public.a raw.b}
- name: USE
  sql: use iceberg.s; create table t as select id from a; use r; delete from u
  writes: {iceberg.s.t: iceberg.s.a, iceberg.r.u: ""}
- name: a table with properties
  sql: create table t (k, d) comment 'x' with (format = 'ORC', partitioned_by = array['d']) as select id, day from a
  writes: {web.t: web.a}
  columns: {k: web.a.id, d: web.a.day}
- name: UNNEST
  sql: select u.tag, transform(a.xs, v -> v * 2) as ys from a cross join unnest(a.tags) as u (tag)
  reads: web.a
  columns: {tag: web.a.tags, ys: web.a.xs}
- name: MERGE
  sql: merge into t using a on t.id = a.id when matched then update set v = a.x when not matched then insert values (a.id, a.y)
  given: {t: id v}
  writes: {web.t: web.a}
  columns: {id: web.a.id, v: web.a.x web.a.y}
- name: a query for another database
  sql: insert into t select * from table(pg.system.query(query => 'select * from x'))
  writes: {web.t: ""}
  unknown: reads
- name: a rename with a schema
  sql: create table s.n as with c as (select id from a) select * from c; alter table s.n rename to s.t
  writes: {s.t: web.a}
  columns: {id: web.a.id}
- name: upkeep
  sql: set session query_max_run_time = '1h'; alter table t execute optimize; analyze t
- name: an old version of a table
  sql: select id from a for version as of 123
  reads: web.a
