- name: a plain insert in the default schema
  sql: insert into t (id, total) select id, price * qty from a where paid
  writes: {public.t: public.a}
  columns: {id: public.a.id, total: public.a.price public.a.qty}
- name: only names without quotes are folded
  sql: INSERT INTO Sales."Orders" ("Id", Day) SELECT "ID", DAY FROM RAW.Orders
  writes: {sales.Orders: raw.orders}
  columns: {Id: raw.orders.ID, day: raw.orders.day}
- name: three parts with its own database
  sql: insert into dw.s.t select 1 from dw.r.a
  writes: {s.t: r.a}
- name: a CTE shadows a table that it reads
  sql: with a as (select id, x + y as z from a where ok) select z from a
  reads: public.a
  columns: {z: public.a.x public.a.y}
- name: a CTE does not shadow a name with a schema
  sql: with a as (select 1 as id) select b.id from public.a b join a using (id)
  reads: public.a
  columns: {id: public.a.id}
- name: a CTE does not shadow the target
  sql: with t as (select id from r.a) insert into t (id) select id from t
  writes: {public.t: r.a}
- name: a CTE that nothing uses
  sql: with u as (select * from r.b), v as (select id from r.a) select id from v
  reads: r.a
- name: a CTE within a subquery ends there
  sql: select * from (with b as (select id from r.a) select id from b) x join b using (id)
  reads: r.a public.b
- name: a CTE that moves rows
  sql: |
    with moved as (delete from s.queue where done returning id, body)
    insert into s.archive (id, text) select id, body from moved
  writes: {s.archive: s.queue, s.queue: ""}
  columns: {id: s.queue.id, text: s.queue.body}
- name: a CTE that writes, though nothing uses it
  sql: with w as (insert into s.log (n) select count(*) from r.a) select 1
  writes: {s.log: r.a}
  columns: {n: ""}
- name: a recursive CTE
  sql: |
    with recursive up (id, path) as (
      select id, name from r.nodes where parent is null
      union all select n.id, up.path || n.label from r.nodes n join up on n.parent = up.id)
    select id, path from up
  reads: r.nodes
  columns: {id: r.nodes.id, path: r.nodes.name r.nodes.label}
- name: subqueries in each clause
  sql: |
    create table s.t as
    select a.id, (select max(b.v) from r.b b where b.id = a.id) as top from r.a a
    where exists (select 1 from r.c) and a.id in (select id from r.d)
    group by a.id having count(*) > (select n from r.e) order by (select 1 from r.f)
  writes: {s.t: r.a r.b r.c r.d r.e r.f}
  columns: {id: r.a.id, top: r.b.v}
- name: each write has its own sources
  sql: insert into s.t select * from r.a; insert into s.u select * from r.b
  writes: {s.t: r.a, s.u: r.b}
  columns: {"*": "?"}
- name: a star and positions, with the columns given
  sql: insert into s.t select * from r.a
  given: {s.t: key value, r.a: id x}
  writes: {s.t: r.a}
  columns: {key: r.a.id, value: r.a.x}
- name: a list of columns from an unknown star
  sql: insert into s.t (key, value) select * from r.a
  writes: {s.t: r.a}
  columns: {key: "?", value: "?"}
- name: USING moves its column to the front of a star
  sql: insert into s.t select * from r.a join r.b using (id)
  given: {s.t: p q r, r.a: x id, r.b: id y}
  writes: {s.t: r.a r.b}
  columns: {p: r.a.id, q: r.a.x, r: r.b.y}
- name: a bare name in a join needs the columns
  sql: select x, b.y from r.a join r.b b on a.id = b.id
  reads: r.a r.b
  columns: {x: "?", y: r.b.y}
- name: a bare name in a full join
  sql: select id, x from r.a full join r.b using (id)
  given: {r.a: id x, r.b: id y}
  reads: r.a r.b
  columns: {id: r.a.id r.b.id, x: r.a.x}
- name: a temporary table
  sql: |
    create temp table w on commit drop as select id, x * 2 as y from r.a;
    update w set y = b.z from r.b b where b.id = w.id;
    insert into s.t (id, y) select * from w
  writes: {s.t: r.a r.b}
  columns: {id: r.a.id, y: r.a.x r.b.z}
- name: a temporary table hides a table until it is dropped
  sql: |
    create temporary table a as select id from r.b; insert into s.t select id from a;
    drop table a; insert into s.u select id from a
  writes: {s.t: r.b, s.u: public.a}
- name: a temporary table that is used twice
  sql: |
    create temp table w (id int primary key, n numeric(10, 2), check (n > 0));
    insert into w select id, x from r.a; insert into s.t (k, v) select id, n from w;
    truncate w; insert into w select id, y from r.b; insert into s.u select * from pg_temp.w
  writes: {s.t: r.a, s.u: r.b}
  columns: {k: r.a.id, v: r.a.x}
- name: a temporary copy keeps names without their list
  sql: create temp table w as select * from r.a; select x from w
  reads: r.a
  columns: {x: r.a.x}
- name: a swap
  sql: |
    drop table if exists s.t_new;
    create table s.t_new (like s.t including all);
    insert into s.t_new (id) select key from r.a;
    create index on s.t_new (id);
    alter table s.t rename to t_old;
    alter table s.t_new rename to t;
    drop table s.t_old;
    insert into s.counts (n) select count(id) from s.t
  writes: {s.t: r.a, s.counts: s.t}
  columns: {id: r.a.key}
- name: a swap that keeps the old rows
  sql: |
    create table s.n as select * from r.a;
    alter table s.t rename to t_old; alter table s.n rename to t
  writes: {s.t: r.a, s.t_old: s.t}
- name: a table moves to another schema
  sql: create table work.t as select id from r.a; drop table s.t; alter table work.t set schema s
  writes: {s.t: r.a}
- name: a rename of another job's table
  sql: drop table s.t; alter table s.t_new rename to t
  writes: {s.t: s.t_new}
  dropped: s.t_new
- name: a staging table that is made and dropped
  sql: |
    create unlogged table s.stage as select id, x from r.a;
    delete from s.t using s.stage g where t.id = g.id;
    insert into s.t (id, x) select id, x from s.stage; drop table s.stage
  writes: {s.t: r.a}
  columns: {id: r.a.id, x: r.a.x}
- name: a staging table that stays
  sql: truncate s.stage; insert into s.stage select * from r.a; insert into s.t select * from s.stage
  writes: {s.t: s.stage, s.stage: r.a}
- name: another job's staging table is used up
  sql: insert into s.t select * from s.stage; drop table s.stage
  writes: {s.t: s.stage}
  dropped: s.stage
- name: a view that the script makes
  sql: |
    create or replace view s.v (k) as select id from r.a where note <> 'x' with local check option;
    insert into s.t (id) select k from s.v
  writes: {s.t: s.v r.a, s.v: r.a}
  columns: {id: r.a.id}
- name: a temporary view reads its table when it is used
  sql: |
    create temp table w (id int); create temp view v as select id from w;
    insert into w select key from r.a; insert into s.t (id) select id from v
  writes: {s.t: r.a}
  columns: {id: r.a.key}
- name: known views within each other
  sql: select total from s.v2
  views: {s.v2: "select sum(net) as total from s.v1;", s.v1: select price - tax as net from r.a}
  reads: s.v2 s.v1 r.a
  columns: {total: r.a.price r.a.tax}
- name: a materialized view is a table to its readers
  sql: create materialized view s.m as select id from r.a with data; insert into s.t select id from s.m
  writes: {s.t: s.m, s.m: r.a}
- name: a refresh of a known view
  sql: refresh materialized view concurrently s.m
  views: {s.m: create materialized view s.m as select id from r.a}
  writes: {s.m: r.a}
  columns: {id: r.a.id}
- name: a refresh of an unknown view
  sql: refresh materialized view s.m
  writes: {s.m: ""}
  unknown: reads
- name: MERGE
  sql: |
    merge into s.t t using (select id, x from r.a) n on t.id = n.id
    when matched and n.x is null then delete
    when matched then update set v = t.v + n.x
    when not matched then insert (id, v) values (id, x)
  writes: {s.t: r.a}
  columns: {id: r.a.id, v: s.t.v r.a.x}
- name: UPDATE FROM
  sql: update only s.t as t set v = a.x, day = now() from r.a a join r.b b on a.id = b.id where t.id = a.id
  writes: {s.t: r.a r.b}
  columns: {v: r.a.x, day: ""}
- name: UPDATE of several columns by one query
  sql: update s.t set (p, q) = (select a.x, a.y from r.a a where a.id = t.id)
  writes: {s.t: r.a}
  columns: {p: r.a.x, q: r.a.y}
- name: UPDATE from its own table
  sql: update s.t set v = p.v from s.t p where p.id = t.parent
  writes: {s.t: s.t}
- name: DELETE USING two tables
  sql: delete from s.t using r.a, r.b where t.id = a.id and a.k = b.k
  writes: {s.t: r.a r.b}
- name: an upsert
  sql: |
    insert into s.t as o (id, n) select id, x from r.a
    on conflict (id) do update set n = o.n + excluded.n, seen = excluded.id
  writes: {s.t: r.a}
  columns: {id: r.a.id, n: r.a.x s.t.n, seen: r.a.id}
- name: an insert that overrides identities
  sql: insert into s.t (id) overriding system value select id from r.a on conflict do nothing
  writes: {s.t: r.a}
- name: SELECT INTO
  sql: select id, x::text into temp w from r.a; select x into s.t from w union select y from r.b
  writes: {s.t: r.a r.b}
  columns: {x: r.a.x r.b.y}
- name: EXCEPT only filters
  sql: (select id from r.a) except (select key from r.b) order by 1
  reads: r.a r.b
  columns: {id: r.a.id}
- name: COPY in and out
  sql: |
    copy s.t (id, x) from '/in/a.csv' with (format csv, header);
    copy (select id from r.a) to '/out/b.csv' csv; copy r.b to stdout
  writes: {s.t: /in/a.csv, /out/b.csv: r.a}
  reads: r.b
- name: TRUNCATE of two
  sql: truncate table only s.t, s.u restart identity
  writes: {s.t: "", s.u: ""}
- name: TRUNCATE CASCADE
  sql: truncate s.t cascade
  writes: {s.t: ""}
  unknown: writes
- name: the search path
  sql: set search_path to sales; insert into t select * from a; reset search_path; delete from t
  writes: {sales.t: sales.a, public.t: ""}
- name: a search path of two, with the tables known
  sql: set local search_path = 'sales', public; create table t as select id from a
  given: {public.a: id}
  writes: {sales.t: public.a}
- name: a search path of two, with nothing known
  sql: set search_path = sales, public; create table t as select id from a
  writes: {sales.t: "*.a"}
  unknown: reads
- name: the search path is set by a function
  sql: select set_config('search_path', 'sales', false); delete from t
  writes: {sales.t: ""}
- name: CALL leaves the rest known
  sql: insert into s.t select * from r.a; call s.tidy(1); delete from s.u
  writes: {s.t: r.a, s.u: ""}
  unknown: writes
- name: DO
  sql: do $$ begin delete from s.t; end $$; select * from r.a
  reads: r.a
  unknown: writes
- name: a user's function
  sql: select rebuild_totals(id) from r.a
  reads: r.a
  unknown: writes
- name: a user's function that has a built-in's name
  sql: select etl.round(1)
  unknown: writes
- name: a user's function as a table
  sql: insert into s.t select * from etl.changes(3) c
  writes: {s.t: ""}
  unknown: writes
- name: making a function runs nothing
  sql: create function f() returns void language sql as $$ delete from s.t $$; select 1 from r.a
  reads: r.a
- name: built-in functions
  sql: |
    select jsonb_build_object('a', x) as j, extract(year from age(born)) as y, now() as at,
      substring(s from 2 for 3) as part, count(*) filter (where ok) over (partition by k) as n,
      x is distinct from y as differs from r.a
  reads: r.a
  columns: {j: r.a.x, y: r.a.born, at: "", part: r.a.s, n: r.a.ok r.a.k, differs: r.a.x r.a.y}
- name: functions that give tables
  sql: |
    select d.day, e.value as item, tag from generate_series(1, 3) as d(day), r.a a
    cross join lateral jsonb_array_elements(a.items) as e(value), unnest(a.tags) as u(tag)
  reads: r.a
  columns: {day: "", item: r.a.items, tag: r.a.tags}
- name: a lateral subquery
  sql: select l.v from r.a a left join lateral (select a.x + b.y as v from r.b b limit 1) l on true
  reads: r.a r.b
  columns: {v: r.a.x r.b.y}
- name: joins in parentheses
  sql: select a.x, c.z from (r.a a join r.b b on a.id = b.id) left join r.c c on c.id = b.id for update of a
  reads: r.a r.b r.c
  columns: {x: r.a.x, z: r.c.z}
- name: a whole row
  sql: select to_jsonb(a) as doc from r.a a
  given: {r.a: id x}
  reads: r.a
  columns: {doc: r.a.id r.a.x}
- name: strings and comments name no table
  sql: |
    -- delete from s.x;
    insert into s.t values ('from r.b; drop table s.y', $q$ it's r.c $q$, E'\'') /* a /* join r.d */ b */
  writes: {s.t: ""}
- name: what is rolled back
  sql: |
    begin; delete from s.t; savepoint p; delete from s.u; rollback to savepoint p; commit;
    begin; delete from s.v; rollback
  writes: {s.t: ""}
- name: upkeep writes nothing
  sql: |
    create schema if not exists s; create table if not exists s.t (id int);
    alter table s.t add column if not exists x int; grant select on s.t to bi;
    comment on table s.t is 'x'; analyze s.t; lock table s.t; explain delete from s.t;
    select * from pg_class, information_schema.tables
- name: EXPLAIN ANALYZE runs its statement
  sql: explain (analyze, buffers) insert into s.t select * from r.a
  writes: {s.t: r.a}
- name: a table with no data
  sql: create table s.t as select id from r.a with no data
  writes: {s.t: ""}
- name: TABLE as a query
  sql: create table s.t as table r.a; insert into s.u table r.b
  writes: {s.t: r.a, s.u: r.b}
- name: columns change in a staging table
  sql: |
    create table s.n as select id, x, y from r.a; alter table s.n drop column y;
    alter table s.n rename column x to z; drop table s.t; alter table s.n rename to t
  writes: {s.t: r.a}
  columns: {id: r.a.id, z: r.a.x}
- name: a statement that cannot be parsed keeps its table
  sql: insert into s.t select from where; delete from s.u
  writes: {s.t: "", s.u: ""}
  unknown: writes
- name: a bare name in a subquery may be from outside
  sql: select l.v from r.a, lateral (select x + y as v from r.b) l
  reads: r.a r.b
  columns: {v: "?"}
- name: a bare name in a subquery is from outside
  sql: select (select x + y from r.b) as v from r.a
  given: {r.a: x, r.b: y}
  reads: r.a r.b
  columns: {v: r.a.x r.b.y}
- name: a subquery after a join sees no bare names
  sql: select d.y from r.a join (select y from r.b) d on true
  reads: r.a r.b
  columns: {y: r.b.y}
- name: a field and an element are set
  sql: update s.t set address.city = a.x, tags[1] = a.y from r.a a
  writes: {s.t: r.a}
  columns: {address: r.a.x, tags: r.a.y}
- name: views that refer to each other
  sql: select * from s.v
  views: {s.v: select * from s.w, s.w: "select * from s.v, r.a"}
  reads: s.v s.w r.a
- name: a change through a view
  sql: delete from s.v where id = 1
  views: {s.v: select * from r.a}
  writes: {s.v: ""}
  unknown: writes
- name: a staging schema
  sql: |
    drop schema if exists work cascade; create schema work; create table work.n as select id from r.a;
    insert into s.t select * from work.n; drop schema work cascade
  writes: {s.t: r.a}
  dropped: work.*
- name: a table is made again from a copy of itself
  sql: |
    create temp table w as select distinct on (id) * from s.t order by id, at desc;
    delete from s.t; insert into s.t select * from w
  given: {s.t: id at}
  writes: {s.t: s.t}
  columns: {id: s.t.id, at: s.t.at}
- name: rows that are written out
  sql: update s.t set v = n.v from (values (1, 'a'), (2, 'b')) as n (id, v) where n.id = t.id
  writes: {s.t: ""}
  columns: {v: ""}
- name: a CTE that updates, within CREATE TABLE
  sql: create table s.t as with u as (update r.a set seen = true returning id) select id from u
  writes: {s.t: r.a, r.a: ""}
  columns: {id: r.a.id}
- name: a window that has a name
  sql: select rank() over w as place from r.a window w as (partition by k order by x)
  reads: r.a
  columns: {place: r.a.k r.a.x}
- name: columns that are named like keywords
  sql: insert into s.t (format, "default") select format, a.rownum from r.a a
  writes: {s.t: r.a}
  columns: {format: r.a.format, default: r.a.rownum}
- name: a quote that is never closed
  sql: insert into s.t values ('x)
  unknown: writes
- name: RECURSIVE lets a CTE read a later one
  sql: with recursive a as (select x from b), b as (select x from r.c) select x from a
  reads: r.c
  columns: {x: r.c.x}
- name: a recursive view
  sql: create recursive view v (n) as select id from r.a union all select n + 1 from v
  writes: {public.v: r.a}
  columns: {n: r.a.id}
- name: a table that is named like the catalog's
  sql: select level from pg_orders
  reads: public.pg_orders
  columns: {level: public.pg_orders.level}
