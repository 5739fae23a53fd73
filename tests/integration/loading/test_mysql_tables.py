"""The tables and types of MySQL and MariaDB, as the source and the target of a load."""

import json
import random
from decimal import Decimal

import pytest

from tests.support.api import error_of, states
from tests.support.databases import on_both_mysqls, sync_job


def all_succeed(api, *jobs):
    run = api.run_jobs(*(job | {"name": f"j{n}"} for n, job in enumerate(jobs)))
    assert set(states(run).values()) == {"succeeded"}, [error_of(run, j) for j in states(run)]


@on_both_mysqls
def test_created_tables_stay_within_the_limits_of_a_row_and_a_key(api, database, kind):
    source, target = database("postgres"), database(kind)
    shapes = {"wide": (70, "varchar(255)", 255), "paged": (60, "varchar(50)", 50)}
    shapes |= {"keyed": (6, "text", 100), "address": (1, "text", 700)}
    jobs = []
    for table, (count, declared, length) in shapes.items():
        cells = (f"repeat('😀', {length})::{declared} as c{n}" for n in range(count))
        source(f"create table {table} as select {', '.join(cells)}")
        keys = [f"c{n}" for n in range(count if declared == "text" else 1)]
        into = target.at(table, create=True)
        jobs.append(sync_job(source.at(table), into, mode="upsert", keys=keys))
    all_succeed(api, *jobs)
    for table in shapes:
        assert target(f"select * from {table}") == source(f"select * from {table}")


@on_both_mysqls
def test_a_created_table_compares_text_as_its_source_does(api, database, kind):
    source, target = database("mariadb"), database(kind)
    source(
        """create table t (code varchar(9) collate utf8mb4_bin, long_one varchar(30000) charset
        latin1, choice enum('a', 'A') collate utf8mb4_nopad_bin, address inet6, doc json)""",
        "insert into t values ('a', 'é', 'a', '::1', '[1.10]'), ('A', '', 'A', null, null)",
    )
    upsert = {"mode": "upsert", "keys": "code"}
    all_succeed(
        api,
        sync_job(source.at("t"), target.at("t", create=True), **upsert),
        sync_job(source.at(sql="select * from t"), target.at("u", create=True), **upsert),
    )
    for table in "tu":
        assert set(target(f"select * from {table}")) == set(source("select * from t"))


@on_both_mysqls
def test_times_beyond_a_day_rounded_floats_and_zero_dates_reach_other_databases(
    api, sync, database, kind
):
    source, postgres, duckdb, sqlite = map(database, (kind, "postgres", "duckdb", "sqlite"))
    source(
        """create table t (id int, span time(1), price double(10, 2), day date,
        moment datetime(3) not null, zoned timestamp null)""",
        "insert ignore into t values (1, '-838:59:58.5', 1.14, '0000-00-00', 0, 0), "
        "(2, '25:30:00', -0.07, '2027-01-04', '2027-01-04', '2027-01-04')",
    )
    postgres("create table exact (price numeric(10, 2))")
    rows, parts = source.at("t", zero_dates_as_null=True), {"partition_key": "moment"}
    all_succeed(
        api,
        *(sync_job(rows, db.at("t", create=True), **parts) for db in (postgres, duckdb, sqlite)),
        sync_job(source.at(sql="select price from t"), postgres.at("exact")),
    )
    shown = "select cast(span as text), price, coalesce(day, moment, zoned) is null from t "
    shown += "order by id"
    expected = [("-838:59:58.5", 1.14, True), ("25:30:00", -0.07, False)]
    assert postgres(shown) == duckdb(shown) == expected
    assert sqlite(shown) == [expected[0], ("25:30:00.0", -0.07, False)]
    assert postgres("select * from exact") == [(Decimal("1.14"),), (Decimal("-0.07"),)]
    elsewhere = postgres.at("t", zero_dates_as_null=True)
    assert "for a MySQL or MariaDB source" in sync(elsewhere, postgres.at("t"), fails=True)


@on_both_mysqls
def test_an_upsert_takes_a_table_whose_defaults_the_server_would_now_refuse(sync, database, kind):
    db = database(kind)
    db(
        "set sql_mode = ''; create table t (id int auto_increment primary key, code char(1), "
        "twice int as (n * 2), n int, day date not null default '0000-00-00')"
    )
    rows = db.at(sql="select 0 as id, 'a' as code, 0 as twice, 2 as n, '2027-01-04' as day")
    for _ in range(2):
        sync(rows, db.at("t"), mode="upsert", keys="code")
    assert db("select id, twice from t") == [(0, 4)]


def test_loads_work_where_mariadb_demands_primary_keys(sync, database):
    db = database("mariadb")
    rows = db.at(sql="select 1 as id")
    db("set global innodb_force_primary_key = on")
    try:
        sync(rows, db.at("t", create=True))
        sync(db.at("t"), db.at("t"), mode="upsert", keys="id")
    finally:
        db("set global innodb_force_primary_key = off")
    assert db("select * from t") == [(1,)]


@pytest.mark.wide
def test_mysqls_own_json_gets_each_number_exactly_or_the_load_fails(sync, database):
    source, target, r = database("postgres"), database("mysql"), random.Random(1)
    numbers = [r.uniform(-180, 180) for _ in range(3000)] + [2**64 - 1, -(2**63), 1e20, 1.5e-7]
    document = {"n": numbers, 'a "94.95886283158103"\\': "94.95886283158103"}
    source(f"create table t as select '{json.dumps(document)}'::json as doc")
    target("create table t (id serial primary key, doc json)")
    sync(source.at("t"), target.at("t"))
    sync(target.at("t"), target.at("copy", create=True))
    for table in ("t", "copy"):
        assert [json.loads(doc) for (doc,) in target(f"select doc from {table}")] == [document]
    for number in (2**64, "0.1234567890123456789", "1e-400"):
        error = sync(source.at(sql=f"select '[{number}]' as doc"), target.at("t"), fails=True)
        assert f'"[{number}]" does not fit the column "doc"' in error
