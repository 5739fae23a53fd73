"""An incremental load stays right when its source, its window or its target changes under it."""

import json
import uuid
from urllib.parse import urlsplit

import pytest

from tests.support.api import ok, workflow
from tests.support.databases import KINDS, sync_job, with_mysql

SECRET = "mask3d-value"


def by(column, **incremental):
    return {"mode": "upsert", "keys": "id", "incremental": {"column": column, **incremental}}


def fill(db, declared="integer", values=(1, 2, 3, 4, 5)):
    rows = ", ".join(f"({n}, 0, {value!r})" for n, value in enumerate(values, 1))
    db(f"create table s (id integer, v integer, u {declared})", f"insert into s values {rows}")


def is_copied(db):
    return db("select * from s order by id") == db("select * from t order by id")


def on_days(api, job, *days, **keys):
    """The rows that it reads for these days of a month, each by the run of the day after."""
    api.apply(workflow(job, **keys))
    runs = [api.run(plan_time=f"2020-01-{day + 1:02}T12:00:00Z") for day in days]
    assert {run["state"] for run in runs} == {"succeeded"}, runs
    return [run["jobs"][0]["output"] for run in runs]


def stored(stack, api):
    ids = [each["id"] for each in ok(api.get("workflows/w/watermarks"))["items"]]
    return str(stack.sql("select value, notes, reads from watermarks where id = any(%s)", ids))


def new_user(api, db, *statements):
    """The connection `reader` signs in as that."""
    name, url = f"u{uuid.uuid4().hex[:8]}", urlsplit(db.url)
    db(f"create role {name} login password 'pw12345678'", *(s.format(name) for s in statements))
    address = f"postgresql://{name}:pw12345678@{url.hostname}:{url.port}{url.path}"
    api.apply({"kind": "Connection", "name": "reader", "url": address})
    return {"connection": "reader", "table": "s"}


@pytest.fixture
def load(sync):
    return lambda db, **keys: sync(db.at("s"), db.at("t", create=True), **by("u", **keys))


@pytest.mark.parametrize("form", ["where", "sql"])
def test_an_older_day_that_runs_after_a_newer_one_gets_its_rows(api, database, form):
    db = database("postgres")
    fill(db, "timestamp", [f"2020-01-0{day} 10:00" for day in (1, 2, 3)])
    day = "u::date = '${yyyy-mm-dd}'"
    source = db.at("s", where=day) if form == "where" else db.at(sql=f"select * from s where {day}")
    assert on_days(api, sync_job(source, db.at("t", create=True), **by("u")), 1, 3, 2) == [1, 1, 1]
    assert is_copied(db)


@pytest.mark.parametrize("kind", with_mysql(KINDS))
def test_a_sliding_window_reads_the_rows_that_enter_it_and_not_all(stack, api, database, kind):
    db = database(kind)
    fill(db, values=(5, 6, 7, 1, 0))
    where = "id between ${dd} - 2 and ${dd} and '${p}' <> 'x'"
    job = sync_job(db.at("s", where=where), db.at("t", create=True), **by("u", initial="1"))
    assert on_days(api, job, 3, 4, 5, params={"p": {"value": SECRET, "masked": True}}) == [3, 2, 1]
    assert db("select id from t order by id") == [(1,), (2,), (3,), (4,)]
    assert SECRET not in stored(stack, api)


def test_a_source_that_numbers_its_rows_anew_is_read_afresh(api, sync, load, database):
    db = database("postgres")
    fill(db)
    load(db, lookback=1)
    db("truncate s", "insert into s values (1, 9, 1), (2, 9, 2)")
    assert load(db, lookback=1) == 2
    assert "greatest value, 2, is below the watermark 5" in api.logs(sync.last, "j")


def test_also_if_its_watermark_was_once_set_by_hand(api, load, database):
    db = database("sqlite")
    fill(db)
    load(db)
    ok(api.put("workflows/w/watermarks/j", json={"value": 4}))
    assert load(db) == 2
    db("delete from s", "insert into s values (1, 9, 1), (2, 9, 2)")
    assert load(db) == 2


def test_one_whose_newest_row_was_deleted_is_not(load, database):
    db = database("sqlite")
    fill(db)
    load(db)
    db("delete from s where id = 5")
    assert [load(db), load(db)] == [1, 1]
    db("delete from s where id > 2", "update s set v = 9")
    assert load(db) == 2


@pytest.mark.parametrize(
    ("kind", "declared"),
    with_mysql(
        [
            *((kind, "timestamp") for kind in KINDS),
            ("postgres", "timestamptz"),
            ("duckdb", "timestamptz"),
        ]
    ),
)
def test_a_target_that_was_restored_from_a_backup_is_loaded_afresh(load, database, kind, declared):
    db = database(kind)
    fill(db, declared, [f"2020-01-0{day} 10:00:00" for day in (1, 2, 3)])
    load(db)
    db("create table old as select * from t")
    db("update s set v = 1, u = '2020-02-01 10:00:00' where id = 1")
    assert [load(db), load(db)] == [2, 1]
    db("delete from t", "insert into t select * from old")
    assert load(db) == 3


@pytest.mark.parametrize(
    ("kind", "emptying"), [("postgres", "truncate"), ("sqlite", "delete from")]
)
def test_so_is_one_that_was_emptied_and_given_its_newest_rows(load, database, kind, emptying):
    db = database(kind)
    fill(db)
    load(db)
    db(f"{emptying} t", "insert into t select * from s where id > 3")
    assert (load(db), is_copied(db)) == (5, True)


@pytest.mark.parametrize(
    ("kind", "tidying", "expected"),
    [("postgres", "vacuum full t", [1, 1, 1]), ("sqlite", "vacuum", [5, 1, 1])],
)
def test_a_trimmed_target_is_not_loaded_again_and_again(load, database, kind, tidying, expected):
    db = database(kind)
    fill(db)
    load(db)
    counts = []
    for _ in expected:
        db("delete from t where u < (select max(u) from t)", tidying)
        counts.append(load(db))
    assert counts == expected


def test_a_partitioned_target_is_loaded_afresh_only_if_all_of_it_was_emptied(load, database):
    db = database("postgres")
    fill(db)
    db(
        "create table t (like s) partition by range (id)",
        "create table t1 partition of t for values from (1) to (4)",
        "create table t2 partition of t default",
    )
    load(db)
    db("truncate t1")
    assert load(db) == 1
    db("truncate t", "insert into t select * from s where id > 3")
    assert load(db) == 5


def test_a_watermark_that_was_set_by_hand_does_not_outlast_the_targets_rows(api, load, database):
    db = database("postgres")
    fill(db)
    load(db)
    ok(api.put("workflows/w/watermarks/j", json={"value": 9}))
    assert load(db) == 0
    db("delete from t")
    assert load(db) == 5


@pytest.mark.parametrize(
    ("kind", "declared", "values"),
    with_mysql(
        [
            *(
                (kind, "double precision", (1798712747.25, 1798712748.5, 1798712747.5))
                for kind in KINDS
            ),
            ("sqlite", "text", ("30/12/2026 10:00", "31/12/2026 10:00", "30/01/2027 09:30")),
            ("postgres", "oid", (1, 3, 2)),
        ]
    ),
)
def test_a_change_behind_the_watermark_is_found(load, database, kind, declared, values):
    db = database(kind)
    fill(db, declared, values[:2])
    assert [load(db), load(db)] == [2, 1]
    db(f"update s set v = 1, u = {values[2]!r} where id = 1")
    assert (load(db), is_copied(db)) == (2, True)


def test_another_user_starts_afresh(api, sync, database):
    db = database("postgres")
    fill(db)
    own = "create schema {0} authorization {0}; create table {0}.s as table s"
    for _ in range(2):
        source = new_user(api, db, own, "grant select on {0}.s to {0}")
        assert sync(source, db.at("t", create=True), **by("u")) == 5


def test_a_new_column_is_loaded_for_every_row(load, database):
    db = database("postgres")
    fill(db)
    load(db)
    db("alter table s add c int default 5", "alter table t add c int")
    assert (load(db), load(db), is_copied(db)) == (5, 1, True)


def test_the_watermark_of_padded_text_moves(load, database):
    db = database("postgres")
    fill(db, "char(10)", ["a8", "a9"])
    load(db)
    db("insert into s values (3, 0, 'a10')")
    assert [load(db), load(db)] == [2, 1]


def test_text_with_no_lookback_is_not_read_again_when_old_rows_are_purged(load, database):
    db = database("sqlite")
    fill(db, "text", ["a1", "a2", "a3", "a4"])
    load(db, lookback=0)
    db("delete from s where id = 1", "insert into s values (5, 0, 'a5')")
    assert load(db, lookback=0) == 2


@pytest.mark.parametrize(("initial", "expected"), [("0", [2, 1]), ("2020", [1, 1])])
@pytest.mark.parametrize(("kind", "declared"), [("postgres", "text"), ("sqlite", "timestamp")])
def test_times_as_text_may_start_at_a_year_or_at_0(
    load, database, kind, declared, initial, expected
):
    db = database(kind)
    fill(db, declared, ["2019-05-01 10:00:00", "2020-05-01 10:00:00"])
    assert [load(db, initial=initial) for _ in expected] == expected


def test_a_source_that_hides_its_sessions_is_loaded_all_the_same(api, sync, database):
    db = database("postgres")
    fill(db)
    hidden = "revoke select on pg_stat_activity from public"
    source = new_user(api, db, "grant select on s to {}", hidden)
    assert sync(source, db.at("t", create=True), **by("u")) == 5
    assert "does not show its open transactions" in api.logs(sync.last, "j")


@pytest.mark.parametrize("greatest", [SECRET, "z" * 20])
def test_a_masked_value_is_not_kept_with_a_watermark(stack, api, database, greatest):
    db = database("postgres")
    fill(db, "text", [SECRET, greatest])
    job = sync_job(db.at("s", where="'${p}' <> 'x'"), db.at("t", create=True), **by("u"))
    assert on_days(api, job, 1, params={"p": {"value": SECRET, "masked": True}}) == [2]
    assert SECRET not in json.dumps(ok(api.get("workflows/w/watermarks"))) + stored(stack, api)
