import re
import shlex
import signal

import pytest

from tests.integration.cli.relay import Relay
from tests.support.api import bash, ok, query, workflow
from tests.support.jobs import gate

AWKWARD = r"printf '[red]x[/] \033]0;title\007 \033[2J\n'"


def runs(api):
    return ok(api.get("runs"))["items"]


def test_it_prints_outputs_and_tables(headrace, api, warehouse):
    table = query("sums", "select 'a' as k, 1.50 as amount union all select null, 120.00")
    api.apply(workflow(bash("greet", "echo hi ${who}"), table, params={"who": {}}))
    output = headrace("run", "w", "-p", "who=a=b").stdout
    assert "greet  →  hi a=b\n" in output
    assert "k     amount\na       1.50\nNULL  120.00\n" in output
    assert "\x1b" not in output


def test_a_failure_gives_the_error_the_end_of_the_log_and_a_rerun_that_works(
    headrace, api, scratch
):
    script = f"seq 100; cat {scratch}/input"
    api.apply(workflow(bash("first", "echo fine"), bash("load", script, after=["first"])))
    output = headrace("run", "w", status=1).stdout
    assert re.search(r"load failed: exit status 1.*No such file", output)
    assert "│ 100\n" in output
    assert "│ 1\n" not in output
    (scratch / "input").write_text("there")
    rerun = re.search(r"Try again: +headrace (.*)", output)[1]
    assert "load   →  there" in headrace(*shlex.split(rerun), workspace="").stdout


def test_a_failure_is_followed_into_items_and_sub_workflows(headrace, api):
    child = workflow(
        bash("each", "echo at ${item}; [ ${item} = a ]", for_each=["a", "b"]), name="c"
    )
    api.apply(child, workflow({"name": "sub", "type": "workflow", "workflow": "c"}))
    output = headrace("run", "w", status=1).stdout
    assert "sub › each, item 1 (b) failed: exit status 1: line 1\n  │ at b\n" in output


def test_json_is_the_ended_run_and_nothing_else(headrace, api):
    api.apply(workflow(bash("a", "exit 3")))
    assert headrace.json("run", "w", status=1)["state"] == "failed"


def test_detach_prints_the_id_and_a_key_gives_the_same_run(headrace, api):
    api.apply(workflow(bash("a")))
    first, second = (headrace("run", "w", "--detach", "--idempotency-key", "k") for _ in "12")
    (run,) = runs(api)
    assert first.stdout == second.stdout == f"{run['id']}\n"


@pytest.mark.parametrize("text", ["2027-01-04", "20270104", "2027-01-04 00:00"])
def test_a_plan_time_is_in_the_workflows_zone(headrace, api, text):
    api.apply(workflow(bash("a"), timezone="Asia/Shanghai"))
    run = headrace.json("run", "w", "--plan-time", text, "--detach")
    assert run["plan_time"].startswith("2027-01-03T16:00:00")


def test_misuse_starts_nothing(headrace, api):
    api.apply(workflow(bash("a"), name="sales", params={"day": "1"}))
    assert 'Did you mean "sales"?' in headrace.refusal("run", "sails")
    assert "NAME=VALUE" in headrace.refusal("run", "sales", "-p", "day")
    assert "twice" in headrace.refusal("run", "sales", "-p", "day=1", "-p", "day=2")
    assert "dya" in headrace.refusal("run", "sales", "-p", "dya=1")
    assert "UTF-8" in headrace.refusal("run", "sales", "-p", b"day=\xff")
    assert "not a time" in headrace.refusal("run", "sales", "--plan-time", "yesterday")
    assert "1 to 255" in headrace.refusal("run", "sales", "--idempotency-key", "")
    assert "for scripts" in headrace.refusal("run", "sales", "--connection", "db")
    assert runs(api) == []


def test_a_script_runs_alone_even_beside_a_workflow_of_its_name(headrace, api, warehouse):
    script = {"kind": "Script", "name": "w", "language": "sql", "text": "select 6 * 7 as answer"}
    api.apply(script, workflow(bash("a")))
    assert (
        "answer\n    42\n" in headrace("run", "w", "--script", "--connection", "warehouse").stdout
    )


def test_a_pipe_is_told_why_a_job_waits_and_a_cancel_gives_status_1(headrace, api):
    api.apply(workflow(bash("a", pool="gpu")))
    following = headrace.start("run", "w")
    following.wait_for("no executor for bash in pool gpu")
    assert "is cancelled" in headrace("cancel", "w").stdout
    assert following.finish() == 1
    assert "Cancelled" in following.output


def test_ctrl_c_leaves_the_run_going_and_says_how_to_cancel(headrace, api, scratch):
    api.apply(workflow(gate("a", scratch), bash("b", after=["a"])))
    watching = headrace.start("run", "w", terminal=True)
    watching.wait_for("waits for a")
    watching.process.send_signal(signal.SIGINT)
    assert watching.finish() == 130
    (run,) = runs(api)
    assert f"headrace cancel {run['id']}" in watching.output
    (scratch / "open").touch()
    assert "Succeeded" in headrace("show", "--follow", run["id"]).stdout


def test_a_terminal_gets_the_whole_error_while_a_job_waits_for_its_retry(headrace, api):
    error = "the value does not fit, " * 8 + "so change it"
    api.apply(workflow(bash("a", f"echo {error} >&2; exit 1", retry={"max": 1, "interval": "1h"})))
    watching = headrace.start("run", "w", terminal=True)
    watching.wait_for("so change it")
    shown = headrace.start("show", "w", terminal=True)
    shown.finish()
    assert error in shown.output
    headrace("cancel", "w")
    assert watching.finish() == 1
    assert watching.output.count("a will be retried:") == 1


def test_lost_answers_neither_double_the_run_nor_end_the_view(headrace, api):
    api.apply(workflow(bash("a", "echo once")))
    with Relay(api.url) as relay:
        relay.break_next("POST", "/runs")
        relay.break_next("GET", "wait=")
        assert "once" in headrace("run", "w", url=relay.url).stdout
    assert [method for method, _ in relay.requests].count("POST") == 2
    assert len(runs(api)) == 1


def test_a_big_run_takes_a_screenful(headrace, api):
    jobs = [bash(f"j{number}", after=["bad"]) for number in range(300)]
    api.apply(workflow(*jobs, bash("bad", "exit 1")))
    for output in (headrace("run", "w", status=1).stdout, headrace("show", "w").stdout):
        assert "1 failed, 300 skipped" in output
        assert len(output.splitlines()) < 24
    assert "j299" in headrace("show", "w", "--all").stdout


@pytest.mark.parametrize("end", ["", ">&2; exit 1"])
def test_a_jobs_text_never_acts_on_the_terminal(headrace, api, end):
    api.apply(workflow(bash("a", f"{AWKWARD} {end}"), params={"p": "\x1b[2J"}))
    for words in (["run", "w"], ["logs", "w"], ["show", "w", "--json"]):
        watching = headrace.start(*words, terminal=True)
        watching.finish()
        assert "[red]x[/]" in watching.output
        assert not re.search("\x1b]0|\x1b\\[2J|\x07", watching.raw)


def test_a_table_wider_than_the_terminal_loses_no_cell(headrace, api, warehouse):
    api.apply(workflow(query("q", "select repeat('a', 60) as one, repeat('b', 60) as two")))
    watching = headrace.start("run", "w", terminal=True)
    assert watching.finish() == 0
    assert f"one  {'a' * 60}\ntwo  {'b' * 60}\n" in watching.output
