"""What a load does to its table, on each database."""

import pytest

from tests.support.api import workflow
from tests.support.databases import KINDS, sync_job

ROWS = "select id, name from t order by id, name"


@pytest.fixture(params=KINDS)
def target(request, database):
    return filled(database(request.param))


def filled(target):
    target(
        "create table t (id integer, name varchar(20), note varchar(20) default 'new')",
        "insert into t values (1, 'a', 'old'), (2, 'b', 'old')",
    )
    return target


@pytest.fixture
def rows(database):
    source = database("postgres")
    return lambda values: source.at(sql=f'select * from (values {values}) v("ID", name);')


def test_append_adds_and_overwrite_replaces(sync, rows, target):
    assert sync(rows("(2, 'x')"), target.at("t")) == 1
    assert target(ROWS) == [(1, "a"), (2, "b"), (2, "x")]
    assert sync(rows("(3, 'y')"), target.at("t", replace_where="t.id >= 2 -- b and x")) == 1
    assert target(ROWS) == [(1, "a"), (3, "y")]
    assert sync(rows("(4, ''), (5, null)"), target.at("t"), mode="overwrite") == 2
    assert target(ROWS) == [(4, ""), (5, None)]


def test_upsert_needs_no_index_and_keeps_other_columns(sync, rows, target):
    assert sync(rows("(2, 'x'), (3, 'y')"), target.at("t"), mode="upsert", keys="Id") == 2
    found = target("select * from t order by id")
    assert found == [(1, "a", "old"), (2, "x", "old"), (3, "y", "new")]
    assert target.tables() == ["t"]


def test_upsert_refuses_keys_that_repeat_or_are_null(sync, rows, target):
    upsert = {"mode": "upsert", "keys": ["id"], "fails": True}
    error = sync(rows("(7, 'x'), (7, 'y')"), target.at("t"), **upsert)
    assert "2 rows of the source have the same key (id = 7)" in error
    assert 'the key "id" is NULL' in sync(rows("(7, 'x'), (null, 'y')"), target.at("t"), **upsert)
    assert target(ROWS) == [(1, "a"), (2, "b")]


def test_an_empty_source_deletes_nothing_unless_that_is_allowed(sync, target):
    nothing, some = target.at("t", where="id < 0"), target.at("t", replace_where="id = 1")
    assert "`allow_empty: true`" in sync(nothing, target.at("t"), mode="overwrite", fails=True)
    assert "has no rows" in sync(nothing, some, mode="upsert", keys="id", fails=True)
    assert target(ROWS) == [(1, "a"), (2, "b")]
    assert sync(nothing, some, allow_empty=True) == 0
    assert sync(nothing, some) == 0
    assert target(ROWS) == [(2, "b")]


def test_a_table_is_synced_into_itself(sync, target):
    twice = target.at(sql="select id + 10 as id, name from t")
    assert sync(twice, target.at("t"), partition_key="id") == 2
    later = target.at("t", where="id > 1")
    assert sync(later, target.at("t"), mode="overwrite", partition_key="id") == 3
    assert target(ROWS) == [(2, "b"), (11, "a"), (12, "b")]


def test_a_failed_load_changes_nothing_and_creates_nothing(sync, database, target):
    source = database("postgres")
    late = source.at(sql="select 1 / (50000 - n) as id from generate_series(1, 50000) n")
    assert "division by zero" in sync(late, target.at("t"), mode="overwrite", fails=True)
    assert "cannot read the source" in sync(late, target.at("u", create=True), fails=True)
    assert (target(ROWS), target.tables()) == ([(1, "a"), (2, "b")], ["t"])


def test_loads_that_race_create_one_table_and_double_nothing(api, rows, target):
    job = sync_job(rows("(1, 'a')"), target.at("u", create=True), mode="overwrite")
    assert api.run_jobs(*(job | {"name": name} for name in "abc"))["state"] == "succeeded"
    assert target("select * from u") == [(1, "a")]


def test_columns_are_chosen_and_renamed(sync, database):
    db = database("postgres")
    db(
        'create table "Order Lines" ("A" int, "a" int, b text); create schema s',
        "insert into \"Order Lines\" values (1, 2, 'x')",
    )
    columns = [{"from": "A", "to": "select"}, "B"]
    sync(db.at("Order Lines"), db.at("S.Copy", create=True), columns=columns, keys=["select"])
    assert db('select "select", b from s.copy') == [(1, "x")]
    error = sync(db.at("Order Lines"), db.at("s.copy"), fails=True)
    assert 'the table s.copy has no column "A"' in error
    error = sync(db.at("s.copy"), db.at("s.copy"), fails=True)
    assert "duplicate key" in error
    assert "add `create: true`" in sync(db.at("s.copy"), db.at("nowhere"), fails=True)
    assert "cannot read the source" in sync(db.at("nowhere"), db.at("s.copy"), fails=True)


def test_computed_columns_are_left_to_the_database(sync, database):
    db = database("postgres")
    table = "(id int generated always as identity, twice int generated always as (id * 2) stored)"
    db(f"create table a {table}; create table b {table}; insert into a default values")
    sync(db.at("a"), db.at("b"), mode="upsert", keys="id")
    assert db("select * from b") == [(1, 2)]


def test_a_table_without_transactions_is_refused(sync, rows, database):
    db = database("mariadb")
    db("create table t (id int, name text) engine = MyISAM")
    assert "MyISAM, has no transactions" in sync(rows("(1, 'a')"), db.at("t"), fails=True)
    assert db("select * from t") == []


def test_upsert_is_not_misled_by_another_unique_key(sync, rows, database):
    db = database("mariadb")
    db("create table t (id int primary key, name char(5) unique)", "insert into t values (1, 'a')")
    error = sync(rows("(2, 'a')"), db.at("t"), mode="upsert", keys="id", fails=True)
    assert "Duplicate entry" in error
    assert db("select * from t") == [(1, "a")]


def test_outside_values_are_data_in_each_dialect_and_tables_only_identifiers(api, database):
    source, target = database("mariadb"), database("postgres")
    source("create table t (name text)", r"insert into t values ('it''s \\'), ('other')")
    job = sync_job(
        source.at("${from}", where="name = '${name}'"),
        target.at("${to}", create=True, replace_where="name = '${name}'"),
    )
    params = {"name": {}, "to": "t", "from": {"type": "identifier"}}
    api.apply(workflow(job, params=params))
    given = {"name": "it's \\", "from": "t"}
    assert [api.run(params=given)["state"] for _ in range(2)] == ["succeeded"] * 2
    assert target("select * from t") == [("it's \\",)]
    [refused] = api.run(params=given | {"to": "u"})["jobs"][0]["attempts"]
    assert "target.table" in refused["error"]
    assert "cannot choose a table" in refused["error"]


def test_the_log_tells_rows_and_rate_while_it_runs(api, sync, database):
    db = database("postgres")
    slow = "select n from generate_series(1, 3) n, pg_sleep(n * 0.25)"
    sync(db.at(sql=slow), db.at("t", create=True))
    log = api.logs(sync.last, "j", stream="run")
    assert "So far " in log
    assert "Loaded 3 rows in " in log
    assert "rows/s" in log


def test_rows_that_replace_where_would_not_replace_are_refused(sync, rows, target):
    mixed = rows("(1, 'a'), (2, 'x'), (null, 'y')")
    error = sync(mixed, target.at("t", replace_where="id = 2"), fails=True)
    assert "`replace_where` does not cover 2 rows of the 3" in error
    assert target(ROWS) == [(1, "a"), (2, "b")]


def test_replace_where_keeps_its_meaning_in_the_servers_sql_mode(sync, rows, database):
    db = database("mariadb")
    db("create table t (id int, name text)")
    condition = "id = 1 and @@sql_mode = @@global.sql_mode"
    assert sync(rows("(1, 'a')"), db.at("t", replace_where=condition)) == 1


def test_an_upsert_that_only_updates_needs_no_other_columns(sync, rows, target):
    target("create table u (id int, name text, n int not null)", "insert into u values (1, 'a', 7)")
    sync(rows("(1, 'x')"), target.at("u"), mode="upsert", keys="id")
    assert target("select * from u") == [(1, "x", 7)]


@pytest.mark.parametrize(
    ("column", "following"),
    [("serial", 6), ("int generated always as identity (start with 100)", 100)],
)
def test_new_rows_are_numbered_after_the_loaded_ones(sync, rows, database, column, following):
    db = database("postgres")
    db(f'create table "T" ("Id" {column} primary key, name text)')
    sync(rows("(1, 'a'), (5, 'b')"), db.at("T"))
    assert db('insert into "T" default values returning "Id"') == [(following,)]


def test_a_table_is_created_and_found_in_a_schema_of_mixed_case(sync, rows, database):
    db = database("postgres")
    db('create schema "Sales"')
    for _ in range(2):
        sync(rows("(1, 'a')"), db.at("Sales.Orders", create=True))
    assert db('select count(*) from "Sales".orders') == [(2,)]


@pytest.mark.parametrize("table", ["u", "Main.U"])
def test_duckdb_computes_its_generated_columns(sync, database, table):
    db = database("duckdb")
    db("create table u (id int, twice int as (id * 2))", "insert into u values (1)")
    db("create schema other", "create table other.u (n int, id int as (n))")
    sync(db.at(sql="select 2 as id, 0 as twice"), db.at(table), mode="upsert", keys="id")
    assert db("select * from u order by id") == [(1, 2), (2, 4)]
