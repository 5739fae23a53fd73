- name: brackets, case and hints
  sql: INSERT INTO [Sales].[Totals] WITH (TABLOCK) ([Id]) SELECT TOP 10 o.OrderId FROM Orders o WITH (NOLOCK)
  writes: {sales.totals: dbo.orders}
  columns: {id: dbo.orders.orderid}
- name: other databases
  sql: insert dw.s.t select * from erp..a join erp.r.b on 1 = 1 join far.crm.dbo.c on 1 = 1
  writes: {s.t: erp.dbo.a erp.r.b far.crm.dbo.c}
- name: statements without semicolons
  sql: |
    set nocount on
    truncate table t
    insert into t (id) select id from a union all select id from b
    update u set v = case when x > 0 then 1 else 0 end
    select * from c
    delete from w where id = 1
  writes: {dbo.t: dbo.a dbo.b, dbo.u: "", dbo.w: ""}
  reads: dbo.c
- name: VALUES and then a query
  sql: insert into t values (1) select * from a
  writes: {dbo.t: ""}
  reads: dbo.a
- name: a temporary table across batches
  sql: |
    if object_id('tempdb..#w') is not null drop table #w
    select id, total = x + y into #w from a
    GO
    insert into w (id, v) select id, total from #w
  writes: {dbo.w: dbo.a}
  columns: {id: dbo.a.id, v: dbo.a.x dbo.a.y}
- name: a table variable
  sql: |
    declare @ids table (id int not null)
    insert into @ids select key_ from a
    insert into t (id) select i.id from @ids i
  writes: {dbo.t: dbo.a}
  columns: {id: dbo.a.key_}
- name: a variable carries a source
  sql: |
    declare @since date = (select max(day) from marks), @n int
    select @n = count(*) from b
    insert into t select * from a where day > @since
  writes: {dbo.t: dbo.a dbo.marks}
  reads: dbo.b
- name: UPDATE by an alias
  sql: update o set o.v = a.x from s.t o join r.a a on a.id = o.id
  writes: {s.t: r.a}
  columns: {v: r.a.x}
- name: DELETE by an alias
  sql: delete o from s.t as o join r.a a on a.id = o.id; delete top (5) u where id = 1
  writes: {s.t: r.a, dbo.u: ""}
- name: DELETE with FROM twice
  sql: delete from s.t from s.t join r.a a on a.id = t.id
  writes: {s.t: r.a}
- name: DELETE through a CTE
  sql: with d as (select row_number() over (partition by id order by id) as n from s.t) delete from d where n > 1
  writes: {s.t: ""}
- name: MERGE
  sql: |
    merge s.t with (holdlock) as t using r.a as n on t.id = n.id
    when matched then update set t.v = n.x
    when not matched by target then insert (id, v) values (n.id, n.x)
    when not matched by source then delete;
  writes: {s.t: r.a}
  columns: {id: r.a.id, v: r.a.x}
- name: OUTPUT INTO
  sql: delete from s.queue output deleted.id into s.archive where done = 1
  writes: {s.archive: s.queue, s.queue: ""}
- name: TRY and a condition
  sql: |
    begin try
      begin transaction
      if exists (select 1 from flags) begin
        ;with c as (select id from a) insert into t (id) select id from c
      end else print 'nothing'
      commit
    end try
    begin catch rollback; throw; end catch
  writes: {dbo.t: dbo.a}
  reads: dbo.flags
- name: a swap by sp_rename
  sql: |
    select id into s.t_new from a
    drop table if exists s.t
    exec sp_rename N's.t_new', 't'
  writes: {s.t: dbo.a}
- name: USE
  sql: "use erp\ngo\ninsert into dw.dbo.t select * from r.a"
  writes: {dbo.t: erp.r.a}
- name: EXEC leaves the rest known
  sql: exec etl.tidy @days = 3 insert into t exec etl.changes delete from u
  writes: {dbo.t: "", dbo.u: ""}
  unknown: writes
- name: a procedure that is called without EXEC
  sql: etl.tidy 3
  unknown: writes
- name: making a procedure runs nothing
  sql: "create or alter procedure p as begin delete from x insert into y select * from z end\ngo\ncreate view v as select id from a"
  writes: {dbo.v: dbo.a}
- name: a user's function can only read
  sql: insert into t select a.id from a cross apply dbo.lines(a.id) l
  writes: {dbo.t: dbo.a}
  unknown: reads
- name: SWITCH and BULK INSERT
  sql: bulk insert stage from '/in/a.csv' with (firstrow = 2) alter table stage switch to t partition 3
  writes: {dbo.t: dbo.stage, dbo.stage: /in/a.csv}
- name: a table is made only if it is missing
  sql: if object_id('s.t') is null begin create table s.t (id int) end select * from a
  reads: dbo.a
- name: a CTE after another statement
  sql: |
    create table #w (id int);
    with c (id) as (select x from a) insert into #w select id from c
    update t set v = w.id from #w w where w.id = t.id
  writes: {dbo.t: dbo.a}
  columns: {v: dbo.a.x}
- name: dates and paging
  sql: select dateadd(day, 1, at) as next, convert(date, at, 112) as d from a order by 1 offset 0 rows fetch next 5 rows only
  reads: dbo.a
  columns: {next: dbo.a.at, d: dbo.a.at}
- name: a rollback that is in no branch undoes its transaction
  sql: begin tran; delete from a; rollback tran; insert into b select * from c
  writes: {dbo.b: dbo.c}
- name: a rollback in a branch is for an error
  sql: begin tran; insert into b select * from c; if @@error <> 0 rollback else commit
  writes: {dbo.b: dbo.c}
- name: a table variable outlives a rollback
  sql: |
    declare @kept table (id int)
    begin transaction
    insert into @kept select id from c
    delete from a
    rollback
    insert into b select id from @kept
  writes: {dbo.b: dbo.c}
- name: duplicates are deleted through a CTE
  sql: |
    with d as (select row_number() over (partition by id order by at) as n from s.a
      where id in (select id from b))
    delete from d where n > 1
  writes: {s.a: dbo.b}
