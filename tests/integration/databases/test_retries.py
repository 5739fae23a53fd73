"""A retry never repeats what has committed, and a job that waits for a lock says for whom."""

import contextlib
import os
import sqlite3
from urllib.parse import urlsplit

import duckdb
import psycopg
import pytest

from tests.support.api import bash, job, ok, workflow
from tests.support.databases import KINDS, Database, on_both_mysqls, sync_job, with_mysql
from tests.support.waiting import eventually

RETRY = {"max": 2, "interval": 0}
ADD = "insert into t values (1)"
FAIL = "select * from missing"
PROCEDURES = {
    "postgres": [
        "create function f() returns int language sql as 'insert into t values (1) returning 1'",
        f"create procedure commits() language plpgsql as 'begin {ADD}; commit; perform 1/0; end'",
    ],
    "mariadb": [
        f"create function f() returns int deterministic begin {ADD}; return 1; end",
        f"create procedure commits() begin {ADD}; commit; start transaction; {FAIL}; end",
        f"create procedure fails() begin {ADD}; {FAIL}; end",
        f"create procedure adds() {ADD}",
        "create procedure handles() begin declare exit handler for sqlexception "
        f"begin rollback; {ADD}; resignal; end; {FAIL}; end",
        "create table plain (id integer) engine=MyISAM",
    ],
}

PROCEDURES["mysql"] = PROCEDURES["mariadb"]
SCRIPTS = [
    *((kind, f"{ADD}; {FAIL}", 3, 0) for kind in KINDS),
    *((kind, f"begin; {ADD}; {FAIL}; commit", 3, 0) for kind in ("postgres", "mariadb")),
    *((kind, f"begin; {ADD}; commit; {FAIL}", 1, 1) for kind in KINDS),
    *((kind, f"{ADD}; {FAIL}; vacuum", 1, 1) for kind in ("postgres", "sqlite")),
    ("postgres", f"vacuum; select count(*) from t; {FAIL}; {ADD}", 3, 0),
    ("postgres", "insert into t values (1 / 0); vacuum", 3, 0),
    ("postgres", f"begin; {ADD}; rollback; {FAIL}", 3, 0),
    ("postgres", f"begin; {ADD}; rollback; begin; commit; {FAIL}", 3, 0),
    ("postgres", f"select f(); {FAIL}; vacuum", 1, 1),
    ("postgres", f"with a as ({ADD} returning id) select * from a; {FAIL}; vacuum", 1, 1),
    ("postgres", "vacuum; call commits()", 1, 1),
    ("mariadb", f"{ADD}; {FAIL}; drop table t", 1, 1),
    ("mariadb", f"begin; {ADD}; drop table missing; commit", 1, 1),
    ("mariadb", f"begin; {ADD}; begin; {FAIL}; commit", 1, 1),
    ("mariadb", f"set autocommit = 0; {ADD}; {FAIL}; commit", 3, 0),
    ("mariadb", f"select f(); {FAIL}; drop table t", 1, 1),
    ("mariadb", "call commits()", 1, 1),
    ("mariadb", "begin; call commits(); commit", 1, 1),
    ("mariadb", "call fails()", 3, 0),
    ("mariadb", "call handles()", 1, 1),
    ("mariadb", f"call adds(); {FAIL}", 3, 0),
    ("postgres", f"create temp table m as select f(); {FAIL}; vacuum", 1, 1),
    (
        "postgres",
        f"create temp table m (n int); insert into m values (1); {FAIL}; vacuum",
        3,
        0,
    ),
    ("sqlite", "insert or fail into t values (1), (-1); vacuum", 1, 1),
    ("mariadb", "begin; call fails(); commit", 3, 0),
    ("mariadb", f"insert into plain values (1); {FAIL}", 1, 0),
]


def script(sql, **keys):
    return {"name": "j", "type": "sql", "connection": "db", "sql": sql, "retry": RETRY, **keys}


@pytest.fixture
def database(request, kind):
    made = Database(request, kind, "db")
    made("create table t (id integer check (id > 0))", *PROCEDURES.get(kind, ()))
    return made


@pytest.mark.parametrize(
    ("kind", "sql", "attempts", "rows"),
    [
        *with_mysql(SCRIPTS),
        ("mariadb", f"set statement max_statement_time = 9 for {ADD}; {FAIL}; drop table t", 1, 1),
    ],
)
def test_a_script_is_retried_only_while_it_has_committed_nothing(
    api, database, sql, attempts, rows
):
    run = api.run_jobs(script(sql))
    tried = job(run, "j")["attempts"]
    assert (len(tried), len(database("select * from t"))) == (attempts, rows), run["reason"]
    said = "It is not retried" in run["reason"] or "it may have committed" in run["reason"]
    assert said == (attempts == 1)


@pytest.mark.parametrize("kind", ["postgres"])
def test_a_timeout_does_not_repeat_it_either(api, database):
    run = api.run_jobs(script(f"{ADD}; select pg_sleep(60); vacuum", timeout="2s"))
    assert [each["committed"] for each in job(run, "j")["attempts"]] == ["partly"]


@pytest.mark.parametrize("kind", ["postgres"])
def test_transaction_false_accepts_that_statements_are_repeated(api, database):
    api.run_jobs(script(f"{ADD}; {FAIL}", transaction=False))
    assert len(database("select * from t")) == 3


@pytest.mark.parametrize("kind", ["postgres"])
@pytest.mark.parametrize(("mode", "attempts"), [("append", 1), ("overwrite", 3)])
def test_a_sub_workflow_is_not_retried_if_that_would_add_rows_again(api, database, mode, attempts):
    load = sync_job(database.at(sql="select 1 as id"), database.at("t"), name="load", mode=mode)
    api.apply(workflow(load, script(FAIL, after=["load"], retry={"max": 0}), name="child"))
    run = api.run_jobs({"name": "j", "type": "workflow", "workflow": "child", "retry": RETRY})
    assert (len(job(run, "j")["attempts"]), database("select * from t")) == (attempts, [(1,)])


@pytest.mark.parametrize("kind", ["postgres"])
def test_a_commit_that_the_database_refuses_is_an_ordinary_failure(api, database):
    database("alter table t add unique (id) deferrable initially deferred")
    run = api.run_jobs(script(f"{ADD}; {ADD}"))
    assert [each["committed"] for each in job(run, "j")["attempts"]] == ["no"] * 3
    assert "COMMIT: duplicate key" in run["reason"]


@pytest.mark.parametrize("kind", with_mysql(["mariadb", "duckdb", "sqlite"]))
def test_only_a_writer_leaves_a_receipt_and_old_ones_go(api, database):
    api.run_jobs(script("select count(*) from t", type="query"))
    with pytest.raises(Exception, match="headrace_receipts"):
        database("select * from headrace_receipts")
    api.run_jobs(script(ADD))
    database("insert into headrace_receipts values ('2020-01-01T00:00:00Z old')")
    api.run("w")
    name, *receipts = sorted(each for (each,) in database("select * from headrace_receipts"))
    assert (name[:2], [" headrace-" in each for each in receipts]) == ("0 ", [True, True])


@pytest.mark.parametrize("kind", with_mysql(KINDS))
def test_a_report_that_fills_only_a_temporary_table_commits_nothing(api, database):
    sql = "create temporary table s (n int primary key); insert into s values (4); select * from s"
    run = api.run_jobs(script(sql, type="query"))
    assert (job(run, "j")["output"], job(run, "j")["attempts"][0]["committed"]) == (4, None)


@pytest.mark.parametrize(
    ("kind", "sql"),
    with_mysql(
        [
            ("sqlite", f"{ADD}; pragma query_only = on"),
            (
                "mariadb",
                f"drop table if exists missing; create table if not exists t (n int); {ADD}",
            ),
            ("mariadb", f"begin; {ADD}; delete ignore from t where id = '2x'; commit"),
            ("mariadb", f"set autocommit = 0; lock tables t write; {ADD}; commit"),
        ]
    ),
)
def test_neither_a_warning_nor_a_refused_receipt_fails_a_script(api, database, sql):
    run = api.run_jobs(script(sql))
    assert (run["reason"], database("select * from t")) == (None, [(1,)])


@on_both_mysqls
def test_the_first_writers_of_a_database_may_come_at_once(api, database):
    run = api.run_jobs(script(ADD, for_each=list(range(8)), retry={"max": 0}))
    assert (run["reason"], len(database("select * from t"))) == (None, 8)


@pytest.mark.parametrize("kind", ["duckdb"])
def test_a_database_with_receipts_is_exported_and_imported(request, api, database, scratch):
    copy = Database(request, "duckdb", "copy")
    export = script(f"export database '{scratch}/out'", name="k", after=["j"])
    restore = script(f"import database '{scratch}/out'", name="l", after=["k"], connection="copy")
    assert api.run_jobs(script(ADD), export, restore)["reason"] is None
    assert copy("select * from t") == [(1,)]


@on_both_mysqls
def test_a_runs_reason_names_whatever_may_have_committed(api, database):
    database("create procedure either(n int) if n then call handles(); else call fails(); end if")
    items = script("call either('${item}')", for_each=[0, 1], retry={"max": 0})
    run = api.run_jobs(bash("a", "false"), items)
    assert run["reason"].startswith('job "j" may have committed; job "a" (and 1 more) failed')
    assert job(run, "j")["reason"].startswith("item 1 may have committed; 2 of 2 items failed")


@pytest.mark.parametrize("kind", ["postgres"])
def test_a_continuous_job_starts_again_whatever_it_has_committed(api, database):
    api.apply(workflow(script(f"{ADD}; {FAIL}; vacuum"), mode="continuous"))
    ok(api.post("workflows/w/start"))
    eventually(lambda: len(database("select * from t")) > 1)
    ok(api.post("workflows/w/stop"))


@contextlib.contextmanager
def locked(database):
    """Gives the words for its holder."""
    if database.kind == "postgres":
        with psycopg.connect(database.url, application_name="a report") as link:
            link.execute("lock table t")
            yield f"session {link.info.backend_pid} (user {link.info.user}, a report)"
        return
    is_duckdb = database.kind == "duckdb"
    with contextlib.closing((duckdb if is_duckdb else sqlite3).connect(database.path)) as link:
        link.execute("select 1" if is_duckdb else "begin immediate")
        yield f"process {os.getpid()} ("


@pytest.mark.parametrize("kind", ["postgres", "duckdb", "sqlite"])
def test_a_job_that_waits_for_a_lock_says_who_holds_it(api, database):
    api.apply(workflow(script(ADD)))
    with locked(database) as holder:
        run = api.start()
        words = f'waits for a lock in "db", held by {holder}'
        eventually(lambda: words in (job(api.read(run), "j")["reason"] or ""))
    assert api.finish(run)["state"] == "succeeded"
    assert words in api.logs(run, "j")


def test_a_job_that_waits_for_a_lock_leaves_room_for_the_others(stack, api):
    url, role = urlsplit(stack.new_database()), api.workspace.replace("-", "_")
    with psycopg.connect(url.geturl(), autocommit=True) as link:
        link.execute(f"create role {role} login password '{role}' connection limit 2")
        link.execute("select pg_advisory_lock(1)")
        own = f"postgresql://{role}:{role}@{url.hostname}:{url.port}{url.path}"
        limited = {"kind": "Connection", "name": "db", "url": own, "max_active_jobs": 2}
        api.apply(limited, workflow(script("select pg_advisory_lock(1)")))
        run = api.start()
        eventually(lambda: "waits for a lock" in (job(api.read(run), "j")["reason"] or ""))
        others = api.run_jobs(script("select 1") | {"for_each": list(range(10))}, name="others")
        assert others["state"] == "succeeded", others["reason"]
    assert api.finish(run)["state"] == "succeeded"


@on_both_mysqls
def test_on_mysql_it_names_the_holder_of_a_row_or_of_a_loads_turn(request, api, database):
    database(ADD)
    gate = Database(request, "postgres", "gate")
    stalls = gate.at(sql="select 2 as id from pg_sleep(600)")
    api.apply(workflow(sync_job(stalls, database.at("t"), mode="overwrite"), name="holder"))
    holder = api.start("holder")
    api.job_when(holder, "j", "running")
    eventually(lambda: "Replacing" in api.logs(holder, "j"))
    load = sync_job(gate.at(sql="select 3 as id"), database.at("t"), name="k", mode="overwrite")
    api.apply(workflow(script("update t set id = 3"), load))
    run = api.start()
    for name in "jk":
        eventually(
            lambda name=name: "held by session " in (job(api.read(run), name)["reason"] or "")
        )
    api.command(holder, "cancel")
    assert api.finish(run)["state"] == "succeeded"
