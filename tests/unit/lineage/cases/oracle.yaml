- name: upper case, in the user's schema
  sql: insert /*+ append */ into totals (id, day) select "id", sysdate from raw_data."Orders"
  writes: {ETL.TOTALS: RAW_DATA.Orders}
  columns: {ID: RAW_DATA.Orders.id, DAY: ""}
- name: dual and a sequence
  sql: insert into t (id) select ids.nextval from dual
  writes: {ETL.T: ""}
  columns: {ID: ""}
- name: the current schema
  sql: alter session set current_schema = sales; delete t where id in (select id from a)
  writes: {SALES.T: SALES.A}
- name: MERGE
  sql: |
    merge into t using (select id, nvl(x, 0) x from a) n on (t.id = n.id)
    when matched then update set t.v = n.x where n.x > 0
    when not matched then insert (t.id, t.v) values (n.id, n.x)
  writes: {ETL.T: ETL.A}
  columns: {ID: ETL.A.ID, V: ETL.A.X}
- name: INSERT ALL
  sql: insert all when x > 0 then into t (v) values (x) else into u (v) values (y) select x, y from a
  writes: {ETL.T: ETL.A, ETL.U: ETL.A}
  columns: {V: ETL.A.X}
- name: old joins, a hierarchy and MINUS
  sql: |
    select a.x from a, b where a.id = b.id(+) start with a.p is null connect by prior a.id = a.p
    minus select y from c
  reads: ETL.A ETL.B ETL.C
  columns: {X: ETL.A.X}
- name: a swap
  sql: create table n nologging parallel 4 as select id from a; drop table t purge; rename n to t
  writes: {ETL.T: ETL.A}
- name: a block
  sql: "begin\n  execute immediate 'truncate table x';\nend;\n/\ntruncate table t drop storage"
  writes: {ETL.T: ""}
  unknown: writes
- name: a package's function
  sql: update t set v = pricing.net(v)
  writes: {ETL.T: ""}
  unknown: writes
  columns: {V: "?"}
- name: a q string
  sql: insert into t select q'[it's from b]' from a
  writes: {ETL.T: ETL.A}
- name: an UPDATE of a query
  unanswered: true
  sql: update (select t.v, a.x from t join a on a.id = t.id) set v = x
  writes: {ETL.T: ETL.A}
- name: a link to another database
  sql: insert into t select * from sales.a@erp
  writes: {ETL.T: ""}
  unknown: reads
- name: a ROLLBACK needs no BEGIN
  sql: delete from t; commit; delete from u; rollback
  writes: {ETL.T: ""}
- name: pseudocolumns
  sql: select level as l, rownum as n from a connect by level < 3
  reads: ETL.A
  columns: {L: "", N: ""}
