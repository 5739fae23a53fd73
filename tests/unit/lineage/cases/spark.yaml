- name: a partition is overwritten
  sql: insert overwrite table S.T partition (day = '2027-01-01') select id, x from `A`
  given: {s.t: k day v}
  writes: {s.t: default.a}
  columns: {k: default.a.id, v: default.a.x, day: ""}
- name: temporary views
  sql: |
    create or replace temporary view v as select /*+ broadcast(b) */ a.id, b.y from a join b on a.id = b.id;
    cache table c as select id, y from v; create table t using parquet as select y from c
  writes: {default.t: default.a default.b}
  columns: {y: default.b.y}
- name: a view of files
  sql: create temporary view v using csv options (path 's3://in/a/', header 'true'); insert into t select * from v
  writes: {default.t: "s3://in/a/"}
- name: a path as a table
  sql: insert overwrite directory 's3://out/b' using parquet select * from parquet.`s3://in/A`
  writes: {"s3://out/b/": "s3://in/A"}
- name: a table at a location
  sql: create external table t (id int) stored as parquet location 's3://in/t'
  writes: {default.t: "s3://in/t"}
- name: LATERAL VIEW
  sql: select id, e.tag from a lateral view outer explode(tags) e as tag
  reads: default.a
  columns: {id: default.a.id, tag: default.a.tags}
- name: one FROM for two inserts
  sql: from a insert overwrite table t select x where ok insert into u select y
  given: {t: v}
  writes: {default.t: default.a, default.u: default.a}
  columns: {v: default.a.x}
- name: MERGE with stars
  sql: merge into lake.s.t t using a on t.id = a.id when matched then update set * when not matched then insert *
  given: {lake.s.t: id v}
  writes: {lake.s.t: default.a}
  columns: {id: default.a.id, v: default.a.v}
- name: USE and its own catalog
  sql: set spark.sql.shuffle.partitions = 4; use sales; insert into t select * from spark_catalog.r.a left semi join b on a.id = b.id
  writes: {sales.t: r.a sales.b}
- name: a global temporary view
  sql: create global temporary view g as select id from a; insert into t select * from global_temp.g
  writes: {default.t: default.a}
- name: a name that is computed
  unanswered: true
  sql: insert into identifier('t' || '1') select * from a
  reads: default.a
  unknown: writes
- name: LOAD DATA and a dropped partition
  sql: load data inpath '/in/a' overwrite into table t; alter table u drop if exists partition (day = '1'); refresh table v
  writes: {default.t: /in/a, default.u: ""}
- name: a CTE before an overwrite
  sql: with c as (select id from a) insert overwrite t select id from c distribute by id
  writes: {default.t: default.a}
- name: a variable of Spark's in a name
  sql: drop table t_${day}
  unknown: writes
