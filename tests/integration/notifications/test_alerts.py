import json

import psutil
import pytest

from tests.support.api import bash, job, ok, workflow
from tests.support.jobs import gate
from tests.support.mail import MailServer, text_of
from tests.support.waiting import eventually

ALL = ["failed", "succeeded", "cancelled", "late", "missed", "retrying", "recovered"]
SECRET = "hunter2-Zq9"


def notifier(name, url):
    return {"kind": "Notifier", "name": name, "url": url}


def on(when, notify="hook"):
    return [{"when": when, "notify": notify}]


def alerts(api):
    """Oldest first."""
    return ok(api.get("alerts"))["items"][::-1]


def settled(api):
    def when_none_is_under_way():
        found = alerts(api)
        return all(each["state"] != "sending" for each in found) and found

    return eventually(when_none_is_under_way)


@pytest.fixture(autouse=True)
def no_retries_afterwards(stack, api):
    """The ports of a test's servers may go to another's."""
    yield
    ids = [alert["id"] for alert in alerts(api)]
    stack.sql("update alerts set due_at = null, tries = tries + 1 where id = any(%s)", ids)


@pytest.fixture
def heard(api, site):
    """What the notifier `hook` has got, once no alert is under way."""
    api.apply(notifier("hook", site.on("/hook", (200, ""))))

    def bodies():
        settled(api)
        return [json.loads(seen.body) for seen in site.seen if seen.path == "/hook"]

    return bodies


def occasions(bodies):
    return sorted(body["when"] for body in bodies)


def test_a_failure_is_told_with_its_error_and_the_way_to_the_run(api, heard, mail):
    api.apply(notifier("team", mail.url()))
    run = api.run_jobs(bash("load", "echo disk full >&2; exit 3"), alerts=on(ALL, ["hook", "team"]))
    [body], link = heard(), f"{api.url}/w/{api.workspace}/runs/{run['id']}"
    facts = {"when": "failed", "workspace": api.workspace, "workflow": "w", "run": run["id"]}
    assert body.items() >= (facts | {"link": link, "subject": "w failed"}).items()
    [message] = mail.received
    assert (message["Subject"], text_of(message)) == ("w failed", body["text"])
    assert body["text"].startswith('job "load" failed: exit status 3: disk full\n')
    assert body["text"].endswith(f"{link}\nheadrace show {run['id']} -w {api.workspace}")
    assert [(a["state"], a["tries"], a["error"]) for a in alerts(api)] == [("sent", 1, None)] * 2


def test_only_what_was_asked_for_is_told_and_once(api, heard):
    rules = on("succeeded") + on(["succeeded", "late"])
    api.run_jobs(bash("a", "false"), alerts=rules)
    api.run_jobs(bash("a"), alerts=rules)
    assert occasions(heard()) == ["succeeded"]


def test_a_cancelled_run_is_told(api, heard, scratch):
    api.apply(workflow(gate("a", scratch), alerts=on(ALL)))
    run = api.start()
    api.job_when(run, "a", "running")
    api.command(run, "cancel")
    api.finish(run)
    assert occasions(heard()) == ["cancelled"]


def test_each_retry_is_told_with_its_error(api, heard):
    api.run_jobs(bash("a", "echo flaky >&2; false", retry={"max": 2}), alerts=on(ALL))
    bodies = heard()
    assert [body["when"] for body in bodies] == ["retrying", "retrying", "failed"]
    assert bodies[1]["text"].startswith('Attempt 2 of job "a" failed: exit status 1: line 1: flaky')


def test_items_that_fail_together_do_not_flood_a_notifier(api, heard):
    each = bash("a", "false", for_each=list(range(20)), retry={"max": 1})
    api.run_jobs(each, alerts=on(["retrying", "failed"]))
    assert [body["when"] for body in heard()] == ["retrying"] * 3 + ["failed"]


def test_the_first_success_after_a_failure_is_a_recovery(api, heard):
    api.apply(workflow(bash("a", "exit ${status}"), params={"status": "0"}, alerts=on("recovered")))
    runs = [api.run(params={"status": status}) for status in "0100"]
    [body] = heard()
    assert (body["when"], body["run"]) == ("recovered", runs[2]["id"])


def test_a_rerun_that_succeeds_is_a_recovery_and_the_next_run_is_none(api, heard, scratch):
    run = api.run_jobs(bash("a", f"test -e {scratch}/mended"), alerts=on("recovered"))
    (scratch / "mended").touch()
    api.command(run, "rerun", jobs="failed")
    assert api.finish(run)["state"] == "succeeded"
    api.run()
    assert [body["run"] for body in heard()] == [run["id"]]


def test_a_run_of_only_some_jobs_is_no_recovery(api, heard, scratch):
    api.run_jobs(bash("a"), bash("b", f"test -e {scratch}/mended"), alerts=on("recovered"))
    assert api.run(only=["a"])["state"] == "succeeded"
    (scratch / "mended").touch()
    whole = api.run()
    assert [body["run"] for body in heard()] == [whole["id"]]


def test_the_workspaces_alerts_apply_unless_a_workflow_has_its_own(api, heard):
    api.apply({"kind": "Workspace", "defaults": {"alerts": on("failed")}})
    api.run_jobs(bash("a", "false"), name="silent", alerts=[])
    api.run_jobs(bash("a", "false"), name="own", alerts=on("succeeded"))
    api.run_jobs(bash("a", "false"), name="plain")
    assert [body["workflow"] for body in heard()] == ["plain"]


def test_a_draft_run_raises_no_alert(api, heard):
    api.apply(workflow(bash("a", "false", retry={"max": 1}), alerts=on(ALL)), draft=True)
    assert api.run(draft=True)["state"] == "failed"
    assert alerts(api) == []


def test_a_notifier_is_rendered_with_the_workspaces_parameters_and_never_a_runs(api, site):
    site.otherwise = (200, "")
    api.secret("key", "a/b c")
    api.apply(
        {"kind": "Workspace", "params": {"team": "data"}},
        notifier("hook", site.url + "/${team}?key=${secret.key}"),
        workflow(bash("a"), params={"team": "own"}, alerts=on("succeeded")),
    )
    api.run(params={"team": "given"})
    settled(api)
    assert [seen.path for seen in site.seen] == ["/data?key=a%2Fb%20c"]


def test_no_secret_is_in_an_alert_or_its_error(stack, api, heard, site):
    api.secret("s", SECRET)
    api.apply(notifier("down", site.on(f"/{SECRET}", (500, SECRET), (200, ""))))
    leaky = bash("a", "echo ${secret.s} ${pin} >&2; false", retry={"max": 1})
    params = {"pin": {"masked": True}}
    api.apply(workflow(leaky, params=params, alerts=on(ALL, ["hook", "down"])))
    api.run(params={"pin": "pin-4711x"})
    told = json.dumps([heard(), alerts(api)])
    assert "*** ***" in told and "500" in told
    logs = "".join(path.read_text() for path in stack.data.rglob("supervisor*.log"))
    assert "an alert must wait" in logs
    assert SECRET not in told + logs and "pin-4711x" not in told


def test_an_alert_waits_for_a_notifier_that_is_down(api):
    with MailServer() as mail:
        api.apply(notifier("team", mail.url()))
        api.run_jobs(bash("a"), alerts=on("succeeded", "team"))
        assert eventually(lambda: alerts(api)[0]["error"]) == "Connection refused"
        assert alerts(api)[0]["state"] == "sending"
        mail.open()
        [alert] = settled(api)
        assert alert["state"] == "sent" and alert["tries"] > 1 and len(mail.received) == 1


def test_mending_a_notifier_lets_its_waiting_alerts_through(api, mail, tmp_path):
    api.secret("url", mail.url())
    api.apply(notifier("team", "${secret.url}"))
    api.secret("url", f"{mail.url()}&pgppub={tmp_path}/key")
    api.run_jobs(bash("a"), alerts=on("succeeded", "team"))
    assert "reads a file" in eventually(lambda: alerts(api)[0]["error"])
    api.apply(notifier("team", mail.url()))
    assert settled(api)[0]["state"] == "sent" and len(mail.received) == 1


def test_an_alert_is_given_up_after_a_day(stack, api, site):
    api.apply(notifier("hook", site.on("/", (503, ""))))
    run = api.run_jobs(bash("a"), alerts=on("succeeded"))
    stack.sql(
        "update alerts set created_at = now() - '1 day'::interval where run_id = %s", run["id"]
    )
    [alert] = settled(api)
    assert alert["state"] == "abandoned" and "503" in alert["error"]


def test_mail_is_not_repeated_for_a_recipient_who_does_not_exist(api, mail):
    mail.refusals["gone@example.com"] = "550 unknown"
    api.apply(notifier("team", mail.url("team@example.com,gone@example.com")))
    api.run_jobs(bash("a"), alerts=on("succeeded", "team"))
    [alert] = settled(api)
    assert (alert["tries"], len(mail.received)) == (1, 1) and "550" in alert["error"]


def test_a_notifier_that_hangs_delays_no_other_and_no_run(api, site, mail):
    mail.refusals["team@example.com"] = "hang"
    api.apply(notifier("a-dead-one", mail.url()), notifier("hook", site.on("/", (200, ""))))
    api.run_jobs(bash("a"), name="first", alerts=on("succeeded", "a-dead-one"))
    eventually(lambda: mail.waiting)
    api.apply(workflow(bash("a"), alerts=on("succeeded", ["a-dead-one", "hook"])))
    api.run()
    eventually(lambda: site.seen)
    assert alerts(api)[0]["error"] is None, "the first try had ended before the others went on"


def test_two_supervisors_send_each_alert_once(stack, api, heard):
    api.apply(workflow(bash("a"), alerts=on("succeeded")))
    with stack.serve("supervisor") as second:
        eventually(lambda: psutil.Process(second.pid).net_connections())
        runs = [api.finish(run)["id"] for run in [api.start() for _ in range(20)]]
        assert sorted(body["run"] for body in heard()) == sorted(runs)


def test_a_late_run_is_told_and_goes_on(api, heard, scratch):
    api.apply(workflow(gate("slow", scratch), late_after="1s", alerts=on(ALL)))
    run = api.start()
    [body] = heard()
    assert (body["when"], body["subject"]) == ("late", "w is late")
    assert " at: slow." in body["text"]
    (scratch / "open").touch()
    ended = api.finish(run)
    assert ended["state"] == "succeeded" and ended["late_since"]
    assert occasions(heard()) == ["late", "succeeded"]


def test_a_run_that_ends_in_time_is_not_late(api, heard):
    run = api.run_jobs(bash("a"), late_after="1h", alerts=on(ALL))
    assert occasions(heard()) == ["succeeded"] and run["late_since"] is None


def test_a_run_that_never_started_is_late_too(api, heard, scratch):
    api.apply(workflow(gate("a", scratch), max_active_runs=1, late_after="1s", alerts=on("late")))
    first, second = api.start(), api.start()
    eventually(lambda: len(alerts(api)) == 2)
    texts = {body["run"]: body["text"] for body in heard()}
    assert "It has not started" in texts[second["id"]]
    (scratch / "open").touch()
    assert [api.finish(run)["state"] for run in (first, second)] == ["succeeded"] * 2


def test_work_that_a_rerun_replaces_does_not_make_it_late(api, heard, scratch):
    keys = {"late_after": "1s", "late_excludes_waiting": True, "max_active_runs": 1}
    api.apply(workflow(gate("a", scratch), alerts=on("late"), **keys))
    rerun = api.start()
    heard()
    api.command(rerun, "cancel")
    api.finish(rerun)
    ahead = api.start()
    api.job_when(ahead, "a", "running")
    api.command(rerun, "rerun", jobs="all")
    api.apply(workflow(gate("a", scratch), name="clock", late_after="2s", alerts=on("late")))
    clock = api.start("clock")
    eventually(lambda: any(alert["run"] == clock["id"] for alert in alerts(api)))
    assert [body["run"] for body in heard()] == [rerun["id"], ahead["id"], clock["id"]]
    for run in (rerun, ahead, clock):
        api.command(run, "cancel")


def test_a_late_run_says_what_it_waits_for(api, heard):
    pause = {"name": "pause", "type": "wait", "until": "2999-01-01T00:00"}
    jobs = (pause, bash("stuck", pool="nobody"), bash("last", after=["pause"]))
    api.apply(workflow(*jobs, late_after="1s", alerts=on("late")))
    run = api.start()
    assert "No job is running. It waits at: pause, stuck." in heard()[0]["text"]
    api.command(run, "cancel")


@pytest.mark.parametrize("where", ["workflow", "workspace"])
def test_late_excludes_waiting_counts_only_the_work(api, heard, scratch, where):
    setting = {"late_excludes_waiting": True}
    api.apply({"kind": "Workspace", "defaults": setting if where == "workspace" else {}})
    keys = {"late_after": "1s", "alerts": on("late"), **(setting if where == "workflow" else {})}
    api.apply(
        workflow(bash("a", pool="nobody"), name="queued", **keys),
        workflow(gate("a", scratch), max_active_runs=1, **keys),
    )
    queued, working, behind = api.start("queued"), api.start(), api.start()
    assert [body["run"] for body in heard()] == [working["id"]]
    assert job(api.read(queued), "a")["state"] == "queued"
    api.command(working, "cancel")
    eventually(lambda: len(alerts(api)) == 2)
    assert [body["run"] for body in heard()] == [working["id"], behind["id"]]
    for run in (queued, behind):
        api.command(run, "cancel")
