- name: standard SQL
  sql: insert into S.T (id) select key_ from R.A fetch first 5 rows only
  writes: {s.t: r.a}
  columns: {id: r.a.key_}
- name: the schema in its URL
  sql: delete from t
  writes: {etl.t: ""}
- name: a statement of its own
  sql: upsert into s.t values (1); delete from s.u
  writes: {s.u: ""}
  unknown: writes
