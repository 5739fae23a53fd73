import signal
from collections import Counter

import pytest

from tests.support.api import bash, ok, workflow
from tests.support.jobs import gate, lines, most_at_once
from tests.support.waiting import eventually


@pytest.fixture
def second_supervisor(stack):
    replicas = """select count(*) from pg_stat_activity
        where query ~* '^(LISTEN|select$)' and application_name = 'headrace-supervisor'"""
    with stack.serve("supervisor") as process:
        eventually(lambda: stack.sql(replicas) == [(2,)])
        yield process


def test_a_join_runs_once_when_its_upstreams_end_together_on_two_supervisors(
    stack, api, scratch, second_supervisor
):
    pool, count = api.workspace, 40
    join = bash("join", f"echo ${{n}} >> {scratch}/joined", after=["left", "right"])
    api.apply(
        workflow(gate("left", scratch), gate("right", scratch, pool=pool), join, params={"n": {}})
    )
    with stack.serve("executor", "--pool", pool):
        runs = [api.start(params={"n": n}) for n in range(count)]
        eventually(lambda: {"left", "right"} <= set(lines(scratch / "started")))
        (scratch / "open").touch()
        assert {api.finish(run)["state"] for run in runs} == {"succeeded"}
    assert sorted(map(int, lines(scratch / "joined"))) == list(range(count))
    assert Counter(lines(scratch / "started")) == {"left": count, "right": count}


def test_two_supervisors_keep_to_the_limits(stack, api, second_supervisor):
    api.apply(workflow(*(bash(f"j{n}") for n in range(6)), max_active_runs=2, max_active_jobs=3))
    runs = [api.finish(run) for run in [api.start() for _ in range(30)]]
    assert {run["state"] for run in runs} == {"succeeded"}
    assert most_at_once(runs) <= 2
    assert max(most_at_once(each["attempts"][0] for each in run["jobs"]) for run in runs) <= 3


def test_one_supervisor_carries_on_when_the_other_is_killed(api, scratch, second_supervisor):
    api.apply(
        workflow(
            bash(
                "each",
                f"echo ${{item}} >> {scratch}/ran",
                for_each=list(range(400)),
                max_parallel=4,
            )
        )
    )
    run = api.start()
    eventually(lambda: len(lines(scratch / "ran")) > 20)
    second_supervisor.send_signal(signal.SIGKILL)
    assert api.finish(run)["state"] == "succeeded"
    assert sorted(map(int, lines(scratch / "ran"))) == list(range(400))
    assert len(ok(api.get("runs"))["items"]) == 1
