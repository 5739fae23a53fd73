- name: case is kept
  sql: insert into Daily (Day, n) select toDate(Ts), uniqExact(userId) from raw.Hits final prewhere ok group by 1 settings max_threads = 2
  writes: {logs.Daily: raw.Hits}
  columns: {Day: raw.Hits.Ts, n: raw.Hits.userId}
- name: EXCHANGE TABLES
  sql: |
    create table t_new as t; insert into t_new (id) select key from a;
    exchange tables t_new and t; drop table t_new sync
  writes: {logs.t: logs.a}
  columns: {id: logs.a.key}
- name: EXCHANGE with a table that stays
  sql: truncate table spare; insert into spare select * from a; exchange tables t and spare on cluster main
  writes: {logs.t: logs.a, logs.spare: logs.t}
- name: a table with an engine
  sql: create or replace table t on cluster main engine = MergeTree partition by toYYYYMM(day) order by (id, day) as select id, day from a
  writes: {logs.t: logs.a}
  columns: {id: logs.a.id, day: logs.a.day}
- name: a materialized view fills a table
  sql: create materialized view mv to totals as select k, sumState(x) as s from a group by k
  writes: {logs.totals: logs.a}
  columns: {k: logs.a.k, s: logs.a.x}
- name: mutations
  sql: alter table t update v = v + 1 where id in (select id from a); alter table u delete where id in gone
  writes: {logs.t: logs.a, logs.u: logs.gone}
- name: a partition is replaced
  sql: |
    create table stage as t; insert into stage select * from a;
    alter table t replace partition '2027-01' from stage; drop table stage
  writes: {logs.t: logs.a}
- name: a scalar WITH and ARRAY JOIN
  sql: with (select max(x) from b) as top select tag, v / top as share from a array join tags as tag
  reads: logs.a logs.b
  columns: {tag: logs.a.tags, share: logs.a.v logs.b.x}
- name: files in and out
  sql: |
    insert into t select * from s3('https://b.example.com/in/*.parquet', 'key', 'secret', 'Parquet');
    insert into function file('out.csv', 'CSV') select * from a
  writes: {logs.t: "https://b.example.com/in/*.parquet", out.csv: logs.a}
- name: another server
  sql: insert into t select * from remote('other:9000', 'db', 'a')
  writes: {logs.t: ""}
  unknown: reads
- name: a dictionary
  sql: insert into t select dictGet('names', 'name', id) from a
  writes: {logs.t: logs.a}
  unknown: reads
- name: USE, numbers and upkeep
  sql: use raw; insert into t select number from numbers(10); optimize table t final; select * from system.parts
  writes: {raw.t: ""}
- name: rows in a format
  sql: 'insert into t format JSONEachRow {"id": 1}'
  writes: {logs.t: ""}
- name: a table that shows a function's rows
  sql: create table t as s3('https://b.example.com/a.csv')
  writes: {logs.t: ""}
  unknown: reads
- name: a table that shows other servers' rows
  sql: create table d as t engine = Distributed(main, logs, t)
  writes: {logs.d: ""}
  unknown: reads
