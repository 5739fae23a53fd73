"""Secrets, lists, previews and workspaces."""

import hashlib

import pytest

from tests.support.api import bash, ok, workflow


def digest_of_secret(api):
    digest = bash("a", 'printf %s "$S" | sha256sum | cut -c-64', env={"S": "${secret.s}"})
    return api.run_jobs(digest)["jobs"][0]["output"]


@pytest.mark.parametrize(
    ("words", "stdin", "value"),
    [
        (["from the line"], "", "from the line"),
        ([], "\ufeff spaced out \r\n", " spaced out "),
        ([], "BEGIN KEY\nEND KEY\n", "BEGIN KEY\nEND KEY\n"),
    ],
)
def test_a_secret_arrives_as_it_was_meant(headrace, api, words, stdin, value):
    headrace("secret", "set", "s", *words, stdin=stdin)
    assert digest_of_secret(api) == hashlib.sha256(value.encode()).hexdigest()


def test_a_secret_typed_at_a_terminal_is_not_shown(headrace, api):
    asking = headrace.start("secret", "set", "s", terminal=True)
    asking.wait_for("Value")
    asking.type("hunter2")
    assert asking.finish() == 0
    assert "hunter2" not in asking.output
    assert digest_of_secret(api) == hashlib.sha256(b"hunter2").hexdigest()


def test_secrets_are_listed_and_deleted_and_never_empty(headrace, api):
    api.secret("s", "hunter2")
    assert "empty" in headrace.refusal("secret", "set", "s")
    assert headrace("secret", "list").stdout.splitlines()[1].startswith("s  ")
    headrace("secret", "delete", "s")
    assert headrace.json("secret", "list") == {"items": []}


def test_a_name_never_reaches_another_route(headrace, api):
    for words in (["secret", "delete", ".."], ["delete", "workflow", "w/draft"]):
        assert "not a name" in headrace.refusal(*words)
    assert ok(api.get(api.root))["name"] == api.workspace


def test_lists_are_filtered(headrace, api):
    marks = {"tags": ["x", "y"], "labels": {"team": "a"}, "owner": "ada", "description": "Orders"}
    api.apply(workflow(bash("a"), name="one", **marks), workflow(bash("a"), name="two", tags=["x"]))
    filters = "--tag x --tag y", "--label team=a", "--owner ada", "--search orders"
    for words in map(str.split, filters):
        assert [each["name"] for each in headrace.json("workflows", *words)["items"]] == ["one"]


def test_a_list_goes_past_the_first_page(headrace, api):
    script = {"kind": "Script", "language": "bash", "text": "true"}
    api.apply(*(script | {"name": f"s{number}"} for number in range(1001)))
    assert len(headrace("scripts").stdout.splitlines()) == 1 + 1001


def test_connections_are_listed_without_passwords_and_deleted(headrace, api):
    api.apply({"kind": "Connection", "name": "db", "url": "postgresql://me:hunter2@db/x"})
    assert "postgresql://me:***@db/x" in headrace("connections").stdout
    headrace("delete", "connection", "db")
    assert "No connections" in headrace("connections").stderr


def test_executors_are_listed(headrace):
    assert "default" in headrace("executors").stdout


def test_a_workspace_is_created_listed_and_deleted(headrace, api):
    name = f"{api.workspace}-more"
    headrace("workspace", "create", name)
    assert name in headrace("workspace", "list").stdout
    asking = headrace.start("workspace", "delete", name, terminal=True)
    asking.wait_for("runs, files and secrets?")
    asking.type("n")
    assert asking.finish() == 1
    headrace("workspace", "delete", name)
    assert name not in headrace("workspace", "list").stdout


def test_preview_is_the_same_for_a_file_and_for_what_is_stored(headrace):
    params = {"day": "$[yyyymmdd-1]", "key": {"value": "hunter2", "masked": True}, "who": {}}
    headrace.write("w.json", workflow(bash("a"), params=params))
    words = "--from", "2027-03-01", "-p", "who=me"
    before = headrace("preview", "w.json", *words).stdout
    assert before.endswith("  day  20270228\n  key  ***\n  who  me\n")
    headrace("apply", "w.json")
    assert headrace("preview", "w", *words).stdout == before
    assert "who" in headrace.json("preview", "w", status=1)["items"][0]["errors"][0]
