"""Every database as the target of a `sync`."""

import pytest

from tests.support.api import error_of, workflow
from tests.support.databases import TARGETS, sync_job

ROWS = "select id, name from t order by id, name"


@pytest.fixture(params=TARGETS)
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


def test_a_load_creates_its_table_or_is_refused_before_it_changes_anything(api, sync, database, db):
    rows = database("postgres").at(sql="select 1 as id, 'a' as name")
    if db.engine.refusal:
        upsert = sync_job(rows, db.at("t", create=True), mode="upsert", keys="id")
        applied = api.try_apply(workflow(upsert))
        assert db.engine.refusal in (
            error_of(api.run(), "j") if applied.is_success else applied.text
        )
        assert db.tables() == []
    else:
        assert sync(rows, db.at("t", create=True), keys="id") == 1
        assert (db("select * from t"), db.tables()) == ([(1, "a")], ["t"])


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


def test_rows_that_replace_where_would_not_replace_are_refused(sync, rows, target):
    mixed = rows("(1, 'a'), (2, 'x'), (null, 'y')")
    error = sync(mixed, target.at("t", replace_where="id = 2"), fails=True)
    assert "`replace_where` does not cover 2 rows of the 3" in error
    assert target(ROWS) == [(1, "a"), (2, "b")]


def test_an_upsert_that_only_updates_needs_no_other_columns(sync, rows, target):
    target("create table u (id int, name text, n int not null)", "insert into u values (1, 'a', 7)")
    sync(rows("(1, 'x')"), target.at("u"), mode="upsert", keys="id")
    assert target("select * from u") == [(1, "x", 7)]


def test_a_created_table_makes_up_no_key(sync, rows, target):
    error = sync(rows("(1, 'a'), (null, 'b')"), target.at("u", create=True), keys="id", fails=True)
    assert ("null" in error.lower(), target.tables()) == (True, ["t"])


def test_keys_that_differ_in_case_or_spaces_stay_apart_in_a_created_table(sync, rows, target):
    for values in ("(1, 'a')", "(2, 'A'), (3, 'a '), (4, 'á')"):
        sync(rows(values), target.at("u", create=True), mode="upsert", keys="name")
    assert sorted(target("select * from u")) == [(1, "a"), (2, "A"), (3, "a "), (4, "á")]
