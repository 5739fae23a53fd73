"""The reads that show much at once: the overview, the grid, a run's changes and parts of logs."""

from tests.support.api import bash, job, ok, states, workflow
from tests.support.waiting import eventually

NIGHTLY = {"name": "nightly", "frequency": "daily", "start": "2099-01-01T02:30"}
FLAKY = workflow(bash("a"), bash("b", "exit ${code}", after=["a"]), params={"code": "0"})


def until(file):
    return f"while [ ! -e {file} ]; do sleep 0.05; done"


def test_the_overview_has_what_fails_is_late_runs_waits_and_comes(api):
    stuck = bash("a", pool="nobody")
    api.apply(
        FLAKY,
        FLAKY | {"name": "mended", "schedules": [NIGHTLY]},
        workflow(stuck, name="slow", late_after="1s", max_active_runs=1),
    )
    failed = api.run(params={"code": "1"})
    api.run(only=["a"])  # which mends nothing
    api.run("mended", params={"code": "1"})
    api.run("mended")
    running, waiting = api.start("slow"), api.start("slow")
    seen = eventually(lambda: (o := ok(api.get("overview")))["totals"]["late"] == 2 and o)
    assert seen["totals"] == {
        "stale": 0,
        "workflows": 3,
        "failing": 1,
        "late": 2,
        "running": 1,
        "waiting": 1,
        "succeeded": 2,
        "failed": 2,
    }
    lists = {"failing": [failed], "late": [running, waiting]}
    for name, runs in (lists | {"running": [running], "waiting": [waiting]}).items():
        assert [run["id"] for run in seen[name]] == [run["id"] for run in runs]
    assert "max_active_runs is 1" in seen["waiting"][0]["reason"]
    assert [(each["workflow"], each["at"][:16]) for each in seen["coming"]] == [
        ("mended", NIGHTLY["start"])
    ]
    for run in (waiting, running):
        api.command(run, "cancel")
    ok(api.delete("workflows/w"))
    assert ok(api.get("overview"))["failing"] == []


def test_workflows_are_listed_with_their_recent_runs_and_found_by_tag(api):
    api.apply(
        FLAKY | {"tags": ["sales", "eu"], "events": [{"type": "landed"}]},
        workflow(bash("a"), name="idle", tags=["sales"]),
        workflow(bash("a"), name="gone", tags=["old"]),
    )
    ok(api.delete("workflows/gone"))
    api.run()
    api.run(params={"code": "1"})
    first = ok(api.get("overview/workflows", params={"limit": 1}))
    assert [(each["name"], each["recent_runs"]) for each in first["items"]] == [("idle", [])]
    for query in ({"cursor": first["next"]}, {"tag": "eu"}):
        [found] = ok(api.get("overview/workflows", params=query))["items"]
        assert [run["state"] for run in found["recent_runs"]] == ["failed", "succeeded"]
        assert found["event_types"] == ["landed"]
    assert ok(api.get("overview/tags"))["items"] == [
        {"name": "eu", "workflows": 1},
        {"name": "sales", "workflows": 2},
    ]


def test_the_grid_has_each_job_of_each_run_whatever_its_version(api, scratch):
    api.apply(FLAKY)
    old = api.run(params={"code": "1"})
    api.apply(workflow(bash("new", until(scratch / "go")), bash("a", after=["new"])))
    new = api.start()
    api.job_when(new, "new", "running")
    grid = ok(api.get("workflows/w/grid"))
    assert [run["id"] for run in grid["runs"]] == [new["id"], old["id"]]
    assert [(row["job"], row["states"]) for row in grid["jobs"]] == [
        ("new", ["running", None]),
        ("a", [None, "succeeded"]),
        ("b", [None, "failed"]),
    ]
    assert grid["jobs"][0]["seconds"] == [None, None]
    assert grid["jobs"][1]["seconds"][1] >= 0
    cursor = ok(api.get("workflows/w/grid", params={"limit": 1}))["next"]
    older = ok(api.get("workflows/w/grid", params={"cursor": cursor}))
    assert ([run["id"] for run in older["runs"]], older["next"]) == ([old["id"]], None)
    (scratch / "go").touch()
    api.finish(new)


def test_a_run_is_followed_by_reading_only_the_jobs_that_may_have_changed(api, scratch):
    def changes(**query):
        return ok(api.get(f"runs/{run['id']}/changes", params=query))

    api.apply(
        workflow(
            bash("done"),
            bash("one", until(scratch / "one"), after=["done"]),
            bash("two", until(scratch / "two"), after=["done"]),
            bash("join", after=["one", "two"]),
            bash("last", after=["join"]),
        )
    )
    run = api.start()
    for name in ("one", "two"):
        api.job_when(run, name, "running")
    whole = changes()
    assert (whole["kind"], whole["run"]) == ("Workflow", api.read(run))
    (scratch / "one").touch()
    api.job_when(run, "one", "succeeded")
    part = changes(since=whole["revision"])["run"]
    assert states(part) == {"one": "succeeded", "two": "running", "join": "waiting"}
    assert job(part, "join")["reason"] == "waits for two"
    assert part["jobs"] == api.read(run)["jobs"][1:4]
    (scratch / "two").touch()
    api.finish(run)
    assert changes(since=changes()["revision"])["run"]["jobs"] == []


def test_a_log_is_read_from_an_offset_or_from_its_end(api):
    run = api.run_jobs(bash("a", "echo één; echo two"))

    def part(offset):
        query = {"stream": "run", "offset": offset}
        answer = api.get(f"runs/{run['id']}/jobs/a/logs", params=query)
        return answer.text, *(
            answer.headers[f"Headrace-Log-{n}"] for n in ("Start", "End", "Ended")
        )

    assert part(0) == part(-1000) == ("één\ntwo\n", "0", "10", "true")
    assert part(6) == part(-4) == ("two\n", "6", "10", "true")
    assert part(10) == ("", "10", "10", "true")
    refused = api.get(f"runs/{run['id']}/jobs/a/logs", params={"offset": 1})
    assert (refused.status_code, "`stream`" in refused.text) == (422, True)
