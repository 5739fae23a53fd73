- name: case never matters
  sql: CREATE OR REPLACE TABLE "Totals" AS SELECT "Id" FROM Raw."Orders"
  writes: {main.totals: raw.orders}
  columns: {id: raw.orders.id}
- name: the file's name is its database
  sql: insert into lake.t select * from lake.raw.a
  writes: {main.t: raw.a}
- name: read_parquet
  sql: create table t as select id from read_parquet('s3://lake/Orders/*.parquet', hive_partitioning = true)
  writes: {main.t: "s3://lake/Orders/*.parquet"}
  columns: {id: "s3://lake/Orders/*.parquet.id"}
- name: a list of files
  sql: select * from read_csv(['a.csv', 'b.csv'], header = true) join read_json_auto('c.json') using (id)
  reads: a.csv b.csv c.json
- name: a path as a table
  sql: insert into t select * from 'in/A.csv.gz'
  writes: {main.t: in/A.csv.gz}
- name: a URL loses its login and query
  sql: from read_parquet('https://me:pw@example.com/a.parquet?token=1')
  reads: https://example.com/a.parquet
- name: a path that is computed
  sql: insert into t select * from read_parquet(getvariable('p'))
  writes: {main.t: ""}
  unknown: reads
- name: FROM first
  sql: create table t as from a select x
  writes: {main.t: main.a}
  columns: {x: main.a.x}
- name: EXCLUDE and REPLACE
  sql: create table t as select * exclude (secret) replace (x * rate as x) from a
  given: {a: id x rate secret}
  writes: {main.t: main.a}
  columns: {id: main.a.id, x: main.a.x main.a.rate, rate: main.a.rate}
- name: BY NAME
  sql: insert or replace into t by name select x, y from a union all by name select y, z from b
  writes: {main.t: main.a main.b}
  columns: {x: main.a.x, y: main.a.y main.b.y, z: main.b.z}
- name: an alias is used again
  sql: select x + 1 as y, y * k as z from a
  given: {a: x k}
  reads: main.a
  columns: {y: main.a.x, z: main.a.x main.a.k}
- name: USING leaves its column in place
  sql: insert into t select * from a join b using (id)
  given: {t: p q r, a: x id, b: id y}
  writes: {main.t: main.a main.b}
  columns: {p: main.a.x, q: main.a.id, r: main.b.y}
- name: a field and a lambda
  sql: select address.city as city, list_transform(xs, v -> v + k) as ys from a qualify row_number() over () = 1
  reads: main.a
  columns: {city: main.a.address, ys: main.a.xs main.a.k}
- name: an attached database
  sql: attach 'old.duckdb' as old; insert into t select * from old.a; use old; delete from b
  writes: {main.t: old.main.a, old.main.b: ""}
- name: COPY to a folder
  sql: install httpfs; load httpfs; copy (from a) to 's3://lake/out' (format parquet, partition_by (day))
  writes: {"s3://lake/out": main.a}
- name: PIVOT
  sql: create table t as pivot a on year using sum(x)
  writes: {main.t: main.a}
  columns: {"*": "?"}
- name: a macro as a table
  sql: create macro recent() as table select * from a; insert into t select * from recent()
  writes: {main.t: ""}
  unknown: reads
- name: a range and an anti join
  sql: create table t as select i from range(3) r(i) anti join b on b.id = i
  writes: {main.t: main.b}
  columns: {i: ""}
- name: a macro that the script makes
  sql: create macro top() as (select max(x) from a); insert into t select top()
  writes: {main.t: ""}
  unknown: reads
- name: a struct is spread over columns
  sql: insert into t select unnest(s), y from a
  given: {t: p q r, a: s y}
  writes: {main.t: main.a}
  columns: {"*": "?"}
- name: a path with no ending
  sql: select * from 'data/*'
  reads: data/*
- name: a method, a position and a comprehension
  sql: "select x.upper() as u, #1 as p, [v for v in xs] as l from a"
  reads: main.a
  columns: {u: "?", p: "?", l: "?"}
