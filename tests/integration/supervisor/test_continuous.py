from tests.support.api import bash, job, ok, workflow
from tests.support.jobs import lines
from tests.support.waiting import eventually


def continuous(*jobs, **keys):
    return workflow(*jobs, mode="continuous", **keys)


def runs(api):
    return ok(api.get("runs"))["items"][::-1]


def test_it_runs_from_start_to_stop_and_restart_moves_it_on(api, scratch):
    def version(word):
        return continuous(
            bash("a", f"echo {word}-${{n}} >> {scratch}/started; sleep 600", timeout=20),
            params={"n": {}},
        )

    api.apply(version("old"))
    assert (ok(api.get("workflows/w"))["started"], api.post("workflows/w/runs").status_code) == (
        False,
        422,
    )
    for body in ({"params": {"n": 1}}, {}):
        assert ok(api.post("workflows/w/start", json=body))["started"] is True
    eventually(lambda: lines(scratch / "started"))
    api.apply(version("new"))
    assert ok(api.post("workflows/w/restart"))["started"] is True
    eventually(lambda: lines(scratch / "started") == ["old-1", "new-1"])
    assert ok(api.post("workflows/w/stop"))["started"] is False
    old, new = (api.finish(run) for run in runs(api))
    assert (old["state"], new["state"], new["version"]) == ("cancelled", "cancelled", 2)
    assert old["ended_at"] <= new["started_at"]


def test_it_is_restarted_however_it_ends(api):
    api.apply(continuous(bash("a", "true")))
    ok(api.post("workflows/w/start"))
    assert (
        "it ended, though it is continuous" in api.job_when(runs(api)[0], "a", "retrying")["reason"]
    )
    ok(api.delete("workflows/w"))
    assert api.finish(runs(api)[0])["state"] == "cancelled"


def test_a_retry_of_its_own_bounds_the_restarts(api):
    api.apply(continuous(bash("a", "false", retry={"max": 2})))
    ok(api.post("workflows/w/start"))
    run = api.finish(runs(api)[0])
    assert (run["state"], len(job(run, "a")["attempts"])) == ("failed", 3)
    assert ok(api.get("workflows/w"))["started"] is False


def test_its_timeout_bounds_only_the_wait_for_it_to_start(api):
    once = {"retry": {"max": 0}, "timeout": 2}
    api.apply(
        continuous(bash("a", "sleep 3; exit 7", **once)),
        continuous(bash("a", pool="empty", **once), name="stuck"),
    )
    for name in ("w", "stuck"):
        ok(api.post(f"workflows/{name}/start"))
    assert [job(api.finish(run), "a")["attempts"][0]["failure"] for run in runs(api)] == [
        "error",
        "timeout",
    ]
