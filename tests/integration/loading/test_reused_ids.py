"""A source that gives its ids out anew is read again, even if it has grown past the watermark."""

import pytest

from tests.support.api import workflow
from tests.support.databases import KINDS, Database, sync_job

BY_ID = {"mode": "upsert", "keys": "id", "incremental": {"column": "id"}}


def fill(db, word, count):
    rows = ", ".join(f"({n}, '{word} {n}')" for n in range(1, count + 1))
    db("delete from s", f"insert into s values {rows}")


def rows_read(api):
    run = api.run()
    assert run["state"] == "succeeded", run["reason"]
    return run["jobs"][0]["output"]


@pytest.mark.parametrize("kind", KINDS)
def test_other_rows_under_the_same_ids_are_read_but_one_edit_is_no_sign(request, api, kind):
    db = Database(request, kind, "db")
    db("create table s (id integer, v varchar(20))")
    fill(db, "old", 5)
    api.apply(workflow(sync_job(db.at("s"), db.at("t", create=True), **BY_ID)))
    assert rows_read(api) == 5
    db("update s set v = 'edited' where id = 5")
    assert rows_read(api) == 1
    fill(db, "new", 7)
    assert rows_read(api) == 7
    assert db("select * from t order by id") == db("select * from s order by id")


@pytest.mark.parametrize(
    ("kind", "declared", "keys"),
    [
        ("postgres", "timestamptz", {}),
        ("mariadb", "datetime", {"zero_dates_as_null": True}),
    ],
)
def test_rows_that_differ_only_in_a_time_are_told_apart(request, api, kind, declared, keys):
    db = Database(request, kind, "db")
    db(f"create table s (id integer, made {declared})")
    api.apply(workflow(sync_job(db.at("s", **keys), db.at("t", create=True), **BY_ID)))
    for count in (2, 3):
        rows = ", ".join(f"({n}, '2020-01-0{count}')" for n in range(count))
        db("delete from s", f"insert into s values {rows}")
        assert rows_read(api) == count


def test_a_column_that_differs_each_time_is_no_sign(request, api):
    db = Database(request, "postgres", "db")
    db("create table s (id integer, v text)")
    fill(db, "old", 5)
    source = db.at(sql="select *, now()::text as loaded_at from s")
    api.apply(workflow(sync_job(source, db.at("t", create=True), **BY_ID)))
    assert [rows_read(api) for _ in range(3)] == [5, 1, 1]
    fill(db, "new", 7)
    assert rows_read(api) == 7
