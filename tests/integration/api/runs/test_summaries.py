"""What lists say of a run: why it only waits, and how long it took."""

import pytest

from tests.support.api import bash, job, ok, workflow
from tests.support.jobs import gate
from tests.support.waiting import eventually


def test_a_running_run_with_no_job_at_work_says_what_it_waits_for(api, scratch):
    stuck = bash("a", pool="nobody")
    cases = {
        "stuck": [stuck, bash("b", after=["a"])],
        "items": [stuck | {"for_each": [1, 2]}],
        "retries": [bash("a", "false", retry={"max": 1, "interval": "1h"})],
        "waits": [{"name": "a", "type": "wait", "file": "rates.csv"}],
        "asks": [{"name": "a", "type": "approval"}],
        "works": [stuck, gate("b", scratch)],
    }
    api.apply(*(workflow(*jobs, name=name) for name, jobs in cases.items()))
    runs = {name: api.start(name) for name in cases}
    api.job_when(runs["works"], "b", "running")
    retry = api.job_when(runs["retries"], "a", "retrying")["reason"]
    eventually(lambda: "rates.csv" in (job(api.read(runs["waits"]), "a")["reason"] or ""))
    asked = eventually(
        lambda: "approv" in (r := job(api.read(runs["asks"]), "a")["reason"] or "") and r
    )
    for listed in (ok(api.get("runs"))["items"], ok(api.get("overview"))["running"]):
        assert {run["workflow"]: run["reason"] for run in listed} == {
            "stuck": 'job "a": no executor for bash in pool nobody',
            "items": 'job "a", item 0: no executor for bash in pool nobody',
            "retries": f'job "a": {retry}',
            "waits": 'job "a": waits for the file "rates.csv" to be uploaded',
            "asks": f'job "a": {asked}',
            "works": None,
        }
    for run in runs.values():
        api.command(run, "cancel")


def test_the_nights_that_a_run_lay_failed_are_no_part_of_what_it_took(stack, api):
    run = api.run_jobs(bash("a", "false"))
    assert run["idle_seconds"] == 0
    for _ in range(2):
        earlier = ", ".join(f"{c} = {c} - interval '9h'" for c in ("started_at", "ended_at"))
        stack.sql(f"update runs set {earlier} where id = %s", run["id"])
        api.command(run, "rerun")
        api.finish(run)
    api.command(run, "jobs/a/mark", state="succeeded")
    [listed] = ok(api.get("runs"))["items"]
    assert listed["idle_seconds"] == pytest.approx(18 * 3600, abs=600)
    assert 0 < listed["took_seconds"] < 600
