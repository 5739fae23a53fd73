"""The commands for schedules, events, backfills and continuous workflows, on their examples."""

import json
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.api import bash, job, ok, workflow
from tests.support.waiting import eventually

EXAMPLES = Path(__file__).parents[3] / "examples"
NIGHTLY = [{"frequency": "daily", "start": "2024-01-01T02:00", "expires": "2024-12-31T00:00"}]
THREE_DAYS = "--from", "2024-03-01", "--to", "2024-03-03"


def runs(api, **params):
    return ok(api.get("runs", params=params))["items"]


def test_a_file_is_previewed_with_its_own_calendar_then_started_and_stopped(headrace):
    shown = headrace("preview", EXAMPLES / "calendar", "--from", "2027-12-01", "--count", "1")
    assert shown.stdout == (
        "payroll  plan time 2027-12-25T06:00:00+01:00  moved to 2027-12-24T06:00:00+01:00\n"
        "  month  2027-12\n"
    )
    headrace("apply", EXAMPLES / "calendar")
    listed = headrace("workflows").stdout
    assert all(words in listed for words in ("started", "NEXT RUN", "25th"))
    assert headrace("stop", "payroll", "-m", "audit").stdout.startswith("Stopped payroll.")
    assert "already stopped, by admin (" in headrace("stop", "payroll").stdout
    assert "): audit." in headrace("why", "payroll").stdout
    assert "Next run: " in headrace("start", "payroll").stdout
    assert (
        "Nothing was due on 2024-02-01" in headrace("why", "payroll", "--at", "2024-02-01").stdout
    )
    assert (
        "not in force at 2024-03-25T06:00"
        in headrace("why", "payroll", "--at", "2024-03-25T06:00").stdout
    )
    assert "bavaria" in headrace("calendars").stdout
    assert "used by" in headrace.refusal("delete", "calendar", "bavaria", status=1)


def test_preview_knows_what_the_file_defines_and_places_what_is_wrong(headrace):
    headrace.write(
        "w.yaml",
        """\
        kind: Workspace
        params: {lake: s3://lake}
        ---
        {kind: Connection, name: dw, url: "postgresql://db/dw"}
        ---
        {kind: Script, name: count, language: sql, text: select 1}
        ---
        kind: Workflow
        name: good
        params: {path: "${lake}/a"}
        jobs: [{name: a, type: query, connection: dw, use: count}]
        ---
        kind: Workflow
        name: bad
        jobs:
          - {name: a, type: query, connection: wd, sql: select 1}
        """,
    )
    good, bad = headrace.json("preview", "w.yaml", status=1)["items"]
    assert (good["params"]["path"], good["errors"]) == ("s3://lake/a", [])
    assert [error.split()[0] for error in bad["errors"]] == ["w.yaml:16:"]


def test_names_with_combining_marks_reach_the_api(headrace, api):
    api.apply(
        workflow(bash("a"), name="बिक्री"),
        {"kind": "Notifier", "name": "टीम", "url": "https://hooks.example.com/x"},
    )
    assert headrace("preview", "बिक्री").stdout.startswith("बिक्री  plan time")
    assert "only when asked" in headrace("why", "बिक्री").stdout
    assert "टीम" in headrace("notifiers").stdout
    headrace("delete", "notifier", "टीम")
    assert headrace.json("alerts", "बिक्री") == {"items": []}


def test_the_example_producer_starts_one_run_for_a_file(headrace, stack, api):
    headrace("apply", EXAMPLES / "events")
    for path in ("a.csv", "a.csv", "b.csv"):
        producer = [sys.executable, EXAMPLES / "events/producer.py"]
        subprocess.run([*producer, stack.broker_url, api.workspace, path], check=True)
    made = eventually(lambda: (found := runs(api))[1:] and found)
    assert [job(api.finish(run), "load")["output"] for run in made] == [
        "loaded b.csv",
        "loaded a.csv",
    ]
    assert headrace("runs").stdout.count(" event\n") == 2
    assert "by event orders.landed" in headrace("show", "load-orders").stdout
    assert made[0]["id"] in headrace("ticks", "load-orders").stdout


def test_an_event_is_previewed_sent_shown_and_replayed(headrace, api):
    headrace.write("e.json", json.dumps({"region": "eu", "path": "a\x1b.csv"}))
    shown = headrace("preview", EXAMPLES / "events", "--event", "e.json").stdout
    assert shown.endswith("  file  a\\x1b.csv\n")
    send = "events", "send", "e.json", "--type", "orders.landed", "--id", "1"
    assert "no workflow takes" in headrace(*send, status=1).stdout
    (event,) = headrace.json("events", "--state", "unmatched")["items"]
    assert '"region": "eu"' in headrace("events", "show", str(event["id"])).stdout
    headrace("apply", EXAMPLES / "events")
    assert " started 1 run" in headrace("events", "replay", str(event["id"])).stdout
    assert "had already started 1 run" in headrace(*send).stdout
    assert "--type" in headrace.refusal("events", "send", "-", stdin="{}", status=1)
    assert len(runs(api)) == 1


def test_a_backfill_waits_for_the_one_that_it_depends_on(headrace, api):
    headrace("apply", EXAMPLES / "backfill")
    planned = headrace("backfill", "report", *THREE_DAYS, "--dry-run").stdout
    assert planned.split() == [f"2024-03-0{day}T03:00:00Z" for day in (1, 2, 3)]
    report = headrace.start("backfill", "report", *THREE_DAYS, terminal=True)
    report.wait_for("0/3")
    report.wait_for('"extract"')
    assert "succeeded: 3 succeeded" in headrace("backfill", "extract", *THREE_DAYS).stdout
    assert report.finish() == 0
    assert (
        job(api.read(runs(api, workflow="report")[0]), "report")["output"] == "reported 2024-03-02"
    )
    assert "has succeeded" in headrace("why", "report", "--at", "2024-03-02").stdout
    assert "Left out 3 plan times" in headrace("backfill", "report", *THREE_DAYS).stderr


def test_a_backfill_says_what_limits_it_and_what_failed(headrace, api):
    check, params = bash("a", 'test "${date}" != 02'), {"date": "$[dd]"}
    api.apply(workflow(check, params=params, schedules=NIGHTLY, max_active_runs=2))
    done = headrace("backfill", "w", *THREE_DAYS, "--max-active-runs", "8", status=1)
    assert "allows 2 at once, not 8" in done.stderr
    assert "2024-03-02T02:00:00Z" in done.stdout
    assert "failed: 1 failed, 2 succeeded" in done.stdout
    early = headrace("backfill", "w", "--from", "2023-03-01", "--to", "2023-03-03", "--dry-run")
    assert "nothing before its start, 2024-01-01" in early.stderr
    assert "day" in headrace.refusal(
        "backfill", "w", *THREE_DAYS, "--existing", "all", "-p", "day=1", "--dry-run"
    )


def test_a_backfill_says_that_it_leaves_out_the_future(headrace, api):
    api.apply(workflow(bash("a"), schedules=[{"frequency": "daily", "start": "2100-01-01T02:00"}]))
    done = headrace("backfill", "w", "--from", "2024-03-01", "--to", "2100-01-05")
    assert done.stderr == (
        "Left out the plan times from 2100-01-01T02:00:00Z on: they are still to come.\n"
    )
    assert runs(api) == []


def test_a_backfill_outlives_its_follower_and_can_be_cancelled(headrace, api):
    api.apply(workflow({"name": "ok", "type": "approval"}, schedules=NIGHTLY))
    number = headrace("backfill", "w", *THREE_DAYS, "--detach").stdout.strip()
    follower = headrace.start("backfills", "follow", number)
    follower.wait_for("1 running, 2 waiting")
    follower.wait_for("Approve it:  headrace approve")
    follower.process.send_signal(signal.SIGINT)
    assert (follower.finish(), "goes on" in follower.output) == (130, True)
    assert "3 cancelled" in headrace("backfills", "cancel", number).stdout
    assert [each["state"] for each in headrace.json("backfills")["items"]] == ["cancelled"]


def test_the_continuous_example_runs_from_start_to_stop(headrace, api):
    def says(text):
        run = runs(api)[0]
        api.job_when(run, "listen", "running")
        return eventually(lambda: text in api.logs(run, "listen"))

    headrace("apply", EXAMPLES / "continuous")
    assert "`headrace start listener" in headrace.refusal("run", "listener")
    headrace("start", "listener")
    assert says("listening to orders")
    assert "`restart`" in headrace.refusal("start", "listener", "-p", "topic=refunds", status=1)
    headrace("restart", "listener", "-p", "topic=refunds")
    assert says("listening to refunds")
    headrace("stop", "listener")
    assert [api.finish(run)["state"] for run in runs(api)] == ["cancelled"] * 2
