"""How a container starts, starts again and stops."""

from functools import partial

import psutil
import pytest

from headrace.store.db.database import Database
from headrace.store.launch.containers import BY_NAME
from tests.integration.cli.shell import Headrace
from tests.support.api import job, ok, workflow
from tests.support.functions import Gate, define_functions
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(600)

WARM = {"kind": "Container", "name": "warm"}
QUERY = {"name": "j", "type": "spark_container_sql", "container": "warm", "sql": "select 42"}


def reaching(api, state):
    return eventually(
        lambda: (got := ok(api.get("containers/warm")))["state"] == state and got, 300
    )


def reason_of(api, run, words):
    return eventually(lambda: words in (job(api.read(run), "j")["reason"] or ""))


def test_it_starts_on_first_use_survives_its_death_follows_a_change_and_stops_when_idle(
    stack, api, ask, scratch
):
    define_functions(api)
    warm, gate = WARM | {"pool": "tight", "functions": ["hold"]}, Gate(scratch)
    api.apply(warm, workflow(QUERY | {"pool": "tight", "for_each": [1, 2, 3]}, name="three"))
    assert reaching(api, "stopped")["run"] is None
    with stack.serve("executor", "--pool", "tight", "--slots", "1") as executor:
        three = api.start("three")
        first = reaching(api, "running")
        assert job(api.finish(three), "j")["output"] == [42, 42, 42]

        [java] = (each for each in psutil.Process(executor.pid).children() if each.name() == "java")
        java.kill()
        api.apply(workflow(QUERY | {"sql": gate.sql}, name="long"))
        long = api.start("long")
        eventually(gate.is_held, 300)
        assert reaching(api, "running")["run"] == first["run"]

        api.apply(warm | {"conf": {"spark.a": "new"}, "idle_timeout": "1s"})
        api.apply(workflow(QUERY | {"sql": "set spark.a"}))
        waiting = api.start()
        reason_of(api, waiting, "which has changed")
        assert gate.is_held()
        gate.open()
        assert api.finish(long)["state"] == "succeeded"
        eventually(lambda: api.read(waiting, wait=100)["ended_at"], 300)
        assert api.result(waiting, "j")["rows"] == [["spark.a", "new"]]

        assert "idle_timeout" in reaching(api, "stopped")["reason"]
        assert "java" not in [each.name() for each in psutil.Process(executor.pid).children()]


def test_who_waits_for_one_that_cannot_start_fails_with_the_cause(api, ask, tmp_path):
    define_functions(api)
    function = {"kind": "Function", "name": "f", "file": "functions.jar", "class": "demo.Missing"}
    api.apply(function, WARM | {"functions": ["f"]})
    cause = 'function "f": the class demo.Missing is not in functions.jar'
    assert ask("select 1")["error"] == f'container "warm" cannot start: {cause}'
    assert reaching(api, "failed")["reason"] == cause
    with Headrace(tmp_path, url=api.url, token=api.token, workspace=api.workspace) as headrace:
        assert "functions.jar" in headrace("container", "logs", "warm").stdout
        api.apply(function | {"file": "gone.jar"})
        assert 'no file "gone.jar"' in headrace("container", "start", "warm", status=1).stderr
        assert "failed" in headrace("container", "list").stdout
        assert "Container warm: failed (" in headrace("container", "show", "warm").stdout
        assert headrace.json("container", "stop", "warm")["state"] in ("failed", "stopped")


def test_waiting_ends_with_a_timeout_a_stop_or_a_deletion(api, ask):
    api.apply(WARM | {"pool": "nobody"})
    assert ask("select 1", timeout="1s")["error"].startswith("timed out after 1s; waits for cont")
    starting = reaching(api, "starting")
    assert starting["reason"] == "no executor for spark_container_sql in pool nobody"
    assert ok(api.post("containers/warm/start"))["run"] == starting["run"]
    assert api.put("containers/warm", json=starting).status_code == 200

    api.apply(workflow(QUERY))
    run = api.start()
    reason_of(api, run, 'waits for container "warm" to start, on an executor of pool nobody')
    ok(api.post("containers/warm/stop"))
    assert "was stopped by" in job(api.finish(run), "j")["reason"]
    assert api.post(f"runs/{reaching(api, 'stopped')['run']}/rerun").status_code == 409

    started = ok(api.post("containers/warm/start"))
    ok(api.delete("workflows/w"))
    ok(api.delete("containers/warm"))
    assert api.finish({"id": started["run"]})["state"] == "cancelled"


@pytest.mark.anyio
async def test_a_new_secret_or_setting_that_it_uses_outdates_it(stack, api):
    for name in ("own", "of_cluster", "unused"):
        api.secret(name, "first")
    cluster = {"kind": "Cluster", "name": "c", "master": "local[1]"}
    api.apply(
        cluster | {"conf": {"spark.a": "${secret.of_cluster}"}},
        WARM | {"pool": "nobody", "cluster": "c", "conf": {"spark.b": "${secret.own}"}},
    )
    run = ok(api.post("containers/warm/start"))["run"]
    begin = "update attempts set started_at = clock_timestamp() where run_id = %s returning id"
    [(workspace,)] = stack.sql("select id from workspaces where name = %s", api.workspace)
    changes = [
        *(partial(api.secret, name, "second") for name in ("unused", "own", "of_cluster")),
        partial(api.apply, {"kind": "Workspace", "params": {"p": "1"}}),
        partial(api.apply, workflow(QUERY)),
    ]
    outdated = []
    async with Database(stack.database_url, "test", 1) as pool, pool.connection() as db:
        for change in changes:
            eventually(lambda: stack.sql(begin, run))
            change()
            outdated.append((await BY_NAME.one(db, workspace=workspace, name="warm"))["outdated"])
    assert outdated == [False, True, True, True, False]
    ok(api.post("containers/warm/stop"))
