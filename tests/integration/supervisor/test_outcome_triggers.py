from tests.support.api import bash, ok, workflow
from tests.support.schedules import ticks
from tests.support.waiting import eventually

NIGHTLY = {"frequency": "daily", "start": "2020-01-01T02:00", "expires": "2021-01-01"}
DONE = {"name": "done", "type": "wait", "until": "2000-01-01T00:00"}
SUCCEEDED = "headrace.run.succeeded"


def after(other, name, state="succeeded"):
    trigger = {"type": f"headrace.run.{state}", "if": f"#{{Event.data['workflow'] == '{other}'}}"}
    return workflow(DONE, name=name, events=[trigger])


def runs_of(api, name):
    return ok(api.get("runs", params={"workflow": name}))["items"]


def refusal(api, name, text):
    return eventually(lambda: [t for t in ticks(api, name) if text in (t["reason"] or "")])


def drain(stack, api):
    """Every run has ended, and its end has been offered."""
    unfinished = """select r.id from runs r join workspaces w on w.id = r.workspace_id
        where w.name = %s and (ended_at is null or r.id in (select run_id from run_ends))"""
    eventually(lambda: not stack.sql(unfinished, api.workspace))


def test_a_runs_end_starts_a_workflow_once_and_only_if_the_run_is_real(stack, api, scratch):
    child = {"name": "child", "type": "workflow", "workflow": "w"}
    api.apply(
        workflow(bash("a", f"test -e {scratch}/mended"), DONE),
        workflow(child, name="parent", schedules=[NIGHTLY]),
        after("w", "next"),
        after("w", "tidy", "failed"),
    )
    run = api.run()
    api.command(run, "rerun")
    drain(stack, api)
    (scratch / "mended").touch()
    api.command(run, "rerun")
    api.finish(run)
    api.run(only=["done"])
    day = "2020-01-01T02:00"
    ok(api.post("workflows/parent/backfills", json={"from": day, "to": day}))
    api.apply(workflow(child, DONE, name="parent"), draft=True)
    api.run("parent", draft=True)
    drain(stack, api)
    assert len(runs_of(api, "w")) == 4
    [started], [_] = runs_of(api, "next"), runs_of(api, "tidy")
    assert api.read(started)["event"]["data"]["id"] == run["id"]


def test_outcomes_never_start_workflows_in_a_loop(stack, api):
    child = {"name": "child", "type": "workflow", "workflow": "w"}
    api.apply(workflow(DONE), after("w", "b") | {"jobs": [child]}, after("b", "c"))
    api.run()
    assert refusal(api, "b", "that would be a loop")
    drain(stack, api)
    assert [len(runs_of(api, name)) for name in "wbc"] == [2, 1, 1]

    api.apply(*(workflow(DONE, name=name, events=[{"type": SUCCEEDED}]) for name in "bcd"))
    api.run()
    drain(stack, api)
    assert [len(runs_of(api, name)) for name in "bcd"] == [2, 2, 1]


def test_a_producer_cannot_pass_for_a_run_of_the_workspace(api):
    elsewhere = "/headrace/workspaces/elsewhere"
    api.apply(
        workflow(DONE, events=[{"type": SUCCEEDED, "if": "#{Event.id == '1'}"}]),
        workflow(DONE, name="forwarded", events=[{"type": SUCCEEDED, "source": elsewhere}]),
    )
    event = {"specversion": "1.0", "id": "1", "type": SUCCEEDED}
    own = api.post("events", json=event | {"source": f"/headrace/workspaces/{api.workspace}"})
    assert own.status_code == 422 and "only Headrace sends" in own.text
    [run] = ok(api.post("events", json=event | {"source": elsewhere}))["runs"]
    assert api.finish({"id": run})["workflow"] == "forwarded"
    assert refusal(api, "w", "takes only the ends of this workspace's runs")


def test_a_loop_is_also_seen_through_upstream(stack, api):
    def following(other, name):
        return workflow(DONE, name=name, upstream={"workflows": [other]})

    api.apply(after("w", "b"), following("b", "c"), after("c", "d"), following("d", "w"))
    api.run()
    eventually(lambda: runs_of(api, "d"))
    eventually(lambda: any("loop" in (t["reason"] or "") for n in "wb" for t in ticks(api, n)))
    drain(stack, api)
    assert len(runs_of(api, "b")) == 1
