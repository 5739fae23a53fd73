"""DuckDB and SQLite, which run on the executor's machine."""

from pathlib import Path

import psutil
import pytest

from tests.support.api import states, workflow
from tests.support.file_locks import lock_holder
from tests.support.waiting import eventually

on_both = pytest.mark.parametrize("db", ["duckdb", "sqlite"], indirect=True)
ENDLESS = "with recursive r(n) as (select 1 union all select n from r) select count(*) from r"


def driver_processes(stack):
    found = psutil.Process(stack.process.pid).children(recursive=True)
    return [
        each
        for each in found
        if "databases.child_main" in " ".join(each.as_dict(["cmdline"])["cmdline"] or ())
    ]


def test_duckdb_cells_keep_their_values(duckdb):
    cells = {
        "(2::hugeint ** 0)::hugeint << 100": str(2**100),
        "1.10": "1.10",
        "0.1::float": 0.1,
        "'-inf'::double": "-Infinity",
        "false": False,
        "null::bool": None,
        "date 'infinity'": "infinity",
        "'2027-01-04 02:30:00.123456789'::timestamp_ns": "2027-01-04T02:30:00.123456789",
        "timestamptz '2027-01-04 02:30:00+00'": "2027-01-04T03:30:00+01:00",
        "interval '1 month 2 days'": "1 month 2 days",
        r"'\x00\xff'::blob": r"\x00ff",
        "[1.10, null]": ["1.10", None],
        "{'a': [1]}": {"a": [1]},
    }
    listed = ", ".join(f"{cell} as same" for cell in cells)
    table = duckdb.table(f"set timezone = 'Europe/Berlin'; select {listed}")
    assert table["rows"] == [list(cells.values())]
    assert table["columns"][1] == {"name": "same", "type": "DECIMAL(3,2)"}


def test_duckdbs_own_kinds_of_query_give_tables(duckdb):
    setup = "create or replace table t as select 'a' as k, 2 as n;"
    for query in ("pivot t on k using sum(n)", "pragma table_info('t')", "explain from t"):
        assert duckdb.rows(setup + query)


def test_sqlite_cells_keep_each_values_own_type(sqlite):
    rows = sqlite.rows("values (9007199254740993), ('007'), (0.1), (x'00ff'), (null), (9e999)")
    assert rows == [[9007199254740993], ["007"], [0.1], ["\\x00ff"], [None], ["Infinity"]]


def test_a_trigger_is_one_statement_and_vacuum_runs(sqlite):
    table = sqlite.table("""
        create table t (n); create table log (n);
        create trigger copy after insert on t begin
          insert into log values (case when new.n then 1 end); insert into log values (2);
        end;
        insert into t values (5); vacuum; select sum(n) from log""")
    assert (table["rows"], table["log"].count("Statement")) == ([[3]], 6)


@on_both
def test_cancel_ends_its_process_and_changes_nothing(api, db):
    db.table("create table t (n int)")
    api.apply(workflow(db.job("sql", f"insert into t values (1); {ENDLESS}")))
    run = api.start()
    eventually(lambda: "Statement 1" in api.logs(run, "j"))
    file = Path(db.url.partition("://")[2])
    process = psutil.Process(eventually(lambda: lock_holder(file)))
    api.command(run, "cancel")
    assert api.finish(run)["state"] == "cancelled"
    assert not process.is_running()
    assert db.rows("select count(*) from t") == [[0]]


def test_each_job_is_a_new_fork_and_a_dead_fork_server_costs_no_job(stack, connect):
    def servers():
        """With their spare children."""
        return [each for each in driver_processes(stack) if "duckdb" in each.cmdline()]

    db = connect("duckdb:")
    first = db.rows("create table t (n int); select uuid(), random()")
    before = eventually(lambda: len(found := servers()) == 2 and found)
    second = db.rows("create table t (n int); copy t to '/dev/stdout'; select uuid(), random()")
    assert not {*first[0]} & {*second[0]}
    after = eventually(lambda: len(found := servers()) == 2 and found)
    assert len({*before} & {*after}) == 1
    for each in after:
        each.kill()
    assert db.rows("select 1") == [[1]]


@on_both
def test_jobs_on_one_file_wait_for_each_other(api, db):
    db.table("create table t (n int)")
    jobs = [db.job("sql", "insert into t values (1)", name=name) for name in "abc"]
    assert set(states(api.run_jobs(*jobs)).values()) == {"succeeded"}
    assert db.rows("select count(*) from t") == [[3]]


def test_it_has_the_rights_of_the_jobs_user_and_no_more(connect, scratch):
    (scratch / "private.txt").write_text("for the executor")
    (scratch / "private.txt").chmod(0)  # which would not stop root
    error = connect("duckdb:").error(f"select content from read_text('{scratch}/private.txt')")
    assert "Permission denied" in error


def test_a_wrong_path_says_so(connect, scratch):
    (scratch / "a.txt").write_text("no database, but long enough to look like one")
    assert "no folder" in connect(f"duckdb://{scratch}/nope/a.duckdb").error("select 1")
    assert "must start with /" in connect("jdbc:sqlite:a.db").error("select 1")
    assert "not a database" in connect(f"jdbc:sqlite:{scratch}/a.txt").error("select 1")


@pytest.mark.parametrize("kind", ["duckdb", "sqlite"])
def test_a_file_is_used_as_far_as_its_rights_go_and_errors_name_the_user(connect, scratch, kind):
    path = scratch / "a.db"
    db = connect(f"{kind}://{path}")
    db.table("create table t as select 1 as n")
    path.chmod(0o444)
    assert db.rows("select n from t") == [[1]]
    assert f'", who may not write to {path}.' in db.error("delete from t")
    path.chmod(0)
    assert f'", who may not read {path}.' in db.error("select 1")
    (scratch / "fixed").mkdir(0o555)
    error = connect(f"{kind}://{scratch}/fixed/a.db").error("select 1")
    assert "there is no such file, and jobs run as the user" in error
