import pytest

from headrace.sqltext.dialects import SPARK
from headrace.sqltext.statements import split
from headrace_executor.databases.sql_analysis.spark_effects import adding


@pytest.mark.parametrize(
    ("script", "numbers"),
    [
        ("select 'insert into t'; -- insert into t\nexplain insert into t select 1", []),
        ("insert overwrite table t select 1; create table u as select 1", []),
        ("load data inpath 'a' overwrite into table t", []),
        ("insert into t replace where day = 1 select 1", []),
        ("drop table if exists T; create table t (n int); insert into t select 1", []),
        ("truncate table s.t; insert into table s.t select 1; insert into s.u select 1", [3]),
        ("truncate table t partition (day = 1); insert into t select 2", [2]),
        ("drop table t; use other; insert into t select 1", [3]),
        ("insert /* daily */ into t select 1; drop table t", [1]),
        ("with a as (select 1) insert into t select * from a", [1]),
        ("from s insert overwrite table a select 1 insert into b select 2", [1]),
        ("load data inpath 'a' into table t; update t set n = n + 1; call p()", [1, 2, 3]),
        ("begin insert into t select 1; end", [1]),
        ("begin update t set n = n + 1; end; begin load data inpath 'a' into table t; end", [1, 2]),
        ("with a as (select 1) update t set n = n + 1", [1]),
        ("merge with schema evolution into t using s on false when not matched then insert *", [1]),
        ("drop table t; create table t (n int) location '/t'; insert into t select 1", [3]),
        ("drop table s.t; create table s.t using csv options (path '/t'); insert into s.t", [3]),
        ("drop table t; alter table old rename to t; insert into t select 1", [3]),
        ("truncate table t; create temp view v using csv options (path '/v'); insert into t", []),
        ("drop table t; create table t (location string); insert into t select 'a'", []),
        ("drop table t; set catalog other; insert into t select 1", [3]),
        ("drop table identifier('a'); insert into identifier('b') select 1", [2]),
        ("drop table `a b`; insert into `a c` select 1; insert into `a b`(n) select 1", [2]),
        ("drop table s . a; insert into s . b select 1", [2]),
        ("insert overwrite table s.t select * from s.t union all select * from more", [1]),
        ("insert overwrite s.t select * from raw.t", []),
    ],
)
def test_a_statement_adds_rows_unless_the_script_replaces_them(script, numbers):
    assert list(adding(split(script, SPARK), SPARK)) == numbers


def test_a_failed_insert_leaves_nothing_unless_it_may_go_through_jdbc():
    insert = "insert into t select 1"
    assert adding(split(insert, SPARK), SPARK) == {1: True}
    assert adding(split(f"create temporary view t using jdbc; {insert}", SPARK), SPARK) == {
        2: False
    }


@pytest.mark.parametrize(
    ("script", "leaves_nothing"),
    [
        ("insert into shop.sales.t select 1", False),
        ("use shop; insert into t select 1", False),
        ("insert into sales.t select * from shop.sales.t", True),
        ("insert into spark_catalog.sales.t select 1", True),
    ],
)
def test_a_failed_insert_into_another_catalog_may_leave_rows(script, leaves_nothing):
    assert list(adding(split(script, SPARK), SPARK).values()) == [leaves_nothing]
