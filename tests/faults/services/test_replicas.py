import signal
from collections import Counter
from itertools import accumulate

import pytest

from headrace_supervisor.timers.loop import BATCH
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


@pytest.mark.wide
def test_after_an_outage_old_backlogs_hold_up_neither_a_new_run_nor_its_timer(stack, api):
    over = {"name": "pause", "type": "wait", "until": "2020-01-01T00:00:00Z"}
    api.apply(
        *(workflow(over, name=f"old{n}") for n in range(5)),
        workflow(over, name="low", priority="low"),
        workflow(over, over | {"name": "again", "after": ["pause"]}, name="new"),
        workflow(over | {"for_each": list(range(2 * BATCH))}, name="many"),
    )
    with stack.frozen("supervisor"):
        low = api.start("low")
        old = [api.start(f"old{n}") for n in range(5) for _ in range(50)]
        new = api.start("new")
    low, new, *old = (api.finish(run)["started_at"] for run in (low, new, *old))
    assert sum(time > new for time in old) > 50 and sum(time < low for time in old) >= 199
    with stack.frozen("supervisor"):
        many, new = api.start("many"), api.start("new")
    assert api.finish(many)["state"] == "succeeded"
    earlier = "select count(*) from attempts where run_id = %s and ended_at < %s"
    assert stack.sql(earlier, many["id"], api.finish(new)["ended_at"]) < [(BATCH,)]


@pytest.mark.wide
def test_waits_and_sub_workflows_each_happen_once_though_a_supervisor_freezes_among_them(
    stack, api, second_supervisor
):
    over = {"name": "pause", "type": "wait", "until": "2020-01-01T00:00:00Z"}
    each = {"name": "each", "type": "workflow", "workflow": "child", "for_each": list(range(40))}
    api.apply(workflow(over, name="child", max_active_runs=3), workflow(each))
    runs = [api.start() for _ in range(4)]
    children = "select state from runs where parent_run_id = any(%s::uuid[])"
    ids = [run["id"] for run in runs]
    eventually(lambda: stack.sql(children, ids).count(("succeeded",)) > 10)
    second_supervisor.send_signal(signal.SIGSTOP)
    assert {api.finish(run)["state"] for run in runs} == {"succeeded"}
    assert stack.sql(children, ids) == [("succeeded",)] * 160


@pytest.mark.wide
def test_slow_checks_are_each_judged_once_though_their_supervisor_is_killed(
    stack, api, scratch, second_supervisor
):
    check = "#{''}" * 10_000 + "#{${jobs.each.output} == 3}"
    script = f"echo ${{item}} | tee -a {scratch}/ran"
    api.apply(workflow(bash("each", script, for_each=str([*range(8)]), fail_if=check)))
    run = api.start()
    pending = "select 1 from attempts where run_id = %s and pending_outcome is not null"
    eventually(lambda: stack.sql(pending, run["id"]))
    second_supervisor.kill()
    stack.kill("supervisor")
    assert api.finish(run)["state"] == "failed"
    ends = stack.sql("select item, failure from attempts where run_id = %s order by 1", run["id"])
    assert ends == [(item, "check" if item == 3 else None) for item in range(8)]
    assert sorted(lines(scratch / "ran")) == [str(item) for item in range(8)]
