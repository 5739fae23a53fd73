"""What the command does before it has a server."""

import json
import os
import re
import socket
import subprocess
import sys
from importlib.metadata import version

import pytest

from headrace_cli.main import SUMMARIES, main
from tests.integration.cli.relay import Relay
from tests.support.api import bash, workflow
from tests.support.command import headrace as run_command
from tests.support.stack import HEADRACE, environment

HEAVY = {"aio_pika", "alembic", "asyncpg", "cryptography", "fastapi", "sqlalchemy", "uvicorn"}


def imported(headrace, *words):
    done = headrace(*words, env={"PYTHONPROFILEIMPORTTIME": "1"})
    return set(re.findall(r"\| +(\w+)", done.stderr))


def test_help_and_validate_import_no_heavy_library(offline):
    offline.write("w.json", workflow(bash("a")))
    for words in (["--help"], ["validate", "w.json"]):
        found = imported(offline, *words)
        assert "typer" in found
        assert not found & {*HEAVY, "httpx", "rich"}


def test_running_a_workflow_imports_nothing_of_the_services(headrace, api):
    api.apply(workflow(bash("a")))
    found = imported(headrace, "run", "w")
    assert "httpx" in found
    assert not found & {*HEAVY, "pygments", "ruamel"}


@pytest.mark.parametrize("name", SUMMARIES)
def test_every_command_has_help_that_fits_80_columns(monkeypatch, capsys, name):
    monkeypatch.setattr(sys, "argv", ["headrace", name, "--help"])
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit, match=r"^0$"):
        main()
    text = capsys.readouterr().out
    assert SUMMARIES[name] in text
    assert max(map(len, text.splitlines())) <= 80


def test_version_is_that_of_the_package(offline):
    assert offline("--version").stdout == f"headrace {version('headrace')}\n"


def test_a_misspelt_command_gets_a_suggestion(offline):
    assert 'Did you mean "apply"?' in offline.refusal("aply")


def test_schema_needs_no_server(offline):
    assert "Workflow" in json.loads(offline("schema").stdout)["$defs"]


def test_serve_names_the_settings_that_are_missing(offline):
    refusal = offline.refusal("serve", "executor")
    assert "`headrace up`" in refusal and "HEADRACE_BROKER_URL" in refusal
    assert "`headrace up --data /no/where`" in offline.refusal(
        "serve", "executor", "--data", "/no/where"
    )
    assert "executor" in offline.refusal("serve", "api", "--pool", "gpu")


def test_an_executor_joins_a_local_stack_with_no_variable(stack, api):
    api.apply(workflow(bash("a", "echo joined", pool=api.workspace)))
    command = [HEADRACE, "serve", "executor", "--data", stack.data, "--pool", api.workspace]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.DEVNULL) as executor:
        try:
            assert api.run()["jobs"][0]["output"] == "joined"
        finally:
            executor.terminate()


def test_an_executor_meant_for_another_server_does_not_join_the_local_stack(stack):
    refusal = run_command("serve", "executor", status=2, data=stack.data, url="http://127.0.0.1:1")
    assert "so set HEADRACE_BROKER_URL" in refusal


def test_with_no_stack_it_says_how_to_start_one(offline):
    assert "`headrace up`" in offline.refusal("runs")


def test_it_finds_the_local_stack_and_passes_by_a_proxy(offline, stack, api):
    api.apply(workflow(bash("a")))
    with Relay(stack.url) as proxy:
        env = {"http_proxy": proxy.url, "no_proxy": ""}
        listed = offline.json("workflows", "-w", api.workspace, data=stack.data, env=env)
    assert [each["name"] for each in listed["items"]] == ["w"]
    assert proxy.requests == []


def test_the_local_token_goes_to_no_other_address(offline, stack):
    with Relay(stack.url) as other:
        assert "set HEADRACE_TOKEN" in offline.refusal("runs", data=stack.data, url=other.url)
    assert other.requests == []


def test_a_wrong_token_is_named_and_not_shown(headrace):
    for token in ("hunter2-hunter2", "hunter2\nhunter2", "hunter2-é"):
        line = headrace.refusal("runs", token=token)
        assert "HEADRACE_TOKEN" in line
        assert "hunter2" not in line


def test_a_server_that_is_down_gives_one_line(headrace):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        assert f"cannot reach Headrace at {url}" in headrace.refusal("run", "w", url=url, status=1)


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1", "http://me:hunter2@127.0.0.1", "http://127.0.0.1:x"]
)
def test_a_malformed_url_is_named(headrace, url):
    line = headrace.refusal("runs", url=url)
    assert "HEADRACE_URL" in line
    assert "hunter2" not in line


def test_a_url_with_a_wrong_path_is_named(headrace, api):
    assert "Check HEADRACE_URL" in headrace.refusal("runs", url=f"{api.url}/api/v1")


def test_the_workspace_option_wins_before_or_after_the_command(headrace):
    for words in (["-w", "nowhere", "runs"], ["runs", "--workspace", "nowhere"]):
        assert 'no workspace "nowhere"' in headrace.refusal(*words)


def test_an_empty_workspace_option_never_means_the_default_one(headrace):
    assert "empty" in headrace.refusal("-w", "", "runs")
    assert "not a name" in headrace.refusal("runs", "-w", "")


@pytest.mark.parametrize("words", [["schema"], ["workspace", "list"]])
def test_a_closed_pipe_is_quiet(headrace, words):
    reading, writing = os.pipe()
    os.close(reading)
    env = environment(**headrace.settings)
    done = subprocess.run([HEADRACE, *words], stdout=writing, stderr=subprocess.PIPE, env=env)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
