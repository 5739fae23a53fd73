from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from tests.support.api import bash, job, ok, workflow
from tests.support.jobs import gate, lines, most_at_once
from tests.support.schedules import plan_times, wall
from tests.support.waiting import eventually

DAILY = {"frequency": "daily", "start": "2020-01-01T02:30", "expires": "2021-01-01"}
WEEK = {"from": "2020-03-26T02:30", "to": "2020-04-01T02:30"}


def daily(*jobs, **keys):
    return workflow(*jobs, timezone="Europe/Berlin", schedules=[DAILY], **keys)


def backfill(api, **body):
    return ok(api.post("workflows/w/backfills", json=WEEK | body))


def ended(api, started):
    path = f"backfills/{started['id']}"
    return eventually(
        lambda: (found := ok(api.get(path)))["state"] not in ("running", "cancelling") and found
    )


def runs_of(api, started):
    return ok(api.get("runs", params={"backfill": started["id"]}))["items"][::-1]


def test_a_dry_run_lists_the_plan_times_with_both_bounds(api):
    api.apply(daily(bash("a")))
    times = backfill(api, dry_run=True)["plan_times"]
    assert (len(times), times[0], times[3]) == (
        7,
        "2020-03-26T02:30:00+01:00",
        "2020-03-29T03:30:00+02:00",
    )
    assert ok(api.get("runs"))["items"] == ok(api.get("backfills"))["items"] == []


def test_existing_says_which_periods_run_again(api):
    api.apply(daily(bash("a", "echo ${day}; [ ${day} != 28 ]"), params={"day": "$[dd]"}))
    started = backfill(api)
    assert ended(api, started)["counts"] == {"succeeded": 6, "failed": 1}
    runs = runs_of(api, started)
    assert [job(api.read(run), "a")["output"] for run in runs[:2]] == ["26", "27"]
    assert most_at_once(runs) == 1
    totals = [
        backfill(api, existing=each, dry_run=True)["total"] for each in ("skip", "failed", "all")
    ]
    assert totals == [0, 1, 7]
    wider = {"to": "2020-04-03T02:30", "dry_run": True}
    never_ran, failed = (backfill(api, existing=each, **wider) for each in ("skip", "failed"))
    assert [time[5:10] for time in never_ran["plan_times"]] == ["04-02", "04-03"]
    assert [time[5:10] for time in failed["plan_times"]] == ["03-28"]


def test_a_backfill_keeps_to_its_own_limit_and_to_one_that_the_workflow_states(api, scratch):
    for stated, expected in [({}, 3), ({"max_active_runs": 2}, 2), ({"max_active_runs": 5}, 3)]:
        api.apply(daily(gate("a", scratch), **stated))
        started = backfill(api, max_active_runs=3, existing="all")
        eventually(lambda: len(lines(scratch / "started")) >= expected)  # noqa: B023
        (scratch / "open").touch()
        assert ended(api, started)["state"] == "succeeded"
        assert most_at_once(runs_of(api, started)) == expected
        for name in ("open", "started"):
            (scratch / name).unlink()


def test_other_waiting_runs_go_first(api, scratch):
    api.apply(daily(gate("a", scratch)))
    started = backfill(api)
    eventually(lambda: lines(scratch / "started"))
    urgent = api.start()
    (scratch / "open").touch()
    ended(api, started)
    first, second, *_ = runs_of(api, started)
    assert first["ended_at"] <= api.read(urgent)["started_at"] <= second["started_at"]


def test_a_cancelled_backfill_can_be_taken_up_again(api, scratch):
    api.apply(daily(gate("a", scratch)))
    started = backfill(api, to="2020-12-31T23:00")
    eventually(lambda: lines(scratch / "started"))
    ok(api.post(f"backfills/{started['id']}/cancel"))
    assert (ended(api, started)["state"], ended(api, started)["counts"]) == (
        "cancelled",
        {"cancelled": 281},
    )
    assert lines(scratch / "started") == ["a"]
    assert backfill(api, dry_run=True)["total"] == 6


def test_backfills_that_overlap_share_out_the_plan_times(api):
    api.apply(daily(bash("a", pool="empty")))
    ranges = [{"to": f"2020-04-0{day}T02:30"} for day in range(1, 5)]
    with ThreadPoolExecutor() as pool:
        started = list(pool.map(lambda body: backfill(api, **body), ranges))
    times = plan_times(run for each in started for run in runs_of(api, each))
    assert len(times) == len(set(times)) == 10


def test_a_backfill_leaves_out_the_future_and_says_where_that_begins(api):
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=36)
    api.apply(workflow(bash("a"), schedules=[{"frequency": "daily", "start": wall(start)}]))
    days = [start + timedelta(days=n) for n in range(4)]
    started = backfill(api, to="2900-01-01T00:00")
    assert plan_times(runs_of(api, started)) == days[:2]
    assert datetime.fromisoformat(started["future_from"]) == days[2]
    assert days[1] < datetime.fromisoformat(started["to"]) < days[2]
    ahead = backfill(api, **{"from": wall(days[3]), "to": wall(days[3])})
    assert (ahead["total"], datetime.fromisoformat(ahead["future_from"])) == (0, days[3])
    assert backfill(api, to=wall(days[2] - timedelta(hours=1)), dry_run=True)["future_from"] is None


def test_a_backfill_that_makes_no_sense_is_refused(api):
    every_minute = DAILY | {"repeat": {"every": "1m"}}
    cases = [
        (workflow(bash("a")), {}, "no schedule"),
        (daily(bash("a")), {"to": "2020-01-01T00:00"}, "is after"),
        (
            workflow(bash("a"), schedules=[every_minute]),
            {"to": "2020-12-01T00:00"},
            "at most 20,000",
        ),
    ]
    for definition, body, cause in cases:
        api.apply(definition)
        response = api.post("workflows/w/backfills", json=WEEK | body)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True)
