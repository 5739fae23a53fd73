import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import bash, error_of, job, ok, query, states, workflow
from tests.support.command import headrace
from tests.support.people import acting, login, new_user, refusal, service
from tests.support.stack import HEADRACE, environment
from tests.support.waiting import eventually


def approval(name="ok", **keys):
    return {"name": name, "type": "approval", **keys}


def asked(api, run, count=1):
    def when_there():
        found = ok(api.get(f"runs/{run['id']}/approvals"))["items"]
        return len(found) == count and found

    return eventually(when_there)


def decide(api, run, verb="approve", name="ok", **body):
    return api.post(f"runs/{run['id']}/jobs/{name}/{verb}", json=body or None)


def mine(api):
    return [each["job"] for each in ok(api.get("approvals", params={"mine": True}))["items"]]


def test_only_the_named_person_decides_and_all_of_it_is_on_record(api, warehouse, site):
    name = new_user(api, "viewer")
    ada, bot = login(api, name), service(api, "bot", "admin")
    api.secret("key", "hunter2-Zq9")
    api.apply(
        {"kind": "Notifier", "name": "hook", "url": site.on("/hook", (200, ""))},
        workflow(
            query("totals", "select generate_series(7, 9) as n", limit=2),
            approval(
                after=["totals"],
                approvers=[name],
                table="totals",
                text="From ${jobs.totals.output}, with ${secret.key}?",
                pool="nobody",
            ),
            bash("publish", "echo ${jobs.ok.output}", after=["ok"]),
            alerts=[{"when": "failed", "notify": "hook"}],
        ),
    )
    stranger = workflow(approval(approvers=[new_user(api)]), name="other")
    assert "is not a member" in refusal(api.try_apply(stranger), 422)
    assert "is left out" in refusal(api.post("workflows/w/runs", json={"only": ["publish"]}), 422)
    run = api.start()
    [waiting] = asked(api, run)
    assert waiting["question"] == {
        "text": "From 7, with ***?",
        "table": {"job": "totals", "attempt": 1},
        "approvers": [name],
        "role": None,
    }
    assert (mine(ada), mine(api)) == (["ok"], [])
    assert f"waits for approval by {name}" in api.get("workflows/w/why").text
    told = json.loads(eventually(lambda: site.seen)[0].body)
    assert (told["subject"], told["when"]) == ("w waits for approval", "approval")
    assert "From 7, with ***?" in told["text"]
    assert told["link"].endswith(run["id"])

    for_reading = ok(ada.post("tokens", json={"name": "charts", "personal": True}))["token"]
    for other in (api, bot, acting(api, for_reading)):
        assert f"only {name} may decide" in refusal(decide(other, run))
    marked = api.post(f"runs/{run['id']}/jobs/ok/mark", json={"state": "succeeded"})
    assert "cannot be marked" in refusal(marked, 409)
    assert "not an approval" in refusal(decide(ada, run, name="totals"), 409)

    ok(decide(ada, run, comment="they match"))
    ok(decide(ada, run, comment="a second click"))
    assert "already been approved by you" in refusal(decide(ada, run, "reject"), 409)
    run = api.finish(run)
    output = job(run, "ok")["output"]
    assert output | {"at": 0} == {
        "decision": "approved",
        "by": name,
        "at": 0,
        "comment": "they match",
    }
    assert job(run, "ok")["attempts"][0]["decision"] == output
    assert json.loads(job(run, "publish")["output"]) == output
    entries = ok(api.get("audit", params={"action": "run.approve"}))["items"]
    assert sum(each["refused"] for each in entries) == 3
    assert [(each["identity"], each["detail"]) for each in entries if not each["refused"]] == [
        (name, {"attempt": 1, "comment": "they match"})
    ]
    assert len(ok(api.get("alerts"))["items"]) == 1


def test_a_rejection_is_final_and_a_rerun_asks_anew(api):
    api.apply(
        {"kind": "Workspace", "defaults": {"retry": {"max": 3}}},
        workflow(
            approval(),
            bash("publish", after=["ok"]),
            bash("tell", "echo ${jobs.ok.output}", after=["ok"], when="failed"),
        ),
    )
    asked(api, run := api.start())
    assert "only for people" in refusal(decide(service(api, "ci", "editor"), run))
    assert "with the role trigger" in refusal(decide(login(api, new_user(api, "trigger")), run))
    ok(decide(api, run, "reject", comment="March\0 is missing"))
    run = api.finish(run)
    assert states(run) == {"ok": "failed", "publish": "skipped", "tell": "succeeded"}
    assert run["reason"] == 'job "ok" failed: rejected by admin: March\ufffd is missing'
    assert json.loads(job(run, "tell")["output"])["decision"] == "rejected"

    api.apply(workflow(bash("publish")))
    moving = api.post(f"runs/{run['id']}/rerun", json={"version": "latest"})
    assert "was not given" in refusal(moving, 409)
    api.command(run, "rerun")
    assert asked(api, run)[0]["attempt"] == 2
    assert "is over" in refusal(decide(api, run, attempt=1), 409)
    with ThreadPoolExecutor() as threads:
        verbs = ["approve", "reject"] * 3
        answers = threads.map(lambda verb: decide(api, run, verb, attempt=2).is_success, verbs)
        winners = {verb for verb, has_won in zip(verbs, answers, strict=True) if has_won}
    state = api.finish(run)["state"]
    assert (winners, state) in (({"approve"}, "succeeded"), ({"reject"}, "failed"))


def test_after_a_rerun_an_attempt_must_be_named_only_where_another_could_be_meant(api):
    def ask_again(name):
        api.command(api.finish(run), "rerun", jobs=[name])
        asked(api, run)

    ben = login(api, new_user(api, "operator"))
    api.apply(workflow(bash("load"), approval(after=["load"])))
    asked(api, run := api.start())
    api.command(run, "cancel")
    ask_again("ok")
    ok(decide(api, run))  # the same question
    ask_again("ok")
    assert "decide for attempt 3" in refusal(decide(ben, run), 409)  # it would be given twice

    asked(api, run := api.start())
    ok(decide(api, run, "reject"))
    ask_again("load")
    assert "decide for attempt 2" in refusal(decide(ben, run), 409)
    assert "decide for attempt 2" in refusal(decide(api, run, "reject"), 409)
    ok(decide(api, run))


def test_items_are_decided_singly_until_a_timeout_or_a_cancel(api, site):
    bot = service(api, "bot", "operator")
    api.apply(
        {"kind": "Notifier", "name": "hook", "url": site.on("/hook", (200, ""))},
        workflow(
            approval(for_each=["eu", "us"], text="${item}", approvers="bot", notify="hook"),
            approval("brief", timeout=0.05),
        ),
    )
    api.job_when(run := api.start(), "brief", "failed")
    assert [each["question"]["text"] for each in asked(api, run, 2)] == ["eu", "us"]
    assert "stopped waiting" in refusal(decide(api, run, name="brief"), 409)
    assert "choose one with `item`" in refusal(decide(bot, run), 422)
    ok(decide(bot, run, item=1))
    api.command(run, "cancel")
    run = api.finish(run)
    assert [each["state"] for each in job(run, "ok")["items"]] == ["cancelled", "succeeded"]
    assert error_of(run, "brief").startswith("timed out after 50ms; waits for approval")
    assert "has been cancelled" in refusal(decide(bot, run, item=0), 409)
    assert "Each of its 2 items" in json.loads(eventually(lambda: site.seen)[0].body)["text"]
    assert (len(ok(api.get("alerts"))["items"]), mine(bot)) == (1, [])


def test_the_command_follows_a_run_to_an_approval_in_its_sub_workflow(api, warehouse):
    api.apply(
        workflow(
            query("totals", "select generate_series(7, 9) as n", limit=2),
            approval(after=["totals"], table="totals", text="Publish these?"),
            name="child",
        ),
        workflow({"name": "sub", "type": "workflow", "workflow": "child"}),
    )
    settings = {"url": api.url, "token": api.token, "workspace": api.workspace}
    with subprocess.Popen(
        [HEADRACE, "run", "w"], env=environment(**settings), stdout=subprocess.PIPE, text=True
    ) as following:
        told = ""
        while not (line := following.stdout.readline()).startswith("Approve it:") and line:
            told += line
        assert "Publish these?" in told
        assert 'The table is cut short: job "totals" found more than 2 rows.' in told
        assert "Publish these?" in headrace("approvals", **settings)
        assert "Approved ok." in headrace(*line.split()[3:], "-m", "fine", **settings)
        following.communicate()
    assert following.returncode == 0
