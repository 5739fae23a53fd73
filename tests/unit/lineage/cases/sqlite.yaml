- name: three kinds of quotes
  sql: insert or ignore into [Totals] (`Id`) select "Key" from main."Orders"
  writes: {main.totals: main.orders}
  columns: {id: main.orders.key}
- name: a table is rebuilt
  sql: |
    pragma foreign_keys = off; alter table t rename to t_old;
    create table t (id integer primary key, name text) strict;
    insert into t select id, first || last from t_old; drop table t_old
  writes: {main.t: main.t}
  columns: {id: main.t.id, name: main.t.first main.t.last}
- name: the temp schema
  sql: create table temp.w as select id from a; replace into t (id) select id from w
  writes: {main.t: main.a}
- name: recursion without the word
  sql: with n(i) as (select 1 union all select i + 1 from n where i < 5) insert into t (id) select i from n
  writes: {main.t: ""}
  columns: {id: ""}
- name: UPDATE OR with FROM
  sql: update or replace t set v = a.x from a where a.id = t.id
  writes: {main.t: main.a}
- name: an upsert
  sql: insert into t (id, v) select id, x from a where true on conflict (id) do update set v = excluded.v
  writes: {main.t: main.a}
  columns: {id: main.a.id, v: main.a.x}
- name: IN a table
  sql: delete from t where id in gone
  writes: {main.t: main.gone}
- name: an attached file
  sql: attach database 'x.db' as other; insert into other.t select a.id from a, json_each(a.doc), sqlite_master
  writes: {other.main.t: main.a}
- name: making a trigger runs nothing
  sql: create trigger g after insert on t begin delete from x; end; select * from a
  reads: main.a
