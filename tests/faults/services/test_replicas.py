import signal
from collections import Counter
from itertools import accumulate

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


def test_a_connections_limit_holds_on_two_supervisors_and_three_executors(
    stack, api, scratch, second_supervisor
):
    pool, limits = api.workspace, {"a": 3, "b": 2}
    joined = "select count(*) from executors where pool = %s"

    def using(*names, **keys):
        note = "; ".join(f"echo {{0}}1 >> {scratch}/{name}" for name in names)
        script = f"{note.format('+')}; sleep 0.02; {note.format('-')}"
        connections = {name.upper(): name for name in names}
        return bash("".join(names), script, connections=connections, for_each=[1, 2, 3], **keys)

    api.apply(
        *(
            {"kind": "Connection", "name": name, "url": "postgresql://h/d", "max_active_jobs": most}
            for name, most in limits.items()
        ),
        workflow(using("a"), using("a", "b", pool=pool), name="one"),
        workflow(using("b"), using("a", pool=pool), name="two"),
    )
    with stack.serve("executor", "--pool", pool), stack.serve("executor", "--pool", pool):
        eventually(lambda: stack.sql(joined, pool) == [(2,)])
        runs = [api.start(name) for name in ("one", "two") * 6]
        assert {api.finish(run)["state"] for run in runs} == {"succeeded"}
    for name, most in limits.items():
        assert 1 < max(accumulate(map(int, lines(scratch / name)))) <= most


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
