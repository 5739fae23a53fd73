"""In which zone are a run's dates?"""

from tests.support.api import bash, job, ok, workflow
from tests.support.schedules import ticks, why
from tests.support.waiting import eventually

YESTERDAY = {"yesterday": "$[dd-1]"}
BERLIN = {"name": "berlin", "cron": "30 0 * * *", "timezone": "Europe/Berlin"}
PAST = {"start": "2020-01-01T00:00", "expires": "2020-12-31"}
NIGHT = "2020-01-28T23:30:00Z"  # 00:30 on the 29th in Berlin
SAYS = bash("a", "echo ${yesterday}")


def backfilled(api, **range_):
    started = ok(api.post("workflows/w/backfills", json=range_))
    runs = ok(api.get("runs", params={"backfill": started["id"]}))["items"][::-1]
    return [api.finish(run) for run in runs]


def test_a_schedules_zone_is_that_of_its_runs_dates_however_they_start(stack, api):
    until = {"name": "until", "type": "wait", "until": "00:45"}
    child = {"name": "child", "type": "workflow", "workflow": "child"}
    main = workflow(SAYS, until, child, params=YESTERDAY, schedules=[BERLIN | PAST])
    api.apply(main, workflow(SAYS, name="child", params=YESTERDAY))
    [coming] = ok(api.post("preview", json={"workflow": "w", "from": NIGHT, "count": 1}))["items"]
    assert (coming["params"], coming["timezone"]) == ({"yesterday": "28"}, "Europe/Berlin")
    [run] = backfilled(api, **{"from": "2020-01-29T00:00", "to": "2020-01-29T01:00"})
    by_hand = api.run(plan_time="2020-01-29T00:30")
    inner = api.read({"id": job(run, "child")["output"]})
    for each in (run, by_hand, inner):
        assert (each["plan_time"], each["timezone"]) == (NIGHT, "Europe/Berlin")
        assert job(each, "a")["output"] == "28"
    assert job(run, "until")["output"] == "2020-01-29T00:45:00+01:00"
    assert ok(api.get("workflows/w"))["run_timezone"] == "Europe/Berlin"
    assert ok(api.get("backfills"))["items"][0]["timezone"] == "Europe/Berlin"

    # As a release stored it that pinned no zone, and gave it the workspace's.
    stack.sql(
        "update runs set pins = (pins::jsonb - 'timezone')::json where id = %s", by_hand["id"]
    )
    assert {each["timezone"] for each in ok(api.get("runs"))["items"]} == {"Europe/Berlin", "UTC"}
    api.apply(main | {"schedules": [BERLIN | PAST | {"timezone": "Asia/Tokyo"}]})
    for each, version, zone, day in (
        (by_hand, "same", "UTC", "27"),
        (by_hand, "latest", "UTC", "27"),
        (run, "latest", "Europe/Berlin", "28"),
    ):
        api.command(each, "rerun", jobs=["a"], version=version)
        again = api.finish(each)
        assert (again["timezone"], job(again, "a")["output"]) == (zone, day)


def test_schedules_in_different_zones_each_give_their_own_unless_the_workflow_states_one(api):
    york = {"name": "york", "cron": "30 23 * * *", "timezone": "America/New_York"}
    both = workflow(SAYS, params=YESTERDAY, schedules=[BERLIN | PAST, york | PAST])
    hours = {"from": NIGHT, "to": "2020-01-29T05:00Z", "existing": "all"}
    api.apply(both)
    assert [(run["timezone"], run["params"]["yesterday"]) for run in backfilled(api, **hours)] == [
        ("Europe/Berlin", "28"),
        ("America/New_York", "27"),
    ]
    assert api.run()["timezone"] == api.run(plan_time="2020-01-28T23:31")["timezone"] == "UTC"
    for same in ("2020-01-29T00:30+01:00", "2020-01-28T23:30"):
        by_hand = api.run(plan_time=same)
        assert (by_hand["plan_time"], job(by_hand, "a")["output"]) == (NIGHT, "28")
    assert f"{by_hand['id']}, for 2020-01-29T00:30:00+01:00," in why(api)
    api.apply(both | {"timezone": "Asia/Tokyo"})
    assert {run["timezone"] for run in backfilled(api, **hours)} == {"Asia/Tokyo"}


def test_a_fire_has_its_schedules_zone(api):
    every = {"frequency": "daily", "start": "2020-01-01T00:00", "repeat": {"every": "1s"}}
    tokyo = every | {"timezone": "Asia/Tokyo"}
    api.apply(
        workflow(bash("a", "echo #{Job.getPlanTime('XXX')}"), schedules=[tokyo, BERLIN | PAST])
    )
    tick, *_ = eventually(lambda: ticks(api))
    ok(api.post("workflows/w/stop", json={}))
    assert tick["timezone"] == "Asia/Tokyo"
    assert job(api.finish({"id": tick["run"]}), "a")["output"] == "+09:00"
