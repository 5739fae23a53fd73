import os
import signal
from collections import Counter
from datetime import UTC, datetime

import psycopg
import pytest

from headrace.store.launch.fires import LONGEST_GAP
from headrace_scheduler.schedule_loop import BATCH
from tests.support.api import bash, ok, workflow
from tests.support.people import refusal
from tests.support.schedules import (
    every_second,
    is_unbroken,
    made_runs,
    plan_times,
    soon,
    ticks,
    wall,
    why,
)
from tests.support.tripwire import Tripwire
from tests.support.waiting import eventually

RUNS = """select r.workflow, r.plan_time from runs r join workspaces w on w.id = r.workspace_id
    where w.name = %s"""
A_YEAR_BEHIND = """update schedules set since = since - interval '1 year',
    due_at = due_at - interval '1 year' where definition_id in
    (select d.id from definitions d join workspaces w on w.id = d.workspace_id where w.name = %s)"""
BASIC_ACK = rb"\x00\x00\x00\x0d\x00\x3c\x00\x50"  # a frame's size, class and method
IDLE = bash("a", pool="empty")


def due_together(stack, api, count, **keys):
    """Workflows that are all due in one second."""
    start = soon(2 + count // 100)
    schedule = {"frequency": "daily", "start": wall(start), **keys}
    api.apply(*(workflow(IDLE, name=f"w{n}", schedules=[schedule]) for n in range(count)))
    assert datetime.now(UTC) < start, "they were applied too late to fire"
    return start


def assert_one_run_each(stack, api, count, start):
    eventually(lambda: len(stack.sql(RUNS, api.workspace)) >= count)
    assert Counter(stack.sql(RUNS, api.workspace)) == {(f"w{n}", start): 1 for n in range(count)}


def test_a_scheduler_that_is_killed_part_way_loses_and_doubles_nothing(
    stack, api, second_scheduler
):
    start = due_together(stack, api, 200)
    with psycopg.connect(stack.database_url) as obstacle:
        obstacle.execute("lock table ticks")  # holds a scheduler between its runs and its commit
        blocked = "select count(*) from pg_locks where relation = 'ticks'::regclass and not granted"
        eventually(lambda: stack.sql(blocked) != [(0,)])
        second_scheduler.kill()
        os.kill(stack.info["pids"]["scheduler"], signal.SIGKILL)
    assert_one_run_each(stack, api, 200, start)


def test_a_backlog_is_not_taken_for_missed_fires(stack, api, second_scheduler):
    count = 2 * BATCH + 100  # some are left while each scheduler is held with a batch
    start = due_together(stack, api, count, missed="skip")
    with psycopg.connect(stack.database_url) as obstacle:
        obstacle.execute("lock table ticks")
        eventually(lambda: soon(-2) > start + LONGEST_GAP)
    assert_one_run_each(stack, api, count, start)


def test_two_schedulers_share_fires_and_events_without_doubles(
    stack, api, broker, second_scheduler
):
    api.apply(
        workflow(IDLE, schedules=[every_second()]), workflow(IDLE, name="e", events=[{"type": "t"}])
    )
    for n in range(600):
        broker.publish(f"{api.workspace}.t", {}, message_id=str(n // 2))
        if n == 300:
            second_scheduler.kill()
    eventually(lambda: len(ticks(api, "e")) == 300 and len(ticks(api)) > 2)
    ok(api.post("workflows/w/stop"))
    assert is_unbroken(plan_times(ticks(api)))
    assert Counter(name for name, _ in stack.sql(RUNS, api.workspace)) == {
        "e": 300,
        "w": len(made_runs(api)),
    }


def test_after_an_outage_missed_decides_and_events_have_waited(stack, api, broker):
    policies = ("all", "latest", "skip")

    def edited(**keys):
        """The schedules have no names, so a change of their times also renames them."""
        return [
            workflow(
                IDLE,
                name=f"edited-{name}",
                schedules=[every_second(name=None, missed=name, **keys)],
                alerts=[{"when": "missed", "notify": "pager"}],
            )
            for name in policies
        ]

    api.apply(
        *edited(),
        {"kind": "Notifier", "name": "pager", "url": f"{stack.url}/nowhere"},
        workflow(IDLE, name="e", events=[{"type": "t"}]),
        *(
            workflow(
                IDLE,
                name=name,
                schedules=[every_second(missed=name)],
                alerts=[{"when": "missed", "notify": "pager"}],
            )
            for name in policies
        ),
    )
    eventually(lambda: ticks(api, "skip"))
    with stack.frozen("scheduler"):
        broker.publish(f"{api.workspace}.t", {})
        eventually(lambda: why(api, "e").startswith("No scheduler is at work"))
        before_the_edit = soon(-1)
        api.apply(*edited(expires="2100-01-01", start="2099-01-01T00:00"))
    back = soon(1)
    eventually(lambda: plan_times(ticks(api, "skip"))[-1] >= back)
    refused = {}
    for name in policies:
        ok(api.post(f"workflows/{name}/stop"))
        assert is_unbroken(plan_times(ticks(api, name)))
        refused[name] = [tick for tick in ticks(api, name) if "`missed`" in (tick["reason"] or "")]
    assert (len(refused["all"]), len(refused["skip"]) >= 9) == (0, True)
    assert plan_times(refused["latest"]) == plan_times(refused["skip"])[:-1]
    assert "`missed` is skip" in why(api, "skip", at=refused["skip"][0]["plan_time"])
    without_run = {}
    for name in policies:
        found = ticks(api, f"edited-{name}")
        assert is_unbroken(plan_times(found)) and plan_times(found)[-1] >= before_the_edit
        without_run[name] = plan_times(tick for tick in found if not tick["run"])
    assert (len(without_run["all"]), len(without_run["skip"]) >= 8) == (0, True)
    assert without_run["latest"] == without_run["skip"][:-1]
    told = sorted(each["workflow"] for each in ok(api.get("alerts"))["items"])
    assert told == sorted([*policies, *(f"edited-{name}" for name in policies)])
    assert eventually(lambda: ticks(api, "e"))[0]["run"]


@pytest.mark.parametrize("part", ["postgres", "rabbitmq"])
def test_events_and_outcomes_outlive_a_killed_server(stack, api, broker, part):
    api.apply(workflow(bash("a"), events=[{"type": "t"}]))
    with stack.frozen("scheduler"):
        for n in range(20):
            broker.publish(f"{api.workspace}.t", {}, message_id=str(n))
        os.kill(stack.info["pids"][part], signal.SIGKILL)
    eventually(lambda: api.get("runs?state=succeeded").json().get("items", [])[19:], seconds=120)
    eventually(lambda: stack.sql("select count(*) from run_ends") == [(0,)])
    assert len(stack.sql(RUNS, api.workspace)) == 20


def test_an_event_with_no_id_starts_nothing_when_the_broker_delivers_it_again(stack, api, broker):
    api.apply(workflow(IDLE, events=[{"type": "t"}]))

    def events(state):
        return ok(api.get("events", params={"state": state, "limit": 1000}))["items"]

    with Tripwire(stack.broker_url) as wire, stack.serve("scheduler", broker_url=wire.url):
        ack_is_lost, sent = wire.once(BASIC_ACK), 0
        while not ack_is_lost.wait(0.2):
            broker.publish_raw(f"{api.workspace}.t")
            sent += 1
            eventually(lambda sent=sent: len(events("started")) == sent)
        [repeat] = eventually(lambda: events("rejected"))
        broker.publish_raw(f"{api.workspace}.t")
        eventually(lambda: len(events("started")) == sent + 1)
    assert len(stack.sql(RUNS, api.workspace)) == sent + 1
    assert any(each["event_id"] in repeat["reason"] for each in events("started"))
    assert len(ok(api.post(f"events/{repeat['id']}/replay"))["runs"]) == 1


def test_a_fire_that_a_stop_overtakes_is_on_record(stack, api):
    time = soon(2)
    with stack.frozen("scheduler"):
        api.apply(workflow(IDLE, schedules=[{"frequency": "daily", "start": wall(time)}]))
        eventually(lambda: datetime.now(UTC) > time)
        ok(api.post("workflows/w/stop"))
    (tick,) = ticks(api)
    assert (plan_times([tick]), tick["run"]) == ([time], None)
    assert "removed or stopped" in tick["reason"]


def test_a_change_that_would_fire_a_long_outage_is_refused_until_the_workflow_stops(stack, api):
    beat = every_second()

    def flow(**keys):
        return workflow(IDLE, schedules=[beat | keys])

    with stack.frozen("scheduler"):
        api.apply(flow())
        stack.sql(A_YEAR_BEHIND, api.workspace)
        api.apply(flow(missed="skip"))  # the times stay
        changed = flow(repeat={"every": "1h"})
        said = refusal(api.put("workflows/w", json=changed), 409)
        assert 'more than 5,000 overdue fires, such as "beat" of workflow "w"' in said
        assert ticks(api) == []
        ok(api.post("workflows/w/stop"))
        api.apply(changed)
