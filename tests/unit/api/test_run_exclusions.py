"""Which of many chosen runs are left out."""

from datetime import UTC, datetime, timedelta, timezone
from uuid import UUID

import pytest

from headrace.runs.states import State
from headrace_api.bulk.run_exclusions import Candidate, left_out_of_cancel, left_out_of_rerun
from headrace_api.runs.filters import Period
from headrace_cli.commands.runs import other_plan_time


def run(number, state="failed", **facts):
    facts = {"workflow": "w", "plan_time": datetime(2027, 1, number, tzinfo=UTC), **facts}
    return Candidate(id=UUID(int=number), state=State(state), **facts)


def rerun(*chosen, parents=None, every_job=False):
    left_out = left_out_of_rerun(chosen, parents or {}, every_job=every_job)
    return {run.int: reason for run, reason in left_out.items()}


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"state": "running"}, "has not ended"),
        ({"state": "succeeded"}, "has succeeded"),
        ({"is_commanded": True}, "waits for a supervisor"),
        ({"cause": "start"}, "continuous"),
        ({"is_trial": True}, "only tried"),
        ({"is_deleted": True}, "deleted"),
        ({"other_state": State.SUCCEEDED}, "succeeded since"),
        ({"other_state": State.WAITING}, "under way"),
    ],
)
def test_a_rerun_leaves_out_what_should_not_run_again(facts, reason):
    left_out = rerun(run(1, **facts), run(2), run(3, "cancelled"))
    assert list(left_out) == [1]
    assert reason in left_out[1]


def test_a_run_that_succeeded_is_rerun_only_with_every_job():
    assert rerun(run(1, "succeeded"), every_job=True) == {}


def test_the_same_work_is_rerun_once_but_other_input_and_events_are_other_work():
    day = {"plan_time": datetime(2027, 1, 1, tzinfo=UTC)}
    events = (run(number, cause="event", **day) for number in (4, 5))
    assert list(rerun(run(1), run(2, **day), run(3, input='{"a":1}', **day), *events)) == [1]


def test_a_run_goes_with_any_chosen_run_above_it():
    parents = {UUID(int=3): UUID(int=2), UUID(int=2): UUID(int=1)}
    assert list(rerun(run(1), run(3), parents=parents)) == [3]
    assert rerun(run(3), parents=parents) == {}
    assert rerun(run(1, is_trial=True), run(3), parents=parents)[3].endswith("is left out")
    running = [run(1, "running"), run(3, "running"), run(4, "running", cause="start"), run(5)]
    assert sorted(each.int for each in left_out_of_cancel(running, parents)) == [3, 4, 5]


def test_a_list_shows_a_plan_time_that_is_not_when_the_run_was_made():
    made = {"created_at": "2027-01-04T10:00:01Z", "backfill": None, "timezone": "Europe/Berlin"}
    times = ("2027-01-04T10:00:00Z", "2027-01-01T23:30:00Z")
    shown = [other_plan_time(made | {"plan_time": time}) for time in times]
    assert shown == ["", "2027-01-02T00:30:00+01:00"]


def test_a_period_takes_durations_dates_and_times():
    day = Period(since="2027-01-04", until="2027-01-04")
    assert (day.since, day.until) == tuple(datetime(2027, 1, d, tzinfo=UTC) for d in (4, 5))
    berlin = datetime(2027, 1, 4, 2, 30, tzinfo=timezone(timedelta(hours=1)))
    assert Period(until="2027-01-04T02:30+01:00").until == berlin
    before = datetime.now(UTC)
    assert before <= Period(since="1h30m").since + timedelta(minutes=90) <= datetime.now(UTC)


@pytest.mark.parametrize("text", ["", "6", "-6h", "1w", "yesterday", "0001-01-01", "9" * 30 + "d"])
def test_a_time_that_could_mean_anything_is_refused(text):
    with pytest.raises(ValueError, match=r"write a duration|the year"):
        Period(since=text)
