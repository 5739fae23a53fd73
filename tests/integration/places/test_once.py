import io
import json

import openpyxl
import psycopg
import pytest

from tests.integration.cli.shell import Headrace
from tests.support.api import job, ok, workflow
from tests.support.databases import case, sync_job
from tests.support.people import refusal, service
from tests.support.waiting import eventually

WAITING = """select count(*) from pg_locks l join pg_database d on d.oid = database
    where not granted and datname = current_database()"""


def rows(*ids, name="a"):
    return "".join(json.dumps({"id": each, "name": name}) + "\n" for each in ids).encode()


def once(path):
    return {"file": path, "once": True}


def ids(db, table="t"):
    return [each for (each,) in db(f"select id from {table} order by id")]


@pytest.fixture
def log(api, sync):
    return lambda: api.logs(sync.last, "j")


def change(api, action, db, **body):
    return api.post(f"loaded-files/{action}", json={"connection": db.name, "table": "t", **body})


def test_each_file_is_loaded_once_whatever_the_job_and_its_pattern(place, database, sync, log):
    db = database("postgres")
    target, late = db.at("t", create=True), "in/0 late #1+100% é.jsonl"
    place.put("in/a.jsonl", rows(1, 2))
    place.put("in/b.jsonl.filepart", rows(9))
    place.put("in/c.jsonl", b"")
    assert sync(once(place.path("in/")), target) == 2
    assert "c.jsonl for a later run: it is empty" in log()

    place.put("in/a.jsonl", rows(1, 2), age=500)
    assert sync(once(place.path("in/")), target) == 0
    assert ("with the same bytes" in log()) == (place.kind == "sftp")

    place.put(late, rows(3), age=10**8)
    place.put("in/c.jsonl", rows(4))
    assert sync(once(place.path("in/*.jsonl")), db.at("PUBLIC.T"), name="renamed") == 2

    place.put("in/a.jsonl", rows(5, 6))
    place.put("in/d.jsonl", rows(7))
    error = sync(once(place.path("in/")), target, fails=True)
    assert "in/a.jsonl has changed since it was loaded" in error
    assert ids(db) == [1, 2, 3, 4]


@pytest.mark.parametrize("kind", ["mariadb", "sqlite", "duckdb", case("mysql")])
def test_other_databases_keep_the_list_too(api, folder_in, database, sync, log, kind):
    db, folder = database(kind), folder_in("uploaded")
    source, target = once("in/"), db.at("t", create=True)
    folder.put("in/o'ne 😀.jsonl", rows(1))
    assert sync(source, target) == 1
    folder.put("in/two.jsonl", rows(2))
    assert sync(source, target) == 1
    query = {"connection": db.name, "table": "t", "limit": 1}
    first = ok(api.get("loaded-files", params=query))
    second = ok(api.get("loaded-files", params=query | {"cursor": first["next"], "search": "O'N"}))
    paths = [each["path"] for each in first["items"] + second["items"]]
    assert (paths, second["next"]) == (["in/two.jsonl", "in/o'ne 😀.jsonl"], None)
    db("drop table t")
    assert sync(source, target) == 2
    assert "does not exist, so every file is loaded again" in log()


def test_runs_at_the_same_time_load_a_file_once(api, folder_in, database):
    db = database("postgres")
    folder_in("uploaded").put("a.jsonl", rows(1))
    db("create table t (id int, name text)")
    api.apply(workflow(sync_job(once("*.jsonl"), db.at("t"))))
    with psycopg.connect(db.url) as holder:
        holder.execute("lock table t in share mode")
        runs = [api.start() for _ in "12"]
        eventually(lambda: db(WAITING) == [(2,)])
    assert sorted(job(api.finish(run), "j")["output"] for run in runs) == [0, 1]
    assert ids(db) == [1]


def test_a_failed_load_records_nothing_and_an_operator_skips_and_forgets_files(
    api, folder_in, database, sync, log, tmp_path
):
    db, folder = database("postgres"), folder_in("s3")
    db("create table t (id int check (id > 0), name text)")
    folder.put("a.jsonl", rows(1))
    folder.put("bad.jsonl", rows(-1))
    source, target = once(folder.path("*")), db.at("t")
    assert "bad.jsonl" in sync(source, target, fails=True)

    paths = [folder.path("bad.jsonl")]
    assert "operator" in refusal(change(service(api, "v", "viewer"), "skip", db, paths=paths))
    limited = service(api, "limited", "operator", grants=["connection/lake"])
    assert f'may not use connection "{db.name}"' in refusal(change(limited, "forget", db, all=True))
    operator = service(api, "ops", "operator", grants=[f"connection/{db.name}"])
    assert ok(change(operator, "skip", db, paths=paths)) == {"count": 1}
    assert sync(source, target) == 1
    assert "bad.jsonl, as ops has asked" in log()

    folder.put("bad.jsonl", rows(2))
    assert "has changed since it was skipped" in sync(source, target, fails=True)
    with Headrace(tmp_path, url=api.url, token=api.token, workspace=api.workspace) as headrace:
        assert "Forgot 1 file" in headrace("loaded-files", "forget", db.name, "t", *paths).stdout
        assert folder.path("a.jsonl") in headrace("loaded-files", "list", db.name, "t").stdout
    assert "not among the loaded" in refusal(change(api, "forget", db, paths=paths), 422)
    assert sync(source, target) == 1
    assert ids(db) == [1, 2]
    entries = ok(api.get("audit", params={"action": "loaded_file.skip", "refused": False}))["items"]
    assert [(each["identity"], each["detail"]["paths"]) for each in entries] == [("ops", paths)]


def test_an_emptied_table_keeps_its_files_and_one_made_anew_does_not(folder_in, database, sync):
    db = database("postgres")
    folder_in("uploaded").put("a.jsonl", rows(1))
    assert sync(once("*.jsonl"), db.at("new.t", create=True)) == 1
    db("truncate new.t")
    error = sync(once("*.jsonl"), db.at("new.t"), fails=True)
    assert f"loaded-files forget {db.name} new.t --all" in error
    db("drop table new.t", "create table new.t (id int, name text)")
    assert sync(once("*.jsonl"), db.at("new.t")) == 1
    assert sync(once("*.jsonl"), db.at("new.t")) == 0


def test_files_that_move_with_the_pattern_stay_loaded_and_a_changed_one_is_merged(
    folder_in, database, sync, log
):
    db, folder = database("postgres"), folder_in("uploaded")
    target, keys = db.at("t", create=True), {"mode": "upsert", "keys": ["id"]}
    folder.put("old/a.jsonl", rows(1))
    assert sync(once("old/"), target, **keys) == 1
    folder.put("new/a.jsonl", rows(1))
    assert sync(once("new/"), target, **keys) == 0
    assert "new/a.jsonl was loaded as old/a.jsonl" in log()
    assert sync(once("*/a.jsonl"), target, **keys) == 0
    folder.put("new/a.jsonl", rows(1, name="b"))
    assert sync(once("new/"), target, **keys) == 1
    assert db("select id, name from t") == [(1, "b")]


def test_the_same_bytes_in_another_partition_are_other_rows(folder_in, database, sync):
    db, folder = database("postgres"), folder_in("uploaded")
    for region in ("region=eu", "region=us"):
        folder.put(f"{region}/a.jsonl", rows(1))
        assert sync(once(f"{region}/"), db.at("t", create=True)) == 1


def test_a_table_that_has_lost_its_rows_fails_unless_it_may_be_empty(folder_in, database, sync):
    db, folder = database("sqlite"), folder_in("uploaded")
    ends = once("**/*.csv"), db.at("t", create=True)
    folder.put("month=12/a.csv", b"id,name\n")
    assert sync(*ends) == 0
    folder.put("month=01/b.csv", b"id,name\n1,b\n")
    assert sync(*ends) == 1
    db("drop table t", "create table t (id int, name text, month int)")
    assert "forget" in sync(*ends, fails=True)
    assert sync(*ends, allow_empty=True) == 0


def test_a_renamed_table_keeps_its_files(folder_in, database, sync):
    db, folder = database("postgres"), folder_in("uploaded")
    for number, (name, later) in enumerate(["tu", "ut", "tv"]):
        folder.put(f"{number}.jsonl", rows(number))
        assert sync(once("*"), db.at(name, create=True)) == 1
        db(f"alter table {name} rename to {later}")
    assert ids(db, "v") == [0, 1, 2]
    assert sync(once("*"), db.at("t", create=True)) == 3


def test_a_code_does_not_become_a_number_because_earlier_files_had_none(folder_in, database, sync):
    db, folder = database("postgres"), folder_in("uploaded")
    folder.put("a.csv", b"id,zip\n1,12345\n")
    assert sync(once("*"), db.at("t", create=True)) == 1
    folder.put("b.csv", b"id,zip\n2,54321\n3,01234\n")
    error = sync(once("*"), db.at("t", create=True), fails=True)
    assert all(each in error for each in ("b.csv", '"01234"', "lose its spelling")), error
    db("alter table t alter zip type text")
    assert sync(once("*"), db.at("t", create=True)) == 2
    assert db("select zip from t where id = 3") == [("01234",)]


def test_without_once_an_overwrite_lists_its_files_only_in_its_turn(api, folder_in, database, path):
    db, folder = database("postgres"), folder_in("uploaded")
    folder.put("a.jsonl", rows(1))
    db("create table t (id int, name text)")
    api.apply(workflow(sync_job({"file": "*"}, db.at("t"), mode="overwrite", **path)))
    with psycopg.connect(db.url) as holder:
        holder.execute("lock table t in share mode")
        runs = [api.start() for _ in "12"]
        eventually(lambda: db(WAITING) == [(2,)])
        folder.put("b.jsonl", rows(2))
    assert sorted(job(api.finish(run), "j")["output"] for run in runs) == [1, 2]
    assert ids(db) == [1, 2]


def test_each_sheet_of_a_workbook_is_loaded_once(folder_in, database, sync):
    db, book = database("postgres"), openpyxl.Workbook()
    for number, name in enumerate(["North", "South"]):
        book.create_sheet(name).append(["id"])
        book[name].append([number])
    book.save(saved := io.BytesIO())
    folder_in("uploaded").put("a.xlsx", saved.getvalue())
    sources = [once("*") | {"sheet": name} for name in ("North", "South", "north")]
    assert [sync(source, db.at("t", create=True)) for source in sources] == [1, 1, 0]
    assert ids(db) == [0, 1]


def test_a_file_that_is_being_written_is_left_for_later(api, folder_in, database, sync, log):
    db, folder = database("postgres"), folder_in("sftp")
    api.apply(folder.connection(options={}))
    folder.put("a.jsonl", rows(1)[:-5], age=2)
    assert sync(once(folder.root), db.at("t", create=True)) == 0
    assert "a.jsonl for a later run: it changed" in log()
    error = sync(once(folder.path("typo/")), db.at("t", create=True), fails=True)
    assert "there is no folder" in error


@pytest.mark.wide
def test_a_load_through_spark_records_its_files(folder_in, database, sync):
    db = database("postgres")
    folder_in("uploaded").put("a.jsonl", rows(1))
    columns = ["id", {"to": "name", "transform": "upper(name)"}]
    assert [sync(once("*"), db.at("t", create=True), columns=columns) for _ in "12"] == [1, 0]
    assert db("select id, name from t") == [(1, "A")]
