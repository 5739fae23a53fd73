import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from headrace.sqltext.dialects import dialect_of
from headrace.sqltext.statements import split
from headrace_executor.databases.sql_analysis.effects import Effects

URLS = ["postgresql://h/d", "mysql://h/d", "duckdb:", "sqlite:///f", "sqlserver://h/d"]


def writes(sql, url=URLS[0], functions=()):
    dialect = dialect_of(url)
    effects = Effects(functions)
    return any(effects.may_write(statement, dialect) for statement in split(sql, dialect))


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize(
    "sql",
    [
        "insert into t values (1)",
        "/* why */ Delete from t",
        "with a as (select 1) insert into t select * from a",
        "with a as (update t set n = 1 returning n) select * from a",
        "select * into copy from t",
        "explain analyze delete from t",
        "create table t (n int)",
        "call load()",
        "something new",
        "create temp table m as with a as (delete from t returning n) select * from a",
        "set statement max_statement_time = 9 for update t set n = 1",
        "create temp table s (n int); drop table s; insert into s values (1)",
        "create temp table s (n int); insert into s.t values (1)",
        "create temp table s (n int); update s join t on s.n = t.n set t.n = 1",
    ],
)
def test_these_may_write(sql, url):
    assert writes(sql, url)


@pytest.mark.parametrize("url", URLS[:4])
@pytest.mark.parametrize(
    "sql",
    [
        "(select 1) union (select 2)",
        "select replace(a, 'insert', 'b'), t.update from t -- delete",
        "select * from t for update",
        "set a = 1; show create table t; vacuum; analyze t",
        "begin; savepoint a; rollback to a; commit",
        "start transaction read only; end",
        "create or replace temporary view v as select 1",
        "create temp table s (n int) on commit drop; insert into S select 1; delete from s",
    ],
)
def test_these_change_nothing_that_lasts(sql, url):
    assert not writes(sql, url)


def test_a_query_writes_through_a_function_that_may():
    assert writes('select app."Load" (1)', functions={"LOAD"})
    assert not writes("select load, count(*) from t", functions={"LOAD"})


def test_a_batch_of_sql_server_is_read_to_its_end():
    assert writes("use dw select 1 exec load", URLS[4])
    assert writes("select 1; truncate table t", URLS[4])


@seed(13)
@settings(max_examples=200, deadline=None, database=None)
@given(
    st.sampled_from(URLS[:4]), st.lists(st.sampled_from(["delete", "into", "'", "\\", ";", " "]))
)
def test_no_text_in_a_string_makes_a_query_write_or_hides_a_write(url, words):
    text = dialect_of(url).quote_text("".join(words))
    assert not writes(f"select {text}", url)
    assert writes(f"with a as (select {text}) delete from t", url)
