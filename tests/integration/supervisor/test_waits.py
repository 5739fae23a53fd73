from datetime import datetime

import pytest

from tests.support.api import bash, job, ok, workflow
from tests.support.jobs import gate, lines
from tests.support.schedules import soon
from tests.support.waiting import eventually

NIGHTLY = {"frequency": "daily", "start": "2020-01-01T02:00", "expires": "2021-01-01"}


def wait(**keys):
    return {"name": "wait", "type": "wait", "pool": "empty", **keys}


def reason(api, run, text):
    return eventually(
        lambda: text in (found := job(api.read(run), "wait")["reason"] or "") and found
    )


def test_a_wait_ends_at_its_time_and_needs_no_executor(api):
    time = soon(1)
    run = api.run_jobs(wait(until=time.isoformat()))
    assert run["state"] == "succeeded"
    assert datetime.fromisoformat(run["ended_at"]) >= time


def test_a_wait_says_what_for_and_can_be_cancelled_or_time_out(api):
    api.apply(workflow(wait(until="18:00"), timezone="Asia/Tokyo"))
    run = api.start(plan_time="2100-01-04T09:00")
    assert reason(api, run, "waits") == "waits until 2100-01-04T18:00:00+09:00"
    assert api.command(run, "cancel")["state"] == "cancelled"
    (attempt,) = job(api.run_jobs(wait(until="2100-01-01T00:00", timeout=0.3)), "wait")["attempts"]
    assert attempt["failure"] == "timeout"
    assert attempt["error"] == "timed out after 300ms; waits until 2100-01-01T00:00:00+00:00"


def test_a_wait_needs_the_other_workflows_own_period_to_succeed(api, scratch):
    api.apply(
        workflow(
            bash("a", f"test ! -e {scratch}/broken"), bash("b"), name="up", schedules=[NIGHTLY]
        ),
        workflow(wait(workflow="up")),
    )
    api.run("up", plan_time="2020-05-01T02:00")
    run = api.start(plan_time="2020-05-02T06:00")
    assert "for 2020-05-02T02:00:00+00:00; it has no such run yet" in reason(api, run, "waits")
    api.run("up", plan_time="2020-05-02T02:00", only=["b"])
    (scratch / "broken").touch()
    failed = api.run("up", plan_time="2020-05-02T02:00")
    reason(api, run, f"run {failed['id']} is failed")
    (scratch / "broken").unlink()
    api.command(failed, "rerun")
    assert job(api.finish(run), "wait")["output"] == failed["id"]


def running(other, name="run", **keys):
    return {"name": name, "type": "workflow", "workflow": other, **keys}


@pytest.mark.parametrize("shape", ["items", "jobs", "nested"])
def test_a_wait_needs_every_run_that_one_parent_starts(api, scratch, shape):
    each = {"for_each": ["eu", "us"], "max_parallel": 1, "params": {"part": "${item}"}}
    parts = {
        "items": [running("up", **each)],
        "jobs": [running("up"), running("up", "us", after="run", params={"part": "us"})],
        "nested": [running("middle", **each)],
    }
    held = gate("us", scratch, f"test -e {scratch}/mended") | {"if": "#{part == 'us'}"}
    api.apply(
        workflow(bash("a"), held, name="up", params={"part": "eu"}),
        workflow(running("up", params={"part": "${part}"}), name="middle", params={"part": "eu"}),
        workflow(*parts[shape], name="parent"),
        workflow(wait(workflow="up")),
    )
    run = api.start(plan_time="2020-05-02")
    reason(api, run, "no such run yet")
    parent = api.start("parent", plan_time="2020-05-02")
    eventually(lambda: lines(scratch / "started"))
    reason(api, run, 'job "')
    (scratch / "open").touch()
    api.finish(parent)
    us = ok(api.get("runs", params={"workflow": "up"}))["items"][0]
    assert us["id"] in reason(api, run, "started, is failed")
    (scratch / "mended").touch()
    api.command(us if shape == "items" else parent, "rerun")
    assert api.finish(run)["state"] == "succeeded"


def test_a_wait_does_not_need_the_runs_that_come_after_it(api):
    api.apply(
        workflow(bash("a"), name="up"),
        workflow(wait(workflow="up"), name="reader"),
        workflow(
            running("up"),
            running("up", "never") | {"if": "false"},
            wait(workflow="up", after="run"),
            running("reader", "read", after="wait"),
            running("up", "again", after="read"),
        ),
    )
    assert api.run()["state"] == "succeeded"


def test_a_workflow_can_wait_for_its_own_last_period(api):
    api.apply(workflow(wait(workflow="w", offset="-1d"), schedules=[NIGHTLY], max_active_runs=5))
    second = api.start(plan_time="2020-01-02T02:00")
    reason(api, second, "for 2020-01-01T02:00")
    assert api.run(plan_time="2020-01-01T02:00")["state"] == "succeeded"
    assert api.finish(second)["state"] == "succeeded"


def test_a_run_gives_its_turn_to_the_earlier_one_that_it_waits_for_once_it_is_idle(api, scratch):
    side = gate("side", scratch)
    load = bash("load", f"test -e {scratch}/mended; echo load >> {scratch}/started", after="wait")
    api.apply(workflow(wait(workflow="w", offset="-1d"), load, side, schedules=[NIGHTLY]))
    (scratch / "open").touch()
    first = api.run(plan_time="2020-01-01T02:00")
    (scratch / "open").unlink()
    second = api.start(plan_time="2020-01-02T02:00")
    third = api.start(plan_time="2020-01-03T02:00")
    api.job_when(second, "side", "running")
    reason(api, second, "is failed")
    (scratch / "mended").touch()
    assert api.command(first, "rerun")["state"] == "waiting"
    assert api.read(first, wait=1.2)["state"] == "waiting"
    (scratch / "open").touch()
    assert {api.finish(run)["state"] for run in (first, second, third)} == {"succeeded"}
    assert lines(scratch / "started")[:4] == ["side", "side", "load", "load"]


def test_the_turn_also_goes_to_a_run_before_the_awaited_one(stack, api, scratch):
    load = bash("load", f"test -e {scratch}/mended", after="wait")
    api.apply(workflow(wait(workflow="w", offset="-1d"), load, schedules=[NIGHTLY]))
    first = api.run(plan_time="2020-01-01T02:00")
    third = api.start(plan_time="2020-01-03T02:00")
    api.command(third, "cancel")
    api.finish(third)
    api.command(third, "rerun")
    reason(api, third, "no such run yet")
    # As if that rerun had been at work for an hour, which is no idle time.
    earlier = "started_at = now() - '1h'::interval, reopened_at = now() - '1h'::interval"
    stack.sql(f"update runs set {earlier} where id::text = %s", third["id"])
    (scratch / "mended").touch()
    api.command(first, "rerun")
    assert api.finish(first)["state"] == "succeeded"
    api.start(plan_time="2020-01-02T02:00")
    third = api.finish(third)
    assert third["state"] == "succeeded" and third["idle_seconds"] < 600 < third["took_seconds"]


def test_the_turn_also_passes_through_the_wait_of_another_workflow(api):
    api.apply(
        workflow(wait(workflow="other"), schedules=[NIGHTLY]),
        workflow(wait(workflow="w", offset="-1d"), name="other", schedules=[NIGHTLY]),
    )
    api.run("other", plan_time="2020-01-01T02:00")
    runs = [api.start(name, plan_time="2020-01-02T02:00") for name in ("w", "other")]
    reason(api, runs[0], "waits")
    runs.append(api.start(plan_time="2020-01-01T02:00"))
    assert {api.finish(run)["state"] for run in runs} == {"succeeded"}


def test_a_period_before_the_other_workflow_began_is_not_taken_as_done(api):
    api.apply(workflow(bash("a"), name="up", schedules=[NIGHTLY]), workflow(wait(workflow="up")))
    run = api.run(plan_time="2019-06-01T06:00")
    assert run["state"] == "failed"
    assert '"up" has no plan time up to 2019-06-01T06:00' in job(run, "wait")["reason"]
    api.apply(workflow(wait(workflow="w", offset="-1d"), name="up", schedules=[NIGHTLY]))
    assert api.run(plan_time="2019-06-01T06:00")["state"] == "succeeded"


def test_a_change_far_below_that_nests_workflows_too_deep_is_refused(api):
    def level(number):
        return workflow(running(f"w{number + 1}"), name=f"w{number}")

    api.apply(*map(level, range(20)), workflow(bash("a"), name="w20"))
    api.apply(workflow(bash("a"), name="w21"))
    refused = api.put("workflows/w20", json=level(20))
    assert refused.status_code == 422
    assert "more than 20 deep: w0 → w1" in refused.text


def test_a_wait_for_one_job_goes_on_while_the_rest_of_that_run_does(api, scratch):
    jobs = bash("a", f"test -e {scratch}/mended"), gate("b", scratch, "false") | {"after": "a"}
    api.apply(
        workflow(*jobs, name="up", schedules=[NIGHTLY]), workflow(wait(workflow="up", job="a"))
    )
    run = api.start(plan_time="2020-05-02T06:00")
    up = api.run("up", plan_time="2020-05-02T02:00")
    reason(api, run, "in which that job is failed")
    (scratch / "mended").touch()
    api.command(up, "rerun")
    assert job(api.finish(run), "wait")["output"] == up["id"]
    assert api.read(up)["state"] == "running"
    (scratch / "open").touch()
    assert api.finish(up)["state"] == "failed"
    assert api.run(plan_time="2020-05-02T06:00")["state"] == "succeeded"
    renamed = api.try_apply(workflow(bash("c"), name="up", schedules=[NIGHTLY]))
    assert 'waits for the job "a", which' in renamed.json()["errors"][0]["message"]


def test_a_wait_on_a_workflow_that_has_never_run_by_hand_takes_its_next_run(api):
    api.apply(workflow(bash("a"), name="up"), workflow(wait(workflow="up")))
    run = api.start(plan_time="2020-05-02")
    api.run("up", plan_time="2020-05-03")  # another period's
    reason(api, run, "its next run will count")
    up = api.run("up")
    assert job(api.finish(run), "wait")["output"] == up["id"]
    api.apply(workflow(wait(workflow="w", offset="-1d"), name="w"))
    assert api.run(plan_time="2019-01-01")["state"] == "succeeded"


def test_a_wait_on_a_workflow_with_upstream_needs_the_run_for_its_inputs_period(api):
    done = wait(until="2000-01-01T00:00")
    api.apply(
        workflow(done, name="source", schedules=[NIGHTLY]),
        workflow(done, name="up", upstream={"workflows": ["source"]}),
        workflow(wait(workflow="up")),
    )
    api.run("up", plan_time="2020-05-01T02:00")
    run = api.start(plan_time="2020-05-02T06:00")
    assert "for 2020-05-02T02:00" in reason(api, run, "which its `upstream` is to start")
    api.run("source", plan_time="2020-05-02T02:00")
    assert api.read({"id": job(api.finish(run), "wait")["output"]})["cause"] == "upstream"
