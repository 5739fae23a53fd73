"""A workflow's health is one thing to the lists, the overview and the alerts."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psycopg
import pytest

from headrace_supervisor.state.recovery_alerts import DECIDING
from tests.support.api import bash, ok, workflow
from tests.support.schedules import why
from tests.support.waiting import eventually

TOLD = [{"when": ["failed", "recovered"], "notify": "hook"}]


class Subject:
    """A workflow whose job waits while the file `hold` exists, and fails while `bad` does."""

    def __init__(self, api, folder):
        self.api, self.bad, self.hold = api, folder / "bad", folder / "hold"
        script = f"while [ -e {self.hold} ]; do sleep 0.02; done; [ ! -e {self.bad} ]"
        self.definition = workflow(bash("a", script), bash("b"))

    def fail(self, **body):
        self.bad.touch()
        run = self.api.run(**body)
        self.bad.unlink()
        assert run["state"] == "failed"
        return run

    def health(self):
        shown = ok(self.api.get("workflows/w"))
        [glance] = ok(self.api.get("overview/workflows", params={"search": "w"}))["items"]
        found = shown["health"], shown["health_run"]
        assert (glance["health"], glance["health_run"]) == found
        failing = [run["id"] for run in ok(self.api.get("overview"))["failing"]]
        assert failing == ([found[1]] if found[0] == "failing" else [])
        return found

    def told(self, when="recovered"):
        alerts = ok(self.api.get("alerts"))["items"][::-1]
        return [alert["run"] for alert in alerts if alert["when"] == when]

    def rerun_and_cancel(self, run):
        before = self.health()
        self.hold.touch()
        self.api.command(run, "rerun", jobs="all")
        self.api.job_when(run, "a", "running")
        assert self.health() == before
        self.api.command(run, "cancel")
        assert self.api.finish(run)["state"] == "cancelled"
        self.hold.unlink()
        assert self.health() == before


@pytest.fixture
def w(api, site, scratch):
    subject = Subject(api, scratch)
    api.apply(
        {"kind": "Notifier", "name": "hook", "url": site.on("/hook", (200, ""))},
        {"kind": "Workspace", "defaults": {"alerts": TOLD}},
        subject.definition,
    )
    yield subject
    eventually(lambda: all(each["state"] == "sent" for each in ok(api.get("alerts"))["items"]))


def test_only_a_success_for_the_same_or_a_later_plan_time_mends_a_failure(api, w):
    assert w.health() == (None, None)
    old = w.fail(plan_time="2020-01-01")
    today = w.fail(plan_time="2020-01-09")
    api.run(plan_time="2020-01-08")
    api.command(old, "rerun")
    assert api.finish(old)["state"] == "succeeded"
    api.run(only=["b"])
    w.rerun_and_cancel(today)
    assert (w.health(), w.told()) == (("failing", today["id"]), [])
    assert why(api).startswith("It is failing, since its run for 2020-01-09")

    again = w.fail(plan_time="2020-01-09")
    assert w.health() == ("failing", again["id"])
    api.command(today, "rerun")
    api.finish(today)
    w.fail(plan_time="2020-01-02")
    w.fail(only=["a"])
    w.rerun_and_cancel(today)
    assert (w.health(), w.told()) == (("healthy", today["id"]), [today["id"]])


def test_a_plan_time_in_the_future_hides_no_failure_and_marks_count(api, w):
    api.run(plan_time="2099-01-01")
    run = w.fail(plan_time=datetime.now(UTC).isoformat())
    assert w.health() == ("failing", run["id"])
    for state, health in (("succeeded", "healthy"), ("failed", "failing")):
        api.command(run, "jobs/a/mark", state=state)
        assert (w.health(), w.told()) == ((health, run["id"]), [run["id"]])


def test_trials_leave_the_health_alone_and_tell_nobody(api, w, broker):
    receive = broker.outcomes(f"{api.workspace}.#")
    api.apply({"kind": "Script", "name": "s", "language": "bash", "text": "false"})
    assert api.finish(ok(api.post("scripts/s/runs", json={})))["state"] == "failed"
    api.apply(w.definition | {"description": "a draft"}, draft=True)
    draft = w.fail(draft=True)
    assert w.health() == (None, None)
    assert ok(api.get("workflows/w"))["last_run_state"] is None
    assert ok(api.get("overview"))["totals"]["failed"] == 0
    api.command(draft, "rerun", version="latest")  # which makes it a real run
    assert api.finish(draft)["state"] == "succeeded"
    assert (w.health(), w.told(), w.told("failed")) == (("healthy", draft["id"]), [], [])
    assert json.loads(eventually(receive).body)["type"] == "headrace.run.succeeded"


def test_of_runs_that_succeed_together_one_is_the_recovery(api, w):
    w.fail(plan_time="2020-01-01")
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda day: api.run(plan_time=f"2020-01-0{day}"), range(9, 1, -1)))
    assert (w.health(), len(w.told())) == (("healthy", runs[0]["id"]), 1)


@pytest.mark.parametrize("mended", ["parent", "child"])
def test_one_part_of_a_sub_workflow_does_not_make_up_for_another(api, w, mended):
    check = bash("a", f"[ ${{part}} = sound ] || [ ! -e {w.bad} ]")
    first = {"name": "first", "type": "workflow", "workflow": "w", "params": {"part": "weak"}}
    then = first | {"name": "then", "params": {"part": "sound"}, "after": ["first"]}
    parts = workflow(first | {"optional": True}, then, name="parent")
    api.apply(workflow(check, params={"part": "sound"}), parts)
    w.bad.touch()
    parent = api.run("parent")
    w.bad.unlink()
    sound, weak = ok(api.get("runs", params={"workflow": "w"}))["items"]
    assert (sound["state"], w.health(), w.told()) == ("succeeded", ("failing", weak["id"]), [])
    if mended == "parent":
        api.command(parent, "rerun", jobs=["first"], downstream=False)
        api.finish(parent)
    else:
        api.command(weak, "rerun")
        api.finish(weak)
    health, run = w.health()
    assert (health, w.told()) == ("healthy", [run])
    api.command(weak, "rerun", jobs="all")
    api.finish(weak)
    assert (w.health()[0], w.told()) == ("healthy", [run])


def heard(api, site):
    eventually(lambda: all(each["state"] == "sent" for each in ok(api.get("alerts"))["items"]))
    return [json.loads(each.body)["when"] for each in site.seen]


@pytest.mark.parametrize(("code", "last_word"), [(0, "recovered"), (1, "failed")])
def test_a_recovery_is_told_only_once_all_parts_have_succeeded(api, w, site, code, last_word):
    w.fail(plan_time="2020-01-01")
    parts = {"name": "parts", "type": "workflow", "workflow": "w", "params": {"code": "${item}"}}
    api.apply(
        workflow(bash("a", "exit ${code}"), params={"code": "0"}),
        workflow(parts | {"for_each": [0, code], "max_parallel": 1}, name="parent", alerts=[]),
    )
    api.run("parent")
    assert heard(api, site) == ["failed", last_word]


def test_a_recovery_does_not_overtake_a_failure_that_could_not_be_sent(stack, api, w, site):
    site.on("/hook", (500, ""))
    failed = w.fail()
    put_off = "update alerts set due_at = now() + %s::interval where run_id::text = %s"
    eventually(lambda: ok(api.get("alerts"))["items"][0]["error"])
    site.on("/hook", (200, ""))
    stack.sql(f"{put_off} and sent_at is null", "3s", failed["id"])
    api.run()
    assert heard(api, site)[-2:] == ["failed", "recovered"]


def test_a_continuous_workflow_recovers_by_running_again(api, w):
    job = w.definition["jobs"][0] | {"retry": {"max": 0}}
    api.apply(workflow(job, mode="continuous"))
    ok(api.post("workflows/w/start", json={}))
    failed = api.finish(ok(api.get("runs"))["items"][0])
    assert w.health() == ("failing", failed["id"])
    w.hold.touch()
    ok(api.post("workflows/w/start", json={}))
    run = ok(api.get("runs"))["items"][0]
    api.job_when(run, "a", "running")
    ok(api.post("workflows/w/stop", json={}))
    assert api.finish(run)["state"] == "cancelled"
    assert (w.health(), w.told()) == (("healthy", run["id"]), [run["id"]])


def test_runs_that_an_earlier_release_stored_count_too(stack, api, w):
    failed = w.fail(plan_time="2020-01-01")
    mended = api.run(plan_time="2020-01-02")
    stack.sql("update runs set result_at = null where id = any(%s)", [failed["id"], mended["id"]])
    assert w.health() == ("healthy", mended["id"])
    w.rerun_and_cancel(mended)


def test_the_health_is_read_from_an_index_without_a_sort(stack):
    with psycopg.connect(stack.database_url) as db:
        db.execute("set enable_sort = off; set plan_cache_mode = force_generic_plan")
        db.execute(f"prepare deciding as {DECIDING._compiled.string}")
        values = ", ".join(f"'{each}'" for each in DECIDING._arguments({"workflow": 1}))
        plan = str(db.execute(f"explain execute deciding({values})").fetchall())
    assert "runs_by_rank" in plan and "runs_failed_by_parent" in plan and "Sort" not in plan
