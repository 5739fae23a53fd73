"""Copying many tables with `tables`."""

import pytest

from tests.support.api import ok, workflow
from tests.support.databases import case, sync_job

ODD = """It's "${x}". É""".ljust(62, "_")  # of 63 bytes
ODD_IN_SQL = '"' + ODD.replace('"', '""') + '"'


def items_of(run):
    [job] = run["jobs"]
    assert job["items"], job["reason"]
    return {each["item"]: each["reason"] or each["output"] for each in job["items"]}


def test_each_table_is_copied_once_and_a_rerun_takes_only_the_failed(api, database):
    source, target = database("postgres"), database("postgres")
    source(
        f"""create table {ODD_IN_SQL} as select 1 a; create table empty (a int);
        create table parts (a int) partition by list (a); create table tmp_a (a int);
        create table part partition of parts default; insert into parts values (1), (2);
        create table base as select 1 a; create table heir (b int) inherits (base);
        insert into heir values (2, 2); create view seen as select 1 a;
        create view unseen as select 1 a; create table headrace_receipts (a int)"""
    )
    ends = source.at(tables=["public.*", "seen", "!tmp_*"]), target.at(schema="Raw_*", create=True)
    counts = {"base": 1, "empty": 0, "heir": 1, "parts": 2, "seen": 1, ODD_IN_SQL: 1}
    counts = {f"public.{name}": count for name, count in counts.items()}
    run = api.run_jobs(sync_job(*ends))
    assert items_of(run) == counts
    assert "only ordinary tables: public.unseen (view)\n" in api.logs(run, "j")
    sample = ok(api.post("sample", json={"source": ends[0]}))
    assert {name for (name,) in sample["rows"]} == set(counts)

    source("delete from heir")
    run = api.run()
    assert "1 of 6 tables failed; public.heir: " in run["reason"]
    assert "the source has no rows" in run["reason"]
    source("insert into heir values (3, 3)")
    api.command(run, "rerun")
    [job] = api.finish(run)["jobs"]
    again = [each["item"] for each in job["attempts"] if each["number"] == 2]
    assert (job["state"], again) == ("succeeded", [None, 3])
    assert target(f"select * from raw_public.heir, raw_public.{ODD_IN_SQL}") == [(3, 3, 1)]


def test_each_table_has_its_watermark_or_is_copied_whole(api, database):
    db = database("postgres")
    db(
        """create table a (id int primary key, n int); insert into a values (1, 1), (2, 2);
        create table keyless as table a; create table still (id int primary key);
        insert into still values (1), (2)"""
    )
    ends = db.at(tables="*"), db.at(schema="raw", create=True)
    # One at a time: a run reads further back after a transaction that was open beside the last.
    api.run_jobs(sync_job(*ends, incremental={"column": "n", "lookback": 0}, max_parallel=1))
    db("delete from still where id = 1")
    run = api.run()
    assert items_of(run) == {"public.a": 1, "public.keyless": 2, "public.still": 1}
    assert "has no primary key, so it is copied whole" in api.logs(run, "j", item=1)
    assert 'has no column "n", so it is copied whole' in api.logs(run, "j", item=2)
    assert db("select count(*) from raw.keyless, raw.still") == [(4,)]
    [mark] = ok(api.get("workflows/w/watermarks"))["items"]
    assert (mark["item"], mark["value"]) == ("public.a", 2)
    ok(api.put("workflows/w/watermarks/j", params={"item": "public.a"}, json={"value": 1}))
    assert items_of(api.run())["public.a"] == 2


def test_an_upsert_neither_doubles_nor_erases_rows_that_had_no_key(api, database):
    db = database("postgres")
    db(
        """create table gains as select 1 n; create table stays as values (1), (2);
        create table twice as select 1 n from generate_series(1, 2)"""
    )
    target = db.at(schema="raw", create=True)
    api.run_jobs(sync_job(db.at(tables="*"), target, mode="upsert"))
    db(
        """alter table gains add id serial primary key; delete from twice;
        insert into twice values (1); alter table twice add primary key (n)"""
    )
    run = api.run_jobs(sync_job(db.at(tables="*", where="1 = 0"), target, mode="upsert"))
    gains, stays, twice = items_of(run).values()
    assert 'lack the key "id"' in gains
    assert "has no primary key to merge by" in stays
    assert 'several rows with the same "n"' in twice


def test_tables_that_cannot_all_be_copied_rightly_are_refused(api, database):
    db = database("postgres")
    db("create table t (a int); create schema s; create table s.t (a int)")
    cases = {
        'no table matches "publik.*". The schemas with tables: public, s': ["s.*", "publik.*"],
        "public.t and s.t would be copied into one table": ["s.*", "public.*"],
        "s.t would be copied to raw.t in the same database": ["*.*", "!public.*"],
    }
    jobs = [
        sync_job(db.at(tables=tables), db.at(schema="raw", create=True), name=f"j{n}")
        for n, tables in enumerate(cases.values())
    ]
    for job, error in zip(api.run_jobs(*jobs)["jobs"], cases, strict=True):
        assert error in job["reason"]
    assert db("select 1 from pg_namespace where nspname = 'raw'") == []


@pytest.mark.wide
def test_each_table_gets_a_file_of_its_own(api, database):
    db = database("postgres")
    db("create table a as select 1 n; create table b as select 2 n")
    run = api.run_jobs(sync_job(db.at(tables="*"), {"file": "out/${item}.csv"}))
    assert items_of(run) == {"public.a": 1, "public.b": 1}
    assert api.get("files/out/public.b.csv").text.split() == ['"n"', "2"]


def test_a_table_that_may_not_be_read_fails(api, database):
    source, target = database("postgres"), database("postgres")
    source("create table open as select 1 a")
    api.apply({"kind": "Connection", "name": source.name, **source.engine.read_only(source.url)})
    source("create table shut as select 1 a")
    found = items_of(api.run_jobs(sync_job(source.at(tables="*"), target.at(create=True))))
    assert found["public.open"] == 1
    assert "permission denied" in found["public.shut"]


@pytest.mark.parametrize("kind", ["postgres", pytest.param("mariadb", marks=pytest.mark.wide)])
def test_targets_with_foreign_keys_are_loaded_in_their_order(api, database, kind):
    source, target = database("postgres"), database(kind)
    for db in (source, target):
        db(
            "create table z (id int primary key)",
            "create table a (id int primary key, z int, foreign key (z) references z (id))",
        )
    api.apply(workflow(sync_job(source.at(tables="*"), target.at())))
    for n in (1, 2):
        source(f"insert into z values ({n}); insert into a values ({n}, {n})")
        assert list(items_of(api.run()).items()) == [("public.z", n), ("public.a", n)]


@pytest.mark.wide
@pytest.mark.parametrize(
    "kind", [case(kind) for kind in ("mariadb", "mysql", "duckdb", "sqlite", "clickhouse", "trino")]
)
def test_other_databases_list_their_tables_and_keys(api, database, kind):
    source, target = database(kind), database("sqlite" if kind == "duckdb" else "duckdb")
    has_keys = kind not in ("clickhouse", "trino")
    source.create("a", id="int primary key" if has_keys else "int")
    source.create("b", id="int")
    source("insert into a values (1)", "create view v as select * from a")
    run = api.run_jobs(sync_job(source.at(tables="*"), target.at(create=True), mode="upsert"))
    assert list(items_of(run).values()) == [1, 0]
    assert ("Merging" in api.logs(run, "j", item=0)) == has_keys
    assert (target.tables(), target("select * from a")) == (["a", "b"], [(1,)])
