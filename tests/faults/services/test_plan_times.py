"""A plan time has one run, whichever of its fires and backfills comes first."""

import asyncio
import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psycopg

from headrace.store.db.database import Database
from headrace_supervisor.retention.runs import old_runs
from tests.support.api import bash, ok, workflow
from tests.support.schedules import soon, ticks, wall, why
from tests.support.waiting import eventually

IDLE = bash("a", pool="empty")
# A scheduler's heartbeats also wait for each other, briefly, on the installation's row.
BLOCKED = """select count(*) from pg_stat_activity
    where application_name = %s and wait_event_type = 'Lock' and query !~ 'installation'"""


def once(time, name="once", **keys):
    return {"name": name, "frequency": "once", "start": wall(time), **keys}


def wait_until(time):
    eventually(lambda: datetime.now(UTC) > time)


def backfill(api, name="w", **body):
    everything = {"from": "2020-01-01T00:00", "to": "2100-01-01T00:00"}
    return ok(api.post(f"workflows/{name}/backfills", json=everything | body))


def runs(api, name="w"):
    """Oldest first."""
    return ok(api.get("runs", params={"workflow": name}))["items"][::-1]


def causes(api, name="w"):
    return [run["cause"] for run in runs(api, name)]


def reasons(api, name="w", count=1):
    found = eventually(lambda: len(so_far := ticks(api, name)) == count and so_far)
    return [tick["reason"] for tick in found]


def taken_by_backfill(run):
    return f"backfill {run['backfill']} already has run {run['id']} for this plan time"


@contextlib.contextmanager
def holding(stack, statement):
    with psycopg.connect(stack.database_url) as obstacle:
        obstacle.execute(statement)
        yield


def wait_until_blocked(stack, service, count=1):
    eventually(lambda: stack.sql(BLOCKED, f"headrace-{service}")[0][0] >= count)


def test_overdue_fires_leave_their_plan_times_to_a_backfill_unless_its_run_failed(stack, api):
    first = soon(2)
    times = [first, first + timedelta(seconds=1)]
    one = [once(first)]
    with stack.frozen("scheduler"):
        api.apply(
            workflow(bash("a"), name="done", schedules=[once(first), once(first, "twin")]),
            workflow(IDLE, name="open", schedules=[once(t, f"at-{t.second}") for t in times]),
            workflow(bash("a", "false"), name="failed", schedules=one),
            workflow(IDLE, name="cancelled", schedules=one),
            workflow(bash("a"), name="by-hand", schedules=one),
        )
        wait_until(times[-1])
        started = {name: backfill(api, name) for name in ("done", "open", "failed", "cancelled")}
        ok(api.post(f"backfills/{started['cancelled']['id']}/cancel"))
        for name in ("done", "failed", "cancelled"):
            api.finish(runs(api, name)[0])
        api.run("by-hand", plan_time=wall(first))
        eventually(lambda: [run["state"] for run in runs(api, "open")] == ["running", "waiting"])
    assert reasons(api, "done", 2) == [taken_by_backfill(*runs(api, "done"))] * 2
    assert reasons(api, "open", 2) == list(map(taken_by_backfill, runs(api, "open")))
    assert f"made no run: {reasons(api, 'done', 2)[0]}." in why(api, "done", at=wall(first))
    for name, cause in (("failed", "backfill"), ("cancelled", "backfill"), ("by-hand", "manual")):
        assert (reasons(api, name), causes(api, name)) == ([None], [cause, "schedule"])

    ok(api.post(f"backfills/{started['open']['id']}/cancel"))
    for run in map(api.finish, runs(api, "open")):
        told = f"Run {run['id']}, for {run['plan_time'][:19]}+00:00, is cancelled"
        assert told in why(api, "open")


def test_a_waiting_run_whose_cancel_is_on_its_way_does_not_take_the_fire(stack, api):
    time = soon(2)
    with stack.frozen("supervisor"):
        with stack.frozen("scheduler"):
            api.apply(workflow(bash("a"), schedules=[once(time)]))
            wait_until(time)
            ok(api.post(f"backfills/{backfill(api)['id']}/cancel"))
        assert reasons(api) == [None]
    assert [api.finish(run)["state"] for run in runs(api)] == ["cancelled", "succeeded"]


def test_a_backfills_run_that_has_passed_its_retention_still_counts(stack, api):
    async def tidy():
        async with Database(stack.database_url, "test", 1) as database:
            async for _ in old_runs(database, timedelta(days=90)):
                pass

    time = soon(2)
    with stack.frozen("scheduler"):
        api.apply(workflow(bash("a"), schedules=[once(time)]))
        wait_until(time)
        backfill(api)
        old = api.finish(*runs(api))
        api.run()  # the run that decides a workflow's health is kept
        stack.sql("update runs set ended_at = now() - interval '91 days' where id = %s", old["id"])
        eventually(lambda: asyncio.run(tidy()) or causes(api) == ["manual"])
    assert reasons(api) == [
        f"run {old['id']} succeeded for this plan time, and has passed its retention"
    ]
    assert causes(api) == ["manual"]


def test_a_backfill_waits_for_a_fire_that_is_being_made(stack, api):
    time = soon(2)
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as uncommitted:
        with stack.frozen("scheduler"):
            api.apply(workflow(IDLE, schedules=[once(time)]))
            wait_until(time)
            uncommitted.enter_context(holding(stack, "lock table ticks"))
        wait_until_blocked(stack, "scheduler")
        asked = pool.submit(backfill, api)
        wait_until_blocked(stack, "api")
    assert (len(asked.result()["skipped"]), causes(api)) == (1, ["schedule"])


def test_a_fire_waits_for_a_backfill_that_is_being_made_and_holds_up_no_other(stack, api):
    time = soon(2)
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as uncommitted:
        with stack.frozen("scheduler"):
            api.apply(*(workflow(IDLE, name=name, schedules=[once(time)]) for name in "wx"))
            wait_until(time)
            uncommitted.enter_context(holding(stack, "lock table audit"))
            pool.submit(backfill, api)
            wait_until_blocked(stack, "api")
        assert reasons(api, "x") == [None]
    assert reasons(api) == [taken_by_backfill(*runs(api))]


def test_two_schedulers_with_a_schedule_each_make_one_run(stack, api, second_scheduler):
    time = soon(2)
    with contextlib.ExitStack() as uncommitted, contextlib.ExitStack() as right:
        with stack.frozen("scheduler"):
            second_scheduler.send_signal(signal.SIGSTOP)
            api.apply(workflow(IDLE, schedules=[once(time, "left"), once(time, "right")]))
            wait_until(time)
            uncommitted.enter_context(holding(stack, "lock table ticks"))
            right.enter_context(
                holding(stack, "select from schedules where name = 'right' for update")
            )
        wait_until_blocked(stack, "scheduler")
        right.close()
        second_scheduler.send_signal(signal.SIGCONT)
        wait_until_blocked(stack, "scheduler", 2)
    told = set(reasons(api, count=2))
    (run,) = runs(api)
    taken = f'schedule "{run["trigger"]}" already has run {run["id"]} for this plan time'
    assert told == {None, taken}
