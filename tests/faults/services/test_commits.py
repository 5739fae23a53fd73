"""Faults at the moment of a commit. The run's state must say what the table holds."""

import contextlib
import os
import signal
import subprocess
import threading
import uuid

import duckdb
import psutil
import psycopg
import pytest

from tests.support import mariadb as maria
from tests.support.api import job, workflow
from tests.support.databases import KINDS, Database, sync_job, with_mysql
from tests.support.jobs import most_at_once
from tests.support.stack import HEADRACE
from tests.support.stack import environment as settings
from tests.support.tripwire import (
    ASKS_TO_COMMIT,
    COMMIT,
    MAY_COMMIT,
    SAYS_COMMITTED,
    Tripwire,
)
from tests.support.waiting import eventually

RETRY = {"max": 2, "interval": 0}
ROWS = "select 1 as id union all select 2"
RESET = "select stats_reset from pg_stat_bgwriter"
SERVERS = ("postgres", "mariadb")


class Pool:
    """Executors of the test's own, which reach the broker through a tripwire."""

    def __init__(self, stack, broker, cleanup):
        self.name, self.broker = f"pool-{uuid.uuid4().hex[:8]}", broker
        self._stack, self._cleanup = stack, cleanup
        self.start()

    def start(self):
        serving = self._stack.serve("executor", "--pool", self.name, broker_url=self.broker.url)
        self.executor = self._cleanup.enter_context(serving)

    def kill(self):
        self.executor.kill()
        self.executor.wait()
        self._stack.sql("update executors set gone = true where pool = %s", self.name)  # at once

    def replace(self):
        self.kill()
        self.start()

    def freeze(self, *, guard_too=False):
        """Gives what thaws it."""
        frozen = [psutil.Process(self.executor.pid)]
        frozen += frozen[0].children() if guard_too else []
        for process in frozen:
            process.suspend()

        def thaw():
            for process in frozen:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.resume()

        self._cleanup.callback(thaw)
        return thaw


@pytest.fixture(scope="module")
def pool(fragile_stack):
    with Tripwire(fragile_stack.broker_url) as broker, contextlib.ExitStack() as cleanup:
        yield Pool(fragile_stack, broker, cleanup)


@pytest.fixture
def own_pool(stack):
    with Tripwire(stack.broker_url) as broker, contextlib.ExitStack() as cleanup:
        yield Pool(stack, broker, cleanup)


@pytest.fixture
def target(request):
    def make(kind):
        database = Database(request, kind, "target")
        database("create table t (id integer)")
        return database

    return make


@pytest.fixture
def behind_tripwire(api):
    with contextlib.ExitStack() as cleanup:

        def move(database):
            wire = cleanup.enter_context(Tripwire(database.url))
            options = {"sslmode": "disable"}
            api.apply({"kind": "Connection", "name": "target", "url": wire.url, "options": options})
            return wire

        yield move


def insert(sql=f"insert into t {ROWS}", **keys):
    return {"name": "j", "type": "sql", "connection": "target", "sql": sql, **keys}


def append(table="t", create=False, **keys):
    source = {"connection": "target", "sql": ROWS}
    return sync_job(source, {"connection": "target", "table": table, "create": create}, **keys)


def history(run):
    return [(each["state"], each["committed"]) for each in job(run, "j")["attempts"]]


def ids(database, table="t"):
    return [id_ for (id_,) in database(f"select id from {table} order by id")]


@pytest.mark.parametrize("kind", with_mysql(KINDS))
def test_a_load_whose_executor_dies_after_the_commit_succeeds_once(api, pool, target, kind):
    database = target(kind)
    sprung = pool.broker.once(SAYS_COMMITTED, pool.replace)
    run = api.run_jobs(append(pool=pool.name, retry=RETRY))
    assert (sprung.is_set(), history(run), ids(database)) == (True, [("succeeded", "yes")], [1, 2])
    assert job(run, "j")["output"] == 2
    assert "has gone" in job(run, "j")["attempts"][0]["interruption"]


def test_settling_needs_no_place_on_a_full_connection(api, pool, target):
    database = target("postgres")
    api.apply({"kind": "Connection", "name": "target", "url": database.url, "max_active_jobs": 1})
    sprung = pool.broker.once(SAYS_COMMITTED, pool.replace)
    run = api.run_jobs(append(pool=pool.name), insert("insert into t values (3)", name="next"))
    assert (sprung.is_set(), run["state"], ids(database)) == (True, "succeeded", [1, 2, 3])
    assert most_at_once(each["attempts"][0] for each in run["jobs"]) == 1


@pytest.mark.parametrize("kind", with_mysql(KINDS))
def test_a_script_whose_executor_dies_just_before_the_commit_is_retried(api, pool, target, kind):
    database = target(kind)
    pool.broker.once(MAY_COMMIT, pool.replace)
    run = api.run_jobs(insert(pool=pool.name, retry=RETRY))
    assert (history(run), ids(database)) == ([("failed", "no"), ("succeeded", "yes")], [1, 2])


def test_a_settled_job_has_its_table_and_its_watermark(api, pool, target):
    database = target("postgres")
    sql = "begin; insert into t select generate_series(1, 9000) returning id; commit"
    pool.broker.once(SAYS_COMMITTED, pool.replace)
    run = api.run_jobs(insert(sql, type="query", limit=9000, pool=pool.name))
    assert (history(run), len(api.result(run, "j")["rows"])) == ([("succeeded", "yes")], 9000)

    copy = sync_job(database.at("t"), database.at("copy", create=True), pool=pool.name)
    pool.broker.once(SAYS_COMMITTED, pool.replace)
    run = api.run_jobs(copy | {"mode": "upsert", "keys": "id", "incremental": {"column": "id"}})
    assert job(run, "j")["attempts"][0]["interruption"]
    assert [each["value"] for each in api.get("workflows/w/watermarks").json()["items"]] == [9000]


@pytest.mark.parametrize("kind", with_mysql(SERVERS))
@pytest.mark.parametrize("make", [insert, append, lambda **keys: append("new", True, **keys)])
@pytest.mark.parametrize("arrived", [True, False])
def test_a_connection_that_breaks_during_the_commit_loses_and_doubles_nothing(
    api, target, behind_tripwire, kind, make, arrived
):
    database, written = target(kind), make(retry=RETRY)
    sprung = behind_tripwire(database).once(COMMIT, on_answer=arrived)
    run = api.run_jobs(written)
    expected = [("failed", "no")] * (not arrived) + [("succeeded", "yes")]
    table = written.get("target", {}).get("table", "t")
    assert (sprung.is_set(), history(run), ids(database, table)) == (True, expected, [1, 2])


def test_a_cancel_that_comes_during_the_commit_does_not_hide_it(api, target, behind_tripwire):
    database, ended = target("postgres"), threading.Event()
    behind_tripwire(database).once(COMMIT, lambda: ended.wait(100) and None, on_answer=True)
    api.apply(workflow(insert()))
    run = api.start()
    eventually(lambda: ids(database))
    api.command(run, "cancel")
    assert history(api.finish(run)) == [("succeeded", "yes")]
    ended.set()


def test_a_job_that_is_cancelled_before_it_asks_does_not_commit(api, pool, target):
    database, runs = target("postgres"), []

    def cancel():
        return bool(api.command(eventually(lambda: runs)[0], "cancel"))

    pool.broker.once(ASKS_TO_COMMIT, cancel)
    api.apply(workflow(insert(pool=pool.name)))
    runs.append(api.start())
    assert (history(api.finish(runs[0])), ids(database)) == ([("cancelled", None)], [])


@pytest.mark.parametrize("arrived", [True, False])
def test_a_crash_of_the_database_during_the_commit_is_seen_through(
    stack, api, target, behind_tripwire, arrived
):
    database = target("postgres")

    [(before,)] = database(RESET)

    def has_recovered():
        with contextlib.suppress(psycopg.OperationalError):
            return database(RESET) != [(before,)]

    def crash():
        [(writer,)] = database("select pid from pg_stat_activity where backend_type = 'walwriter'")
        os.kill(writer, signal.SIGKILL)
        eventually(has_recovered)
        for _ in range(20):  # which take the ids that the crash has made free again
            database("create temporary table other ()")

    sprung = behind_tripwire(database).once(COMMIT, crash, on_answer=arrived)
    api.apply(workflow(insert(retry=RETRY)))
    run = api.start()
    assert sprung.wait(120)
    stack.wait_until_ready()
    run = api.finish(run)
    assert history(run) == [("failed", "no")] * (not arrived) + [("succeeded", "yes")]
    assert ids(database) == [1, 2]


@pytest.mark.parametrize("moment", [ASKS_TO_COMMIT, MAY_COMMIT])
def test_a_frozen_executor_neither_commits_late_nor_holds_up_the_next_load(
    request, api, own_pool, moment
):
    """Its guard is frozen too, as when a machine is."""
    pool, thaws = own_pool, []
    database = Database(request, "postgres", "target")
    database("create table t (id integer)", "insert into t values (7)")

    def freeze():
        thaws.append(pool.freeze(guard_too=True))
        pool.start()
        return moment == MAY_COMMIT

    pool.broker.once(moment, freeze)
    first = api.run_jobs(append(mode="overwrite", pool=pool.name))
    assert (first["state"], ids(database)) == ("failed", [7])
    assert api.run()["state"] == "succeeded"
    thaws[0]()
    eventually(lambda: job(api.read(first), "j")["attempts"][0]["late_report"])
    assert ids(database) == [1, 2]


def test_the_guard_frees_the_locks_of_a_frozen_executor(request, stack, api, own_pool):
    databases = [Database(request, kind, kind) for kind in KINDS]
    for database in databases:
        database("create table t (id integer)", "insert into t values (7)")
    gate = Database(request, "postgres", "gate")
    stalls = "select generate_series(1, 200000) as id union all select 0 from pg_sleep(600)"
    loads = [
        sync_job(gate.at(sql=stalls), each.at("t"), name=each.name, mode="overwrite")
        for each in databases
    ]
    api.apply(workflow(*(load | {"pool": own_pool.name} for load in loads)))
    run = api.start()
    for name in KINDS:
        api.job_when(run, name, "running")
        eventually(lambda name=name: "Replacing" in api.logs(run, name))
    own_pool.freeze()
    assert api.finish(run)["state"] == "failed"
    for database in databases:
        eventually(lambda database=database: can_change(database))
        assert ids(database) == [8]


def can_change(database):
    with contextlib.suppress(duckdb.IOException):
        database("update t set id = 8")
        return True


def test_without_a_receipt_it_says_that_it_may_have_committed(api, mariadb, pool, target, stack):
    database, user = target("mariadb"), f"u{uuid.uuid4().hex[:8]}"
    name = database.url.rpartition("/")[2]
    maria.ask(mariadb.url, f"create user {user} identified by 'a-password'")
    maria.ask(mariadb.url, f"grant insert on {name}.t to {user}")
    login = {"user": user, "password": "a-password"}
    api.apply({"kind": "Connection", "name": "target", "url": database.url, **login})
    assert history(api.run_jobs(insert(pool=pool.name))) == [("succeeded", "yes")]

    pool.broker.once(SAYS_COMMITTED, pool.replace)
    api.apply(workflow(insert(pool=pool.name, retry=RETRY), name="child"))
    run = api.run_jobs({"name": "j", "type": "workflow", "workflow": "child", "retry": RETRY})
    child = api.read({"id": job(run, "j")["attempts"][0]["child_run"]})
    assert (history(run), history(child)) == ([("failed", "maybe")], [("failed", "maybe")])
    assert ids(database) == [1, 1, 2, 2]
    assert "it may have committed" in run["reason"]
    assert "could write no receipt to headrace_receipts" in child["reason"]
    env = settings(url=stack.url, token=stack.token, workspace=api.workspace)
    shown = subprocess.run([HEADRACE, "show", run["id"]], env=env, capture_output=True, text=True)
    assert "it may have committed" in shown.stdout
    assert "Try again" not in shown.stdout


def test_an_answer_from_another_database_is_not_believed(request, api, pool, target):
    database, other = target("sqlite"), Database(request, "sqlite", "other")
    api.run_jobs(insert("create table t (id integer)", connection="other"))

    def move():
        api.apply({"kind": "Connection", "name": "target", "url": other.url})
        pool.replace()

    pool.broker.once(SAYS_COMMITTED, move)
    api.apply(workflow(insert(pool=pool.name, retry=RETRY)))
    run = api.start()
    eventually(lambda: "its receipts are not there" in (job(api.read(run), "j")["reason"] or ""))
    api.apply({"kind": "Connection", "name": "target", "url": database.url})
    assert (history(api.finish(run)), ids(database)) == ([("succeeded", "yes")], [1, 2])


def test_a_commit_that_nobody_can_ask_about_is_given_up_in_time(stack, api, own_pool, target):
    database, thaws = target("postgres"), []
    own_pool.broker.once(SAYS_COMMITTED, lambda: thaws.append(own_pool.freeze()))
    api.apply(workflow(insert(pool=own_pool.name, retry=RETRY)))
    run = api.start()
    eventually(lambda: "its database is asked" in (job(api.read(run), "j")["reason"] or ""))
    stack.sql("update attempts set settle_by = now() where run_id = %s", run["id"])
    run = api.finish(run)
    assert (history(run), ids(database)) == ([("failed", "maybe")], [1, 2])
    assert "no executor for sql in pool" in run["reason"]
    thaws[0]()
    late = eventually(lambda: job(api.read(run), "j")["attempts"][0]["late_report"])
    env = settings(url=stack.url, token=stack.token, workspace=api.workspace)
    shown = subprocess.run([HEADRACE, "show", run["id"]], env=env, capture_output=True, text=True)
    assert (late, "reported afterwards: succeeded" in shown.stdout) == ("succeeded", True)


@pytest.mark.parametrize(
    ("kind", "alone"), with_mysql([("postgres", "vacuum"), ("mariadb", "drop table u")])
)
def test_a_script_that_commits_as_it_goes_is_not_repeated_after_a_loss(
    api, pool, target, kind, alone
):
    database = target(kind)
    database("create table u (id integer)")
    pool.broker.once(SAYS_COMMITTED, pool.replace)
    run = api.run_jobs(insert(f"insert into t {ROWS}; {alone}", pool=pool.name, retry=RETRY))
    assert (history(run), ids(database)) == ([("failed", "maybe")], [1, 2])


def test_a_savepoint_that_commits_when_it_is_released_asks_first(api, pool, target):
    database = target("sqlite")
    sql = f"pragma foreign_keys = on; savepoint a; insert into t {ROWS}; release a"
    pool.broker.once(ASKS_TO_COMMIT, pool.replace)
    run = api.run_jobs(insert(sql, pool=pool.name, retry=RETRY))
    assert (history(run), ids(database)) == ([("failed", None), ("succeeded", "yes")], [1, 2])


def test_an_executor_whose_reports_are_dropped_stops_before_its_retry(
    stack, api, own_pool, scratch
):
    alive = 'grep -s "^State.*[RS] (" /proc/$pid/status'
    script = f"""
        for pid in $(cat {scratch}/pids); do {alive} >> {scratch}/overlap || :; done
        echo $$ >> {scratch}/pids
        [ $(wc -l < {scratch}/pids) = 2 ] || sleep 600
    """
    api.apply(
        workflow(
            {"name": "j", "type": "bash", "script": script}
            | {"pool": own_pool.name, "retry": RETRY}
        )
    )
    run = api.start()
    eventually((scratch / "pids").exists)
    own_pool.broker.rewrite = lambda data: data.replace(b'{"executor"', b'{"unreadab"')
    with stack.serve("executor", "--pool", own_pool.name):
        run = api.finish(run)
    own_pool.kill()
    assert [each["failure"] for each in job(run, "j")["attempts"]] == ["lost", None]
    assert (scratch / "overlap").read_text() == ""
