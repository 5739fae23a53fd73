import contextlib
import shutil

import psutil
import pytest

from tests.integration.databases.test_jdbc import jdbc_url
from tests.support import mariadb as maria
from tests.support.api import bash, job, workflow
from tests.support.debian import java_home, root_with
from tests.support.jobs import gate, lines
from tests.support.stack import ask
from tests.support.waiting import eventually

EXECUTOR = "executor-default"
ACTIVE = """select count(*) from pg_stat_activity
    where query like 'INSERT INTO t %' and datname = current_database()"""
AT_WORK = "select id from information_schema.processlist where db = database() and info like %s"


def failures(run, name):
    return [each["failure"] for each in job(run, name)["attempts"]]


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_executors_attempts_end_lost_and_only_retry_runs_them_again(stack, api, scratch):
    child = f"setsid env -i sleep 600 & echo $! $$ >> {scratch}/pids; "
    full = {"connections": {"DB": "db"}}  # so the retry needs a place that a lost attempt held
    once, again = gate("once", scratch, **full), gate("again", scratch, retry={"max": 1}, **full)
    api.apply(
        {"kind": "Connection", "name": "db", "url": "postgresql://h/d", "max_active_jobs": 2},
        workflow(once | {"script": child + once["script"]}, again, bash("next", after=["again"])),
    )
    run = api.start()
    eventually(lambda: len(lines(scratch / "started")) == 2)
    stack.kill(EXECUTOR)
    eventually(lambda: not any(map(is_alive, lines(scratch / "pids"))))
    (scratch / "open").touch()
    run = api.finish(run)
    assert [failures(run, name) for name in ("once", "again", "next")] == [
        ["lost"],
        ["lost", None],
        [None],
    ]
    assert "was silent for 4s" in run["reason"]
    assert sorted(lines(scratch / "started")) == ["again", "again", "once"]


def test_a_killed_executors_statement_leaves_the_server(stack, api, warehouse):
    ask(warehouse, "create table t (n int)")
    api.apply(
        workflow(
            {
                "name": "a",
                "type": "sql",
                "connection": "warehouse",
                "sql": "INSERT INTO t SELECT 1 FROM pg_sleep(60)",
            }
        )
    )
    run = api.start()
    eventually(lambda: ask(warehouse, ACTIVE) == [(1,)])
    stack.kill(EXECUTOR)
    eventually(lambda: ask(warehouse, ACTIVE) == [(0,)], seconds=30)
    assert failures(api.finish(run), "a") == ["lost"]
    assert ask(warehouse, "select * from t") == []


@pytest.mark.parametrize("name", ["mariadb", pytest.param("mysql_server", marks=pytest.mark.wide)])
def test_a_lost_attempts_statement_on_mysql_is_ended_before_its_retry(request, stack, api, name):
    url = request.getfixturevalue(name).new_database()
    maria.ask(url, "create table t (n int)")
    # Unlike SLEEP, it does not notice that its client has gone.
    sql = "insert into t select benchmark(99999999999, md5('a'))"
    slow = {"name": "j", "type": "sql", "connection": "db", "sql": sql, "retry": {"max": 1}}
    api.apply({"kind": "Connection", "name": "db", "url": url}, workflow(slow))
    run = api.start()
    first = eventually(lambda: maria.ask(url, AT_WORK, "insert into t%"))
    stack.kill(EXECUTOR)
    second = eventually(
        lambda: (found := maria.ask(url, AT_WORK, "insert into t%")) != first and found
    )
    assert first[0] not in second
    api.command(run, "cancel")
    api.finish(run)


@pytest.mark.wide
def test_a_lost_attempts_statement_through_postgres_jar_is_ended_before_its_retry(
    stack, api, warehouse, monkeypatch
):
    if not shutil.which("java"):
        monkeypatch.setenv("JAVA_HOME", str(java_home()))
    path, pool = "usr/share/java/postgresql.jar", api.workspace
    jar = root_with(path, "libpostgresql-jdbc-java") / path
    assert api.put("files/pg.jar", content=jar.read_bytes()).is_success
    ask(warehouse, "create table t (n int)")
    sql = "INSERT INTO t SELECT 1 FROM pg_sleep(600)"
    slow = {"name": "j", "type": "sql", "connection": "db", "sql": sql, "retry": {"max": 1}}
    db = {"kind": "Connection", "name": "db", "url": jdbc_url(warehouse), "driver": "pg.jar"}
    api.apply(db, workflow(slow | {"pool": pool}))
    run, at_work = api.start(), ACTIVE.replace("count(*)", "pid")
    with stack.serve("executor", "--pool", pool) as lost:
        [first] = eventually(lambda: ask(warehouse, at_work))
        executor = psutil.Process(lost.pid)
        executor.suspend()
        for child in executor.children(recursive=True):  # or the driver would cancel its statement
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
        lost.kill()
    assert ask(warehouse, at_work) == [first]
    with stack.serve("executor", "--pool", pool):
        second = eventually(lambda: set(found := ask(warehouse, at_work)) - {first} and found)
        assert first not in second
        api.command(run, "cancel")
        api.finish(run)


def test_a_frozen_executors_job_is_lost_and_never_run_again(stack, api, scratch):
    api.apply(workflow(gate("a", scratch, f"echo line >> {scratch}/out; echo late news")))
    run = api.start()
    eventually(lambda: lines(scratch / "started"))
    with stack.frozen(EXECUTOR):
        assert failures(api.finish(run), "a") == ["lost"]
        (scratch / "open").touch()
        eventually(lambda: lines(scratch / "out"))
    late = eventually(lambda: job(api.read(run), "a")["attempts"][0]["late_report"])
    assert (late, api.read(run)["state"], lines(scratch / "started")) == (
        "succeeded",
        "failed",
        ["a"],
    )
    assert "late news" in api.logs(run, "a", stream="run")


def test_a_frozen_executors_attempt_is_dead_before_its_retry_starts(stack, api, scratch):
    alive = 'grep -s "^State.*[RS] (" /proc/$pid/status'
    first_alive = f"for pid in $(cat {scratch}/pids); do {alive} >> {scratch}/overlap || :; done;"
    waits = gate("a", scratch, f"echo line >> {scratch}/out", retry={"max": 1})
    api.apply(
        workflow(waits | {"script": f"{first_alive} echo $$ >> {scratch}/pids; {waits['script']}"})
    )
    run = api.start()
    eventually(lambda: lines(scratch / "started"))
    with stack.serve("executor"):
        with stack.frozen(EXECUTOR):
            eventually(lambda: len(lines(scratch / "started")) == 2)
            (scratch / "open").touch()
            run = api.finish(run)
        eventually(lambda: job(api.read(run), "a")["attempts"][0]["late_report"])
    assert failures(run, "a") == ["lost", None]
    assert (lines(scratch / "out"), lines(scratch / "overlap")) == (["line"], [])


def test_a_frozen_executors_statement_is_ended_before_its_retry(stack, api, warehouse):
    ask(warehouse, "create table t (n int); create sequence tries")
    sql = "INSERT INTO t SELECT 1 FROM pg_sleep(case nextval('tries') when 1 then 600 else 0 end)"
    api.apply(
        workflow(
            {"name": "a", "type": "sql", "connection": "warehouse", "sql": sql, "retry": {"max": 1}}
        )
    )
    run = api.start()
    eventually(lambda: ask(warehouse, "select is_called from tries") == [(True,)])
    with stack.serve("executor"), stack.frozen(EXECUTOR):
        assert failures(api.finish(run), "a") == ["lost", None]
        assert ask(warehouse, ACTIVE) == [(0,)]
    assert ask(warehouse, "select * from t") == [(1,)]


def test_a_cancel_says_so_when_its_stop_is_unconfirmed(stack, api, scratch):
    waits = gate("a", scratch)
    api.apply(workflow(waits | {"script": f"echo $$ > {scratch}/pid; {waits['script']}"}))
    run = api.start()
    eventually(lambda: lines(scratch / "started"))
    with stack.frozen(EXECUTOR):
        api.command(run, "cancel")
        run = api.finish(run)
    assert run["state"] == "cancelled"
    assert "the stop is unconfirmed" in job(run, "a")["reason"]
    eventually(lambda: not is_alive(lines(scratch / "pid")[0]))


def test_a_draining_executor_finishes_what_it_can_and_takes_no_more(stack, api, scratch):
    pool = api.workspace
    api.apply(
        workflow(
            gate("short", scratch, pool=pool),
            bash("long", "sleep 600", pool=pool),
            bash("next", after=["short"], pool=pool),
        )
    )
    with stack.serve("executor", "--pool", pool, drain_grace="5s") as executor:
        run = api.start()
        eventually(lambda: lines(scratch / "started"))
        executor.terminate()
        eventually(lambda: any(each["draining"] for each in api.get("executors").json()["items"]))
        (scratch / "open").touch()
        assert executor.wait(60) == 0
    api.job_when(run, "long", "failed")
    run = api.read(run)
    assert [failures(run, name) for name in ("short", "long")] == [[None], ["lost"]]
    assert job(run, "next")["state"] == "queued"
