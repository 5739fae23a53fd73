"""An incremental load misses nothing, with no option set."""

import asyncio
import contextlib
import sqlite3
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote, urlsplit

import asyncmy
import psycopg
import pytest

from headrace_executor.databases.postgres.open_transactions import TURNS
from tests.support.api import workflow
from tests.support.databases import KINDS, sync_job, with_mysql
from tests.support.waiting import eventually

IDS = "select id from t order by id"


def by(column):
    return {"mode": "upsert", "keys": "id", "incremental": {"column": column}}


def copy(source, target, column, **keys):
    return sync_job(source, target, **by(column), **keys)


def ids(db):
    return [each for (each,) in db(IDS)]


def from_now(**span):
    return (datetime.now(UTC) + timedelta(**span)).strftime("%Y-%m-%d %H:%M:%S")


@contextlib.contextmanager
def transaction(db):
    """Gives what runs a statement in it, and commits at the end."""
    if db.kind == "postgres":
        with psycopg.connect(db.url) as link:
            yield link.execute
        return
    url = urlsplit(db.url)
    place = {"host": url.hostname, "port": url.port, "database": url.path[1:]}
    with asyncio.Runner() as runner:
        link = runner.run(signed_in(url.username, unquote(url.password), place))
        try:
            yield lambda statement: runner.run(link.query(statement))
            runner.run(link.commit())
        finally:
            runner.run(link.ensure_closed())


async def signed_in(user, password, place):
    return await asyncmy.connect(user=user, password=password, **place)


@pytest.mark.parametrize("column", ["id", "seen"])
@pytest.mark.parametrize("kind", with_mysql(["postgres", "mariadb"]))
def test_a_row_that_commits_late_arrives(sync, database, kind, column):
    db = database(kind)
    ends, row = (db.at("s"), db.at("t", create=True)), "insert into s values ({}, '2020-01-01 {}')"
    db("create table s (id int primary key, seen timestamp)", row.format(1, "10:00"))
    sync(*ends, **by(column))
    with transaction(db) as late:
        late(row.format(2, "11:00"))
        db(row.format(3, "15:00" if kind == "postgres" else "11:09"))
        sync(*ends, **by(column))
    sync(*ends, **by(column))
    assert ids(db) == [1, 2, 3]


def test_a_long_transaction_that_has_yet_to_write_makes_only_one_run_go_back(api, sync, database):
    db = database("postgres")
    ends = db.at("s"), db.at("t", create=True)
    keys = by("seen") | {"incremental": {"column": "seen", "lookback": 0}}
    db("create table s (id int, seen timestamptz default now())", "insert into s values (1)")
    sync(*ends, **keys)
    with transaction(db) as late:
        late("select 1")
        db("insert into s values (3)")
        assert [sync(*ends, **keys) for _ in range(2)] == [2, 1]
        assert "Still open in the source: session " in api.logs(sync.last, "j")
        late("insert into s values (2)")
    assert sync(*ends, **keys) == 3
    assert "a transaction that was open during the last run has ended" in api.logs(sync.last, "j")
    assert (sync(*ends, **keys), ids(db)) == (1, [1, 2, 3])
    assert "Still open" not in api.logs(sync.last, "j")


@pytest.mark.parametrize(("table", "is_noted"), [("S", True), ("other", False)])
def test_another_load_is_a_late_writer_only_if_it_loads_the_source(
    api, sync, database, table, is_noted
):
    db = database("postgres")
    db('create table "S" as select 1 as id; create view v as select * from "S"')
    with transaction(db) as load:
        load(f"select pg_advisory_xact_lock({TURNS}, hashtext('public.{table}'))")
        sync(db.at("v"), db.at("t", create=True), **by("id"))
    assert ("Still open" in api.logs(sync.last, "j")) == is_noted


@pytest.mark.parametrize("kind", with_mysql(KINDS))
def test_an_emptied_or_dropped_target_is_loaded_afresh(sync, database, kind):
    db = database(kind)
    db("create table s (id integer)", "insert into s values (1), (2), (3)")
    counts = []
    for change in ("select 1", "select 1", "delete from t", "drop table t"):
        db(change)
        counts.append(sync(db.at("s"), db.at("t", create=True), **by("id")))
    assert (counts, ids(db)) == ([3, 1, 3, 3], [1, 2, 3])


def test_each_item_finds_that_their_common_target_was_emptied(api, database):
    db = database("postgres")
    db("create table s as select id from generate_series(1, 6) id; create table t (like s)")
    source = db.at("s", where="id % 2 = ${item}")
    api.run_jobs(copy(source, db.at("t"), "id", for_each=[0, 1], max_parallel=1))
    db("truncate t")
    run = api.run()
    assert (run["jobs"][0]["output"], ids(db)) == ([3, 3], [1, 2, 3, 4, 5, 6])


@pytest.mark.parametrize("kind", with_mysql(KINDS))
def test_the_rows_of_the_last_load_are_found_again_whatever_their_keys(sync, database, kind):
    source, target = database("postgres"), database(kind)
    source(
        r"create table s as select id, 'it''s \' || id as a, '\x00ff'::bytea as b, 1.50 as c, "
        "gen_random_uuid() as d, date '2020-01-01' as e, timestamp '2020-01-01 01:02:03.5' as f, "
        "timestamptz '2020-01-01 01:00+05' as g from generate_series(1, 2) id"
    )
    keys = by("id") | {"keys": list("abcdefg")}
    if kind in ("mariadb", "mysql"):
        target(
            "create table t (id int primary key, a varchar(9), b binary(2), c decimal(9, 3), "
            "d char(36), e date, f datetime(6), g timestamp)"
        )
    assert [sync(source.at("s"), target.at("t", create=True), **keys) for _ in range(2)] == [2, 1]


@pytest.mark.parametrize(
    ("kind", "declared"),
    with_mysql(
        [
            ("postgres", "timestamptz"),
            ("postgres", "text"),
            ("mariadb", "datetime"),
            ("duckdb", "date"),
            ("sqlite", "datetime"),
        ]
    ),
)
def test_a_row_from_the_future_does_not_move_the_watermark(sync, database, kind, declared):
    source, target = database(kind), database("postgres")
    ends = source.at("s"), target.at("t", create=True)
    source(
        f"create table s (id integer, seen {declared})",
        "insert into s values (0, '2019-01-01'), (1, '2020-01-01'), (2, '9999-12-31'), "
        f"(3, '{from_now(days=3)}')",
    )
    assert sync(*ends, **by("seen")) == 4
    source(f"insert into s values (4, '{from_now()}')")
    assert (sync(*ends, **by("seen")), ids(target)) == (4, [0, 1, 2, 3, 4])


def test_nor_does_one_in_a_zone_where_it_is_still_earlier_than_in_utc(sync, database):
    db = database("postgres")
    ends = db.at("s"), db.at("t", create=True)
    db(f"create table s as select 1 as id, timestamp '{from_now(hours=-2)}' as seen")
    sync(*ends, **by("seen"))
    db("insert into s values (2, now() at time zone 'America/Los_Angeles')")
    sync(*ends, **by("seen"))
    assert ids(db) == [1, 2]


@pytest.mark.parametrize("kind", with_mysql(KINDS))
def test_ids_in_a_text_column_lose_no_row(sync, database, kind):
    source, target = database(kind), database("postgres")
    source("create table s (id integer, code varchar(9))")
    counts = []
    for rows in ("(1, '8'), (2, '9')", "(3, '10'), (4, '20')", "(5, '21')", "(6, 'a')"):
        source(f"insert into s values {rows}")
        counts.append(sync(source.at("s"), target.at("t", create=True), **by("code")))
    assert (counts, ids(target)) == ([2, 3, 2, 6], [1, 2, 3, 4, 5, 6])


@pytest.mark.parametrize(
    ("reading", "writing"), [("postgres", "postgres"), ("sqlite", "sqlite"), ("sqlite", "mariadb")]
)
def test_the_later_of_two_runs_reads_only_when_it_has_its_turn(
    api, database, path, reading, writing
):
    source, target = database(reading), database(writing)
    source("create table s (id integer, v integer)", "insert into s values (1, 1)")
    target("create table t (id integer, v integer)")
    api.apply(workflow(copy(source.at("s"), target.at("t"), "v", **path)))
    with holding_the_turn(target):
        run = api.start()
        eventually(lambda: "Loading t" in api.logs(run, "j"))
        source("update s set v = 2")
        assert "Reading every row" not in api.logs(run, "j")
    assert api.finish(run)["state"] == "succeeded"
    assert target("select v from t") == [(2,)]


@contextlib.contextmanager
def holding_the_turn(db):
    """As an earlier load does."""
    if db.kind == "sqlite":
        with contextlib.closing(sqlite3.connect(db.path, isolation_level=None)) as link:
            link.execute("begin immediate")
            yield
        return
    with transaction(db) as holder:
        if db.kind == "postgres":
            holder(f"select pg_advisory_xact_lock({TURNS}, hashtext('public.t'))")
        else:
            holder("do get_lock(concat('headrace-', md5(concat(database(), '.t'))), 9)")
        yield


def test_loads_in_both_directions_between_two_duckdb_files_do_not_wait_for_each_other(
    api, database
):
    one, other = database("duckdb"), database("duckdb")
    for db in (one, other):
        db("create table s as select 1 as id", "create table t (id integer)")
    there = copy(one.at("s"), other.at("t"), "id", name="there")
    back = copy(other.at("s"), one.at("t"), "id", name="back")
    assert api.run_jobs(there, back)["state"] == "succeeded"
    assert ids(one) == ids(other) == [1]
