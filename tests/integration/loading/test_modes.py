"""What a load does to the tables that only some databases have."""

import pytest

from tests.conformance import test_targets
from tests.support.api import workflow
from tests.support.databases import on_both_mysqls, sync_job

rows = test_targets.rows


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


@on_both_mysqls
def test_a_table_without_transactions_is_refused(sync, rows, database, kind):
    db = database(kind)
    db("create table t (id int, name text) engine = MyISAM")
    assert "MyISAM, has no transactions" in sync(rows("(1, 'a')"), db.at("t"), fails=True)
    assert db("select * from t") == []


@on_both_mysqls
def test_upsert_is_not_misled_by_another_unique_key(sync, rows, database, kind):
    db = database(kind)
    db("create table t (id int primary key, name char(5) unique)", "insert into t values (1, 'a')")
    error = sync(rows("(2, 'a')"), db.at("t"), mode="upsert", keys="id", fails=True)
    assert "Duplicate entry" in error
    assert db("select * from t") == [(1, "a")]


@on_both_mysqls
def test_outside_values_are_data_in_each_dialect_and_tables_only_identifiers(api, database, kind):
    source, target = database(kind), database("postgres")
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


@on_both_mysqls
def test_replace_where_keeps_its_meaning_in_the_servers_sql_mode(sync, rows, database, kind):
    db = database(kind)
    db("create table t (id int, name text)")
    condition = "id = 1 and @@sql_mode = @@global.sql_mode"
    assert sync(rows("(1, 'a')"), db.at("t", replace_where=condition)) == 1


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


def test_an_upsert_by_other_keys_keeps_an_identity_and_never_ignores_its_change(
    sync, rows, database
):
    db = database("postgres")
    db("create table t (id int generated always as identity, name text)")
    upsert = {"mode": "upsert", "keys": "name"}
    for values in ("(5, 'a')", "(5, 'a'), (6, 'b')"):
        sync(rows(values), db.at("t"), **upsert)
    error = sync(rows("(7, 'a')"), db.at("t"), **upsert, fails=True)
    assert "a row's 5 cannot become the source's 7" in error
    assert db("select * from t order by id") == [(5, "a"), (6, "b")]
