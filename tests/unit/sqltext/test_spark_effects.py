import pytest

from headrace.sqltext.dialects import SPARK
from headrace.sqltext.spark_effects import adding
from headrace.sqltext.statements import split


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
