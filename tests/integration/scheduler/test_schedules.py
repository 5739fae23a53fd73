import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.api import bash, job, ok, workflow
from tests.support.jobs import gate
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
from tests.support.waiting import eventually

CASES = json.loads((Path(__file__).parents[2] / "cases/schedules.json").read_text())
NIGHTLY = {"name": "nightly", "frequency": "daily", "start": "2100-01-04T02:30"}


def test_every_worked_case_previews_as_expected(api):
    for case in CASES:
        if calendar := case.get("calendar"):
            api.apply({"kind": "Calendar", "name": case["schedule"]["calendar"], **calendar})
        definition = workflow(bash("a"), timezone=case["timezone"], schedules=[case["schedule"]])
        body = {"workflow": definition, "from": case["from"], "count": case["count"]}
        items = ok(api.post("preview", json=body))["items"]
        assert [each["plan_time"].replace("Z", "+00:00") for each in items] == case["expect"], case[
            "name"
        ]


def test_each_schedule_fires_once_with_its_plan_time(api):
    first, second = soon(2), soon(3)
    schedules = [
        {"name": f"at-{n}", "frequency": "once", "start": wall(time)}
        for n, time in enumerate((first, second))
    ]
    api.apply(workflow(bash("a", "echo #{Job.getPlanTime('HH:mm:ss')}"), schedules=schedules))
    fired = eventually(lambda: len(found := ticks(api)) == 2 and found)
    runs = [api.finish({"id": tick["run"]}) for tick in fired]
    assert plan_times(runs) == plan_times(fired) == [first, second]
    assert [(run["cause"], run["trigger"]) for run in runs] == [
        ("schedule", "at-0"),
        ("schedule", "at-1"),
    ]
    assert job(runs[0], "a")["output"] == f"{first:%H:%M:%S}"
    assert datetime.fromisoformat(runs[0]["created_at"]) >= first
    shown = ok(api.get("workflows/w"))
    assert (shown["next_run_at"], shown["last_run_at"]) == (None, runs[1]["created_at"])


def test_schedules_that_name_the_same_moment_make_one_run_and_raise_no_alert(api):
    start = wall(soon(2))
    api.apply(
        {"kind": "Notifier", "name": "pager", "url": f"{api.url}/nowhere"},
        workflow(
            bash("a"),
            schedules=[{"name": n, "frequency": n, "start": start} for n in ("daily", "monthly")],
            alerts=[{"when": "missed", "notify": "pager"}],
        ),
    )
    fired = eventually(lambda: len(found := ticks(api)) == 2 and found)
    (run,) = ok(api.get("runs"))["items"]
    taken = f'schedule "{run["trigger"]}" already has run {run["id"]} for this plan time'
    assert {(tick["run"], tick["reason"]) for tick in fired} == {(run["id"], None), (None, taken)}
    assert ok(api.get("alerts"))["items"] == []


def test_schedules_with_different_calendars_each_make_their_run(api):
    daily = {"frequency": "daily", "start": wall(soon(2))}
    every_day = {"kind": "Calendar", "weekdays": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]}
    api.apply(
        *(every_day | {"name": name} for name in ("de", "us")),
        workflow(bash("a"), schedules=[daily | {"name": n, "calendar": n} for n in ("de", "us")]),
    )
    eventually(lambda: len(ticks(api)) == 2)
    assert all(tick["run"] for tick in ticks(api))


def test_a_schedule_whose_run_the_database_refuses_stops_no_other(stack, api):
    once = {"name": "once", "frequency": "once", "start": wall(soon(2))}
    stack.sql("alter table runs add constraint refusing check (workflow <> 'refused') not valid")
    try:
        api.apply(*(workflow(bash("a"), name=n, schedules=[once]) for n in ("refused", "w")))
        assert eventually(lambda: ticks(api))[0]["run"]
        assert "cannot be followed" in why(api, "refused")
    finally:
        stack.sql("alter table runs drop constraint refusing")


def test_the_next_run_follows_the_workspaces_zone_and_the_calendar(api):
    def next_run():
        return ok(api.get("workflows/w"))["next_run_at"]

    calendar = {"kind": "Calendar", "name": "work"}
    api.apply(calendar, workflow(bash("a"), schedules=[NIGHTLY | {"calendar": "work"}]))
    assert next_run() == "2100-01-04T02:30:00Z"
    assert "02:30" in ok(api.get("workflows"))["items"][0]["schedules_in_words"]["nightly"]
    api.apply({"kind": "Workspace", "timezone": "Asia/Tokyo"})
    assert next_run() == "2100-01-03T17:30:00Z"
    api.apply(calendar | {"holidays": ["2100-01-04"]})
    assert next_run() == "2100-01-04T17:30:00Z"
    assert api.delete("calendars/work").status_code == 409


def test_a_holiday_is_on_record_and_makes_no_run(api):
    time = soon(2)
    schedule = {"frequency": "daily", "start": wall(time), "calendar": "work"}
    api.apply(
        {"kind": "Calendar", "name": "work", "holidays": [f"{time:%Y-%m-%d}"]},
        workflow(bash("a"), schedules=[schedule]),
    )
    (tick,) = eventually(lambda: ticks(api))
    assert (tick["run"], ok(api.get("runs"))["items"]) == (None, [])
    assert tick["reason"] in why(api, at=wall(time))


def test_starting_a_stopped_workflow_never_catches_up(api):
    definition = workflow(bash("a"), schedules=[every_second()])
    api.apply(definition)
    eventually(lambda: ticks(api))
    stopped = ok(api.post("workflows/w/stop", json={"author": "ann", "note": "bad data"}))
    before, idle = ticks(api), soon(1)
    assert (stopped["started"], stopped["next_run_at"]) == (False, None)
    api.apply(definition | {"description": "still stopped"})
    eventually(lambda: datetime.now(UTC) > idle + timedelta(seconds=1))
    assert "by admin (ann): bad data" in why(api)
    assert ok(api.post("workflows/w/start"))["started"] is True
    after = eventually(lambda: ticks(api)[len(before) :])
    ok(api.post("workflows/w/stop"))
    assert plan_times(after)[0] > idle
    assert why(api, at=wall(idle)).startswith("It was stopped at")


def test_applying_a_workflow_again_neither_loses_nor_doubles_a_fire(api):
    definition, version = workflow(bash("a"), schedules=[every_second()]), 0
    api.apply(definition)
    while len(ticks(api)) < 4:
        api.apply(definition | {"description": str(version := version + 1)})
    ok(api.post("workflows/w/stop"))
    assert is_unbroken(plan_times(ticks(api)))
    assert len(ok(api.get("runs"))["items"]) == len(made_runs(api))


def test_fires_wait_behind_a_slow_run_and_all_are_on_record(api, scratch):
    api.apply(workflow(gate("a", scratch), schedules=[every_second()]))
    eventually(lambda: len(ticks(api)) >= 4)
    ok(api.post("workflows/w/stop"))
    fired = made_runs(api)
    assert [tick["run_state"] for tick in fired] == ["running"] + ["waiting"] * (len(fired) - 1)
    assert f"max_active_runs is 1, and run {fired[0]['run']} is active" in why(api)
    (scratch / "open").touch()
    assert {api.finish({"id": tick["run"]})["state"] for tick in fired} == {"succeeded"}


@pytest.mark.parametrize(
    "schedule",
    [
        {"frequency": "monthly", "start": "2027-01-01T00:00", "days": [32]},
        {"frequency": "daily", "start": "2027-01-02T00:00", "expires": "2027-01-01T00:00"},
        {"frequency": "cron", "cron": "0 0 30 2 *"},
        {"frequency": "daily", "start": "2027-01-01T00:00", "calendar": "none"},
    ],
)
def test_a_bad_schedule_is_refused(api, schedule):
    assert api.try_apply(workflow(bash("a"), schedules=[schedule])).status_code == 422
    assert ok(api.get("workflows"))["items"] == []


def test_a_schedule_that_goes_bad_stops_no_other(stack, api):
    time = soon(2)
    once = {"name": "once", "frequency": "once", "start": wall(time)}
    api.apply(
        workflow(bash("a"), name="torn", schedules=[once]),
        workflow(
            bash("a"),
            name="unrenderable",
            schedules=[once],
            params={"n": f"#{{1 / (DateUtil.getYear(Job.planTime) - {time.year})}}"},
        ),
        workflow(bash("a"), schedules=[once]),
    )
    stack.sql(
        """update schedules s set name = 'lost' from definitions d, workspaces w
        where d.id = s.definition_id and w.id = d.workspace_id
        and w.name = %s and d.name = 'torn'""",
        api.workspace,
    )
    assert eventually(lambda: ticks(api))[0]["run"]
    assert 'its run could not be made: parameter "n"' in why(api, "unrenderable")
    assert "cannot be followed" in why(api, "torn")


def test_why_tells_what_a_workflow_waits_for(api):
    api.apply(workflow(bash("a", pool="empty")))
    assert "runs only when asked" in why(api)
    api.job_when(api.start(), "a", "queued")
    assert 'Job "a" is queued: no executor for bash in pool empty' in why(api)
    api.apply(workflow(bash("a"), name="n", timezone="Europe/Berlin", schedules=[NIGHTLY]))
    assert "fires next at 2100-01-04T02:30:00+01:00" in why(api, "n")
    assert "is still to fire" in why(api, "n", at="2100-01-05T02:30")
    assert "Nothing was due" in why(api, "n", at="2100-01-05T03:00")
