import pytest

from tests.support.api import bash, job, ok, states, workflow
from tests.support.jobs import gate


def attempt_counts(run):
    return {each["name"]: len(each["attempts"]) for each in run["jobs"]}


def test_cancel_ends_running_queued_and_waiting_jobs(api, scratch):
    api.apply(
        workflow(
            gate("running", scratch),
            bash("queued", pool="empty"),
            bash("waiting", after=["running"], when="finished"),
        )
    )
    run = api.start()
    api.job_when(run, "running", "running")
    assert api.command(run, "cancel")["state"] in ("cancelling", "cancelled")
    run = api.finish(run)
    assert (run["state"], run["reason"]) == ("cancelled", "cancelled by admin")
    assert set(states(run).values()) == {"cancelled"}
    assert attempt_counts(run) == {"running": 1, "queued": 1, "waiting": 0}
    assert api.command(run, "cancel")["state"] == "cancelled"


def test_a_run_that_waits_its_turn_can_be_cancelled(api, scratch):
    api.apply(workflow(gate("a", scratch), max_active_runs=1))
    first, second = api.start(), api.start()
    cancelled = api.command(second, "cancel")
    assert (cancelled["state"], cancelled["started_at"]) == ("cancelled", None)
    (scratch / "open").touch()
    assert api.finish(first)["state"] == "succeeded"


def test_rerun_repeats_only_what_failed_and_erases_nothing(api, scratch):
    run = api.run_jobs(
        bash("a", "echo kept"),
        bash("b", f"cat {scratch}/input", after=["a"]),
        bash("c", 'echo "${jobs.a.output} ${jobs.b.output}"', after=["b"]),
    )
    (scratch / "input").write_text("mended")
    api.command(run, "rerun")
    again = api.finish(run)
    assert (again["state"], again["reason"], again["plan_time"]) == (
        "succeeded",
        None,
        run["plan_time"],
    )
    assert attempt_counts(again) == {"a": 1, "b": 2, "c": 1}
    assert job(again, "c")["output"] == "kept mended"
    assert "No such file" in api.logs(run, "b", attempt=1)
    assert api.logs(run, "b", stream="run") == "mended"


def test_rerun_takes_named_jobs_with_or_without_what_follows(api):
    run = api.run_jobs(bash("a"), bash("b", after=["a"]), bash("c", after=["b"]))
    expected = [
        ({"jobs": ["b"], "downstream": False}, [1, 2, 1]),
        ({"jobs": ["b"]}, [1, 3, 2]),
        ({"jobs": "all"}, [2, 4, 3]),
    ]
    for body, counts in expected:
        api.command(run, "rerun", **body)
        assert list(attempt_counts(api.finish(run)).values()) == counts


def test_rerun_takes_the_same_version_or_the_latest(api):
    api.apply(
        workflow(bash("a"), bash("b", "false", after=["a"]), bash("old"), params={"word": {}})
    )
    run = api.run(params={"word": "given"})
    mended = [bash("a"), bash("b", "echo ${word} ${more}", after=["a"]), bash("new", after=["b"])]
    api.apply(workflow(*mended, params={"word": {}, "more": "too"}))
    api.command(run, "rerun")
    assert (api.finish(run)["state"], api.read(run)["version"]) == ("failed", 1)
    api.command(run, "rerun", version="latest")
    run = api.finish(run)
    assert (run["state"], run["version"], job(run, "b")["output"]) == ("succeeded", 2, "given too")
    assert attempt_counts(run) == {"a": 1, "b": 3, "new": 1, "old": 1}


def test_commands_that_do_not_fit_are_refused_with_the_cause(api, scratch):
    api.apply(workflow(gate("a", scratch)))
    run = api.start()
    api.job_when(run, "a", "running")

    def refusal(path, **body):
        response = api.post(f"runs/{run['id']}/{path}", json=body)
        return response.status_code, response.json()["detail"]

    assert refusal("rerun", jobs="all") == (
        409,
        'job "a" has not ended; wait for it, or cancel the run',
    )
    assert refusal("rerun", jobs=["b"]) == (422, 'the run has no job "b"')
    assert refusal("jobs/b/mark", state="failed")[0] == 404
    assert refusal("jobs/a/mark", state="running")[0] == 422
    (scratch / "open").touch()
    assert api.finish(run)["state"] == "succeeded"
    assert refusal("cancel") == (409, "the run has already succeeded")
    assert refusal("rerun")[0] == 409


def test_marking_a_failure_succeeded_lets_the_run_go_on(api):
    run = api.run_jobs(bash("a", "false"), bash("b", after=["a"]))
    api.command(run, "jobs/a/mark", state="succeeded", note="loaded by hand")
    run = api.finish(run)
    assert (run["state"], attempt_counts(run)) == ("succeeded", {"a": 1, "b": 1})
    assert job(run, "a")["reason"] == "marked succeeded by admin: loaded by hand"
    assert job(run, "a")["attempts"][0]["state"] == "failed"
    assert api.command(run, "jobs/b/mark", state="failed")["state"] == "failed"


def test_marking_a_running_job_stops_it_first(api, scratch):
    api.apply(workflow(gate("stuck", scratch), bash("b", after=["stuck"])))
    run = api.start()
    api.job_when(run, "stuck", "running")
    ok(api.post(f"runs/{run['id']}/jobs/stuck/mark", json={"state": "succeeded"}))
    run = api.finish(run)
    assert states(run) == {"stuck": "succeeded", "b": "succeeded"}
    assert job(run, "stuck")["attempts"][0]["state"] == "cancelled"


def test_the_latest_version_reruns_its_own_items_in_its_own_pool(api):
    run = api.run_jobs(bash("a", "test ${item} != bda", for_each=["good", "bda"]))
    api.apply(workflow(bash("a", for_each=["good", "bad", "more"], pool="nowhere")))
    api.command(run, "rerun", version="latest")
    api.job_when(run, "a", "running")
    api.command(run, "cancel")
    api.apply(workflow(bash("a", "echo ${item}", for_each=["good", "bad", "more"])))
    api.command(run, "rerun", version="latest")
    found = job(api.finish(run), "a")
    assert (found["state"], found["output"]) == ("succeeded", [None, "bad", "more"])
    assert [attempt["item"] for attempt in found["attempts"]].count(0) == 1


@pytest.mark.parametrize(
    ("mended", "counts"),
    [
        ([bash("a"), bash("b")], {"a": 2, "b": 1}),
        ([bash("renamed"), bash("b", after=["renamed"])], {"a": 1, "renamed": 1, "b": 1}),
        ([bash("b")], {"a": 1, "b": 1}),
    ],
)
def test_the_latest_version_runs_what_a_failure_had_kept_from_running(api, mended, counts):
    run = api.run_jobs(bash("a", "false"), bash("b", after=["a"]))
    api.apply(workflow(*mended))
    api.command(run, "rerun", version="latest")
    run = api.finish(run)
    assert (run["state"], attempt_counts(run)) == ("succeeded", counts)


@pytest.mark.parametrize("mended", [[bash("a")], [bash("a"), bash("b", for_each=["true"])]])
def test_a_run_succeeds_if_the_latest_version_drops_all_that_failed(api, mended):
    run = api.run_jobs(bash("a"), bash("b", "test ${item} = true", for_each=["true", "false"]))
    api.apply(workflow(*mended))
    api.command(run, "rerun", version="latest")
    run = api.finish(run)
    assert (run["state"], run["version"]) == ("succeeded", 2)
    assert attempt_counts(run) == {"a": 1, "b": 2}
