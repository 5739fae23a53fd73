"""`Client`, and Python files of definitions, on a real stack."""

import socket
from datetime import UTC, date, datetime

import pytest

from headrace import (
    Bash,
    Client,
    Connection,
    EventTrigger,
    HeadraceError,
    Incomplete,
    Invalid,
    NotFound,
    Python,
    Query,
    Run,
    RunFailed,
    WaitTimeout,
    Workflow,
)
from headrace.client.run_commands import cancel_everything
from headrace.client.server import Server
from headrace.client.trial_client import TrialClient
from tests.integration.cli.relay import Relay
from tests.support.libraries import lend
from tests.support.waiting import eventually

PROJECT = "kind: Project\nname: shop\ndefinitions: [flows/*]\n"


@pytest.fixture
def client(api, capfd):
    with Client(api.workspace, url=api.url, token=api.token) as connected:
        yield connected
    assert capfd.readouterr() == ("", "")


def test_a_program_applies_runs_and_reads(client, stack, tmp_path):
    dw = Connection(name="dw", url="postgresql://nowhere/bi")
    rows = "select n, 'x' as word from generate_series(1, 3) as n"
    jobs = [
        Bash(name="day", script='echo working >&2; echo "${day}"'),
        Bash(name="each", for_each=["a", "b"], script='echo "${item}"'),
        Bash(name="leak", script='echo "${secret.s}"'),
        Bash(name="keep", script="mkdir out; echo 1 > 'out/a #1.txt'", artifacts="out/*"),
        Query(name="rows", connection=dw, sql=rows),
        Query(name="cut", connection=dw, sql=rows, limit=2),
    ]
    workflow = Workflow(name="w", params={"day": None}, jobs=jobs)
    client.set_secret("s", "hunter2-hunter2")
    changes = client.apply(dw, [workflow], values={"Connection/dw/url": stack.new_database()})
    assert {(each.name, each.change) for each in changes} == {("dw", "created"), ("w", "created")}

    start = {"params": {"day": date(2027, 1, 4)}, "plan_time": date(2027, 1, 5)}
    run = client.run("w", **start, idempotency_key="k").wait(check=True)

    assert (run.state, run.plan_time.date()) == ("succeeded", date(2027, 1, 5))
    assert client.run("w", **start, idempotency_key="k").id == run.id == client.get_run("w").id
    assert [each.jobs["day"].attempts for each in client.runs("w")] == [1]
    assert run.output("day") == "2027-01-04"
    assert "working\n" in run.logs("day")
    assert (run.output("each"), run.output("each", item=1)) == (["a", "b"], "b")
    assert run.table("rows") == [{"n": n, "word": "x"} for n in (1, 2, 3)]
    table = run.table("rows")
    assert table.to_pandas()["n"].sum() == table.to_polars()["n"].sum() == 6
    assert table.to_arrow().to_pylist() == list(table)
    assert run.artifacts("keep") == ["out/a #1.txt"]
    assert run.artifact("keep", "out/a #1.txt") == b"1\n"
    assert run.download("keep", tmp_path) == [tmp_path / "out/a #1.txt"]
    assert (tmp_path / "out/a #1.txt").read_text() == "1\n"
    with pytest.raises(Incomplete, match="more than 2 rows"):
        run.table("cut")
    with pytest.raises(Incomplete, match="held a secret"):
        run.output("leak")
    assert (len(run.table("cut", partial=True)), run.output("leak", partial=True)) == (2, "***")
    with pytest.raises(NotFound, match='Did you mean "rows"'):
        run.output("row")


def test_a_failed_run_says_why_and_can_be_run_again(client):
    def workflow(script):
        jobs = [Bash(name="a", script=script), Bash(name="b", after="a", script="echo b")]
        return Workflow(name="orders", jobs=jobs)

    client.apply(workflow("echo no such table >&2; exit 3"))
    run = client.run("orders").wait()
    assert 'of orders: failed: job "a" failed: ' in repr(run) and "3" in run.reason
    with pytest.raises(RunFailed, match=r"\| no such table"):
        run.wait(check=True)
    with pytest.raises(RunFailed, match='skipped: job "a" failed'):
        run.output("b")
    client.apply(workflow("echo mended"))
    assert run.rerun(latest=True).wait(check=True).output("a") == "mended"
    with pytest.raises(NotFound, match='Did you mean "orders"'):
        client.run("order")
    with pytest.raises(Invalid, match="nope"):
        client.run("orders", params={"nope": 1})
    with pytest.raises(Invalid, match=r"test_client.py:\d+: .*missing"):
        client.apply(Workflow(name="x", jobs=[Bash(name="a", script="true", after="missing")]))


def test_an_event_starts_a_run_that_can_be_waited_for_and_cancelled(client, api):
    trigger = EventTrigger(type="landed", params={"n": "#{Event.data.n}"})
    job = Bash(name="a", script="sleep 600")
    client.apply(Workflow(name="w", params={"n": None}, events=[trigger], jobs=[job]))
    assert client.send_event("other") == []
    [run] = client.send_event("landed", {"n": 7}, id="1")
    assert [each.id for each in client.send_event("landed", {"n": 7}, id="1")] == [run.id]
    eventually(lambda: run.jobs["a"].state == "running")
    with pytest.raises(WaitTimeout, match="It goes on"):
        run.wait(0.1)
    with pytest.raises(HeadraceError, match="no result yet"):
        run.output("a")
    with socket.socket() as away:
        away.bind(("127.0.0.1", 0))
        server = Server(f"http://127.0.0.1:{away.getsockname()[1]}", api.token, is_local_stack=True)
        with pytest.raises(WaitTimeout, match="cannot reach"):
            Run(Client(api.workspace, server), run.as_json()).wait(0.1)
    assert (run.cancel().wait().state, run.params) == ("cancelled", {"n": "7"})


def test_lost_answers_make_no_second_run_and_end_no_wait(client, api):
    client.apply(Workflow(name="w", jobs=[Bash(name="a", script="echo 1")]))
    with Relay(api.url) as relay, Client(api.workspace, url=relay.url, token=api.token) as through:
        relay.break_next("POST", "/runs")
        relay.break_next("GET", "wait=")
        assert through.run("w").wait(100).output("a") == "1"
    assert len(client.runs()) == 1


def test_the_token_of_one_server_goes_to_no_other(api, monkeypatch, tmp_path):
    for name, value in {"URL": api.url, "TOKEN": api.token, "DATA": tmp_path}.items():
        monkeypatch.setenv(f"HEADRACE_{name}", str(value))
    assert Client(api.workspace).runs() == []
    with Relay(api.url) as other, pytest.raises(HeadraceError, match="give a token for"):
        Client(url=other.url).runs()
    with pytest.raises(HeadraceError, match="empty"):
        Client(url="")


def test_a_projects_python_is_applied_whole_or_not_at_all(headrace, client):
    headrace.write("headrace.yaml", PROJECT)
    headrace.write("shop/tasks.py", "def double(n):\n    return 2 * n\n")
    flows = """
        from headrace import Python, Workflow
        from shop.tasks import double
        print("building")
        flows = [
            Workflow(name=f"w{n}", jobs=[Python(name="a", call=double, with_={"n": n})])
            for n in (1, 2)
        ]
    """
    file = headrace.write("flows/all.py", flows)
    done = headrace("apply", ".", "--json")
    assert done.stderr == "building\n" and done.stdout.startswith("{")
    assert client.run("w2").wait(check=True).output("a") == 4
    assert {each.change for each in client.apply(headrace.folder)} == {"unchanged"}

    file.write_text(file.read_text().replace("flows = [", "import sys; sys.exit()\nflows = ["))
    headrace.write("flows/other.yaml", "kind: Calendar\nname: c")
    refused = headrace("apply", ".", "--prune", status=1).stderr
    assert "flows/all.py:5: it calls sys.exit" in refused and "Nothing was changed" in refused
    assert (len(list(client.items("workflows"))), list(client.items("calendars"))) == (2, [])


def test_a_frame_comes_back_whole_and_with_its_types(client, api, scratch):
    module = """
import datetime as dt, pyarrow as pa
def make():
    return pa.table({"n": range(2500), "at": [dt.datetime(2027, 1, 4, tzinfo=dt.UTC)] * 2500})
"""
    api.put("files/frames.py", content=module)
    job = Python(name="a", call="frames:make", files="frames.py", env=lend(scratch, "pyarrow"))
    client.apply(Workflow(name="w", jobs=[job]))
    table = client.run("w").wait(check=True).table("a")
    assert (len(table), table[-1]) == (2500, {"n": 2499, "at": datetime(2027, 1, 4, tzinfo=UTC)})
    assert table.to_arrow().num_rows == len(table.to_pandas()) == len(table.to_polars()) == 2500


def test_a_tests_client_applies_only_what_a_run_needs_and_alerts_nobody(headrace, api, stack):
    headrace.write("headrace.yaml", PROJECT)
    definitions = """
        kind: Workspace
        defaults: {alerts: [{when: succeeded, notify: pager}]}
        ---
        {kind: Notifier, name: pager, url: "${secret.pager}"}
        ---
        {kind: Workflow, name: other, jobs: [{name: a, type: bash, script: "echo ${secret.other}"}]}
        ---
        kind: Workflow
        name: child
        jobs: [{name: q, type: query, connection: dw, pool: gpu, sql: select 1 as n}]
        ---
        kind: Workflow
        name: w
        run_as: someone
        alerts: [{when: succeeded, notify: pager}]
        schedules: [{cron: "* * * * *"}]
        events: [{type: landed}]
        jobs: [{name: a, type: workflow, workflow: child}]
        ---
        {kind: Workflow, name: slow, jobs: [{name: a, type: bash, script: sleep 600}]}
    """
    headrace.write("flows/all.yaml", definitions)
    with TrialClient(api.workspace, Server(api.url, api.token), headrace.folder, None) as trial:
        with pytest.raises(Invalid, match=r'headrace.values\["Connection/dw/url"\]'):
            trial.run("w")
        with pytest.raises(Invalid, match=r'set_secret\("other"'):
            trial.run("other")
        trial.values = {"Connection/wd/url": stack.new_database()}
        with pytest.raises(Invalid, match='"Connection/wd/url" names no'):
            trial.run("slow")
        trial.values = {"Connection/dw/url": trial.values["Connection/wd/url"]}
        child = trial.get_run(trial.run("w").wait(check=True).output("a"))
        assert child.table("q") == [{"n": 1}]
        [run] = trial.send_event("landed")
        run.wait(check=True)
        assert {w["name"]: w["started"] for w in trial.items("workflows")} == {
            "w": False,
            "child": False,
        }
        assert list(trial.items("alerts")) == []
        own = Workflow(name="child", jobs=[Query(name="q", connection="dw", sql="select 2 as n")])
        assert {each.name for each in trial.apply(own)} == {"child", "dw"}
        child = trial.get_run(trial.run("w").wait(check=True).output("a"))
        assert child.table("q") == [{"n": 2}]
        slow = trial.run("slow")
        cancel_everything(trial)
        assert slow.state == "cancelled"


def test_the_runs_of_an_unknown_workflow_are_an_error(client):
    client.apply(Workflow(name="orders", jobs=[Bash(name="a", script="true")]), force=True)
    assert client.runs("orders") == []
    with pytest.raises(HeadraceError, match=r'no workflow or script "ordres".*orders'):
        client.runs("ordres")
