"""What one run puts off holds up no other. The test holds the locks, and plays the executor."""

from contextlib import closing, contextmanager
from itertools import islice

import psycopg
import pytest

from headrace.broker.messages import Outcome
from headrace.results.models import LogChunk, Output
from headrace.store.db.database import PROGRESS
from headrace_supervisor.state.step import ITEMS_IN_A_STEP
from tests.support.api import bash, job, ok, states, workflow
from tests.support.executor import Executor
from tests.support.stack import ask
from tests.support.waiting import eventually

SLOW = "StringUtil.repeat('a', 1000000).length()"
OVER = {"name": "pause", "type": "wait", "until": "2020-01-01T00:00:00Z"}
LOCK_RUN = "select expands_at from runs where id = %s for no key update"
LOCK_WORKFLOW = """select from definitions d join workspaces w on w.id = d.workspace_id
    where w.name = %s and d.name = 'w' for no key update of d"""
ADD_JOB = """insert into jobs
    (run_id, job, item, state, ready, attempts, tries, pool, outside, revision)
    values (%s, %s, -1, 'waiting', false, 0, 0, 'default', false, 0)"""
BLOCKED_BY = "select 1 from pg_stat_activity where %s = any(pg_blocking_pids(pid))"
PENDING = "select job from attempts where run_id = %s and pending_outcome is not null order by 1"


@pytest.fixture
def executor(stack, api):
    played = Executor(stack.broker_url, api.workspace)
    yield played
    played.leave()


@contextmanager
def expanding(stack, run):
    """Holds the run as the expansion loop does: locked, and in line for all others to see."""
    with psycopg.connect(stack.database_url) as loop:
        while True:
            loop.execute("update runs set expands_at = now() where id = %s", [run["id"]])
            loop.commit()
            if loop.execute(LOCK_RUN, [run["id"]]).fetchone()[0]:  # unless the real one was first
                break
        yield


def succeeded(attempt, **facts):
    return Outcome(attempt=attempt, result="succeeded", **facts)


def assigned(api, executor, *runs):
    """The attempts of their first jobs, by run and job."""
    for run in runs:
        api.job_when(run, "a", "queued")
    grants = executor.report(1, free=10).grants
    return {(each.work.scope.run_id, each.work.scope.job): each.attempt for each in grants}


def test_outcomes_for_a_run_that_is_being_expanded_hold_up_no_other(stack, api, executor):
    own = {"pool": api.workspace}
    jobs = [bash(name, **own) for name in "abc"]
    api.apply(workflow(*jobs, OVER | {"after": ["a"]}), workflow(jobs[0], name="other"))
    run, other = api.start(), api.start("other")
    ids = assigned(api, executor, run, other)
    a, b, c = (ids[run["id"], name] for name in "abc")
    log = LogChunk(stream="run", offset=0, text="once\n")
    outcomes = [
        succeeded(a, output=Output(value=7), logs=[log]),
        Outcome(attempt=b, result="failed", error="no luck"),
        succeeded(ids[other["id"], "a"]),
    ]
    with expanding(stack, run):
        for _ in range(2):  # as if the first reply were lost
            reply = executor.report(2, outcomes=outcomes, held=[c])
            assert (reply.grants, reply.stops) == ([], [])
        assert api.finish(other)["state"] == "succeeded"
        assert executor.report(3, outcomes=[succeeded(c)]).grants == []
        executor.report(4, leaving=True)
        assert stack.sql(PENDING, run["id"]) == [("a",), ("b",), ("c",)]
        assert states(api.read(run)) == dict.fromkeys("abc", "running") | {"pause": "waiting"}
        assert (
            job(api.read(run), "a")["reason"]
            == "its work is over, and its outcome is being recorded"
        )
    run = api.finish(run)
    assert states(run) == dict.fromkeys(("a", "c", "pause"), "succeeded") | {"b": "failed"}
    assert (job(run, "a")["output"], job(run, "b")["reason"]) == (7, "no luck")
    assert api.logs(run, "a").count("once") == 1
    holders = "select executor from attempts where run_id = %s and type = 'bash'"
    assert stack.sql(holders, run["id"]) == [(executor.id,)] * 3


def test_a_slow_fail_if_is_judged_after_the_reply_and_before_any_dependant(stack, api, executor):
    check = {"pool": api.workspace, "fail_if": f"#{{{SLOW} == ${{jobs.NAME.output}}}}"}
    jobs = [
        bash(name, **{key: text.replace("NAME", name) for key, text in check.items()})
        for name in "ab"
    ]
    after = [bash(f"after_{name}", after=[name], pool=api.workspace) for name in "ab"]
    api.apply(workflow(*jobs, *after))
    run = api.start()
    ids = assigned(api, executor, run)
    outcomes = [
        succeeded(ids[run["id"], name], output=Output(value=value))
        for name, value in (("a", 1), ("b", 1_000_000))
    ]
    assert executor.report(2, outcomes=outcomes).grants == []
    assert "its check failed" in api.job_when(run, "b", "failed")["reason"]
    api.job_when(run, "after_a", "queued")
    assert states(api.read(run))["after_b"] == "skipped"
    assert stack.sql(PENDING, run["id"]) == []
    api.command(run, "cancel")


def test_an_outcome_that_was_put_off_and_cannot_be_stored_fails_only_its_attempt(
    stack, api, executor
):
    api.apply(workflow(*(bash(name, pool=api.workspace) for name in "ab")))
    run = api.start()
    ids = assigned(api, executor, run)
    torn = succeeded(ids[run["id"], "a"], logs=[LogChunk(stream="run", offset=2**70, text="x")])
    tear = "update attempts set pending_outcome = %s where id = %s"
    with expanding(stack, run):
        executor.report(2, outcomes=[succeeded(each) for each in ids.values()])
        stack.sql(tear, torn.model_dump_json(), torn.attempt)
    run = api.finish(run)
    assert states(run) == {"a": "failed", "b": "succeeded"}
    assert "could not be stored" in run["reason"]


def test_a_timeout_spares_a_job_whose_outcome_is_put_off_and_commands_reach_it(
    stack, api, executor
):
    slow = {"pool": api.workspace, "fail_if": f"#{{{SLOW} < 0}}"}
    api.apply(workflow(bash("a", **slow), bash("b", **slow), bash("c", after=["a"], **slow)))
    run = api.start()
    ids = assigned(api, executor, run)
    command = "insert into commands (run_id, body) values (%s, %s)"
    with expanding(stack, run):
        executor.report(2, outcomes=[succeeded(each) for each in ids.values()])
        stack.sql(
            "update attempts set due_at = now(), timeout = '1ms' where run_id = %s", run["id"]
        )
        mark = '{"command": "mark", "by": "a test", "job": "b", "state": "failed"}'
        stack.sql(command, run["id"], mark)
        stack.sql(command, run["id"], '{"command": "cancel", "by": "a test"}')
    run = api.finish(run)
    assert states(run) == {"a": "succeeded", "b": "failed", "c": "cancelled"}
    assert [len(job(run, name)["attempts"]) for name in "ab"] == [1, 1]


def test_jobs_without_an_executor_are_judged_by_a_slow_fail_if_too(api):
    passes, fails = ({"fail_if": f"#{{{SLOW} {sign} 0}}"} for sign in "<>")
    child = {"type": "workflow", "workflow": "child"}
    api.apply(workflow(OVER, name="child"))
    run = api.run_jobs(
        OVER | passes | {"name": "each", "for_each": "[1, 2, 3]"},
        OVER | fails,
        child | passes | {"name": "good", "after": ["each"]},
        child | fails | {"name": "bad"},
    )
    assert states(run) == {
        "each": "succeeded",
        "pause": "failed",
        "good": "succeeded",
        "bad": "failed",
    }
    assert api.read({"id": job(run, "good")["output"]})["workflow"] == "child"


def test_an_approval_is_judged_by_a_slow_fail_if_too(stack, api):
    signs = {"good": "<", "bad": ">"}
    asks = [
        {"name": name, "type": "approval", "text": "Go?", "fail_if": f"#{{{SLOW} {sign} 0}}"}
        for name, sign in signs.items()
    ]
    api.apply(workflow(*asks, *(OVER | {"name": f"after_{n}", "after": [n]} for n in signs)))
    run = api.start()
    with psycopg.connect(stack.database_url, autocommit=True) as waiter:
        waiter.execute(f"listen {PROGRESS}")
        for name in signs:
            api.job_when(run, name, "running")
            ok(api.post(f"runs/{run['id']}/jobs/{name}/approve", json={}))
            # The approver's request is woken again after the command, since that ends nothing.
            wakes = (each for each in waiter.notifies(timeout=60) if each.payload == run["id"])
            with closing(wakes):
                assert len(list(islice(wakes, 2))) == 2
    run = api.finish(run)
    assert states(run) == {
        "good": "succeeded",
        "after_good": "succeeded",
        "bad": "failed",
        "after_bad": "skipped",
    }
    assert job(run, "good")["output"]["decision"] == "approved"


@pytest.mark.wide
def test_a_load_whose_outcome_is_put_off_keeps_its_commit_and_its_watermark(stack, api, warehouse):
    for table in ("orders", "copied"):
        ask(warehouse, f"create table {table} (id serial primary key)")
    load = {
        "name": "copy",
        "type": "sync",
        "source": {"connection": "warehouse", "table": "orders"},
        "target": {"connection": "warehouse", "table": "copied"},
        "mode": "upsert",
        "keys": "id",
        "incremental": {"column": "id"},
        "fail_if": f"#{{{SLOW} < 0}}",
    }
    api.apply(workflow(load))
    for newest in (2, 4):
        ask(warehouse, "insert into orders select from generate_series(1, 2)")
        run = api.run()
        assert run["state"] == "succeeded"
        moved = "select value from watermarks where updated_by = %s"
        assert stack.sql(moved, f"run {run['id']}") == [(newest,)]
    assert ask(warehouse, "table copied order by id") == [(1,), (2,), (3,), (4,)]


def test_a_reply_waits_for_the_slow_templates_of_one_attempt_of_a_workflow(api, executor):
    def long(name, **keys):
        return bash(
            name, "#{''}" * 5000 + f"echo {api.workspace} {name}", pool=api.workspace, **keys
        )

    api.apply(
        workflow(
            long("a"),
            long("b"),
            long("each", for_each="[1, 2, 3]"),
            bash("short", pool=api.workspace),
        )
    )
    run = api.start()
    api.job_when(run, "each", "running")
    held, replies = [], []
    for number in (1, 2, 3):
        grants = executor.report(number, free=10, held=held).grants
        held += [each.attempt for each in grants]
        replies.append([each.work.scope.job for each in grants])
    # What a script needs is worked out once, so items come together.
    assert sorted(sorted(set(jobs) - {"short"}) for jobs in replies) == [["a"], ["b"], ["each"]]
    assert "short" in replies[0] and len(set(held)) == len(held) == 6
    executor.report(4, outcomes=[succeeded(each) for each in held])
    assert api.finish(run)["state"] == "succeeded"


@contextmanager
def stuck_at(stack, api, name):
    """Starts a run. The step that first changes that job cannot end until the block does."""
    with psycopg.connect(stack.database_url) as gate, psycopg.connect(stack.database_url) as rival:
        gate.execute(LOCK_WORKFLOW, [api.workspace])
        run = api.start()
        rival.execute(ADD_JOB, [run["id"], name])
        gate.rollback()
        eventually(lambda: stack.sql(BLOCKED_BY, rival.info.backend_pid))
        yield run
        rival.rollback()


def test_other_timers_fire_while_one_with_a_slow_template_is_still_firing(stack, api):
    pause = OVER | {"until": f"#{{{SLOW} > 0 ? '2020-01-01T00:00:00Z' : ''}}"}
    call = {"name": "call", "type": "workflow", "workflow": "other", "after": ["pause"]}
    api.apply(
        workflow(pause, call | {"params": {"n": f"#{{{SLOW}}}"}}, max_active_runs=1),
        workflow(OVER, name="other", params={"n": "0"}),
    )
    with stuck_at(stack, api, "call") as run:
        assert api.run("other")["state"] == "succeeded"
    assert states(api.finish(run)) == {"pause": "succeeded", "call": "succeeded"}
    children = stack.sql("select params->>'n' from runs where parent_run_id = %s", run["id"])
    assert children == [("1000000",)]


def large_workflow(**keys):
    """All its jobs are skipped in the step that starts it."""
    rest = (OVER | {"name": f"j{n}", "after": ["pause"]} for n in range(ITEMS_IN_A_STEP))
    return workflow(OVER | {"if": "false"}, *rest, **keys)


def test_other_runs_start_while_a_large_one_is_still_starting(stack, api):
    api.apply(large_workflow(max_active_runs=1), workflow(OVER, name="other"))
    with stuck_at(stack, api, "j0") as run:
        assert api.run("other")["state"] == "succeeded"
    assert set(states(api.finish(run)).values()) == {"skipped"}


def test_a_large_run_starts_though_small_ones_keep_intake_at_work(stack, api):
    small = workflow(OVER, name="other")
    api.apply(workflow(OVER, max_active_runs=1), small, large_workflow(name="large"))
    with psycopg.connect(stack.database_url) as first, psycopg.connect(stack.database_url) as then:
        with stuck_at(stack, api, "pause"):  # so the next batch has both of these
            large = api.start("large")
            first.execute(ADD_JOB, [api.start("other")["id"], "pause"])
        eventually(lambda: stack.sql(BLOCKED_BY, first.info.backend_pid))
        then.execute(ADD_JOB, [api.start("other")["id"], "pause"])
        first.rollback()
        eventually(lambda: stack.sql(BLOCKED_BY, then.info.backend_pid))
        assert api.finish(large)["state"] == "succeeded"
        then.rollback()
