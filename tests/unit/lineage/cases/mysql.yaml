- name: tables keep their case, and columns do not
  sql: insert into Totals (ID) select `Key` from raw.`Orders` o where o.note = "from x"
  given: {Totals: id, raw.Orders: Key}
  writes: {shop.Totals: raw.Orders}
  columns: {id: raw.Orders.Key}
- name: USE
  sql: use raw; insert into shop.t select * from a
  writes: {shop.t: raw.a}
- name: REPLACE
  sql: replace low_priority into t (id) select key_ from a
  writes: {shop.t: shop.a}
  columns: {id: shop.a.key_}
- name: INSERT IGNORE without INTO
  sql: "insert ignore t (id) select id from a # from b"
  writes: {shop.t: shop.a}
- name: INSERT SET
  sql: insert into t set id = 1, n = (select max(x) from a)
  writes: {shop.t: shop.a}
  columns: {id: "", n: shop.a.x}
- name: ON DUPLICATE KEY
  sql: insert into t (id, n) select id, x from a on duplicate key update m = values(n)
  writes: {shop.t: shop.a}
  columns: {id: shop.a.id, n: shop.a.x, m: shop.a.x}
- name: an UPDATE with a join
  sql: update t join a on a.id = t.id set t.v = a.x
  writes: {shop.t: shop.a}
  columns: {v: shop.a.x}
- name: an UPDATE of the second table
  sql: update a x, t y set y.v = x.v where x.id = y.id
  writes: {shop.t: shop.a}
- name: an UPDATE of both tables
  sql: update a join t on a.id = t.id set a.seen = 1, t.v = a.x
  writes: {shop.t: shop.a, shop.a: shop.t}
- name: a DELETE with a join
  sql: delete o from t o left join a on a.id = o.id where a.id is null
  writes: {shop.t: shop.a}
- name: DELETE USING
  sql: delete from t using t join a on a.id = t.id
  writes: {shop.t: shop.a}
- name: a swap in one RENAME
  sql: |
    create table t_new like t; insert into t_new select * from raw.a;
    rename table t to t_old, t_new to t; drop table t_old
  given: {t: k v, raw.a: id x}
  writes: {shop.t: raw.a}
  columns: {k: raw.a.id, v: raw.a.x}
- name: a rename moves to the current database
  sql: create table work.n select id from a; alter table work.n rename t
  writes: {shop.t: shop.a}
- name: a temporary table with options and keys
  sql: |
    create temporary table w (id int, key (id)) engine=memory select id from a;
    insert into t (k) select id from shop.w; drop temporary table w
  writes: {shop.t: shop.a}
  columns: {k: shop.a.id}
- name: a view with a definer
  sql: create algorithm=merge definer=`root`@`%` sql security invoker view v as select id from a
  writes: {shop.v: shop.a}
- name: a variable carries a source
  sql: set @since = (select max(day) from marks); insert into t select * from a where day > @since
  writes: {shop.t: shop.a shop.marks}
- name: SELECT INTO a variable
  sql: select max(id) into @top from a; delete from t where id > @top
  writes: {shop.t: shop.a}
- name: LOAD DATA and OUTFILE
  sql: |
    load data local infile '/in/a.csv' replace into table t fields terminated by ',';
    select id into outfile '/out/b.csv' fields terminated by ',' from a
  writes: {shop.t: /in/a.csv, /out/b.csv: shop.a}
- name: a prepared statement
  sql: set @q = 'delete from t'; prepare s from @q; execute s; deallocate prepare s
  unknown: writes
- name: a procedure's body is not run
  sql: |
    delimiter //
    create procedure p() begin delete from x; insert into y select * from z; end //
    delimiter ;
    truncate t
  writes: {shop.t: ""}
- name: a comment that is run
  sql: /*!40101 set names utf8 */; insert into t select id from a /*!50000 union select id from b */
  writes: {shop.t: shop.a shop.b}
- name: a partition is exchanged
  sql: alter table t exchange partition p1 with table stage
  writes: {shop.t: shop.stage, shop.stage: shop.t}
- name: DDL commits what a ROLLBACK would undo
  sql: start transaction; delete from t; create index i on t (id); rollback
  writes: {shop.t: ""}
- name: a new row has an alias
  sql: insert into t (id, n) values (1, 2) as new on duplicate key update n = new.n + 1
  writes: {shop.t: ""}
  columns: {id: "", n: ""}
- name: an UPDATE of one of two tables, by a bare name
  sql: update a join t on a.id = t.id set v = 1
  given: {a: id, t: id v}
  writes: {shop.t: shop.a}
