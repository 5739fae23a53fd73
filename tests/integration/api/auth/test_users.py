import json

import pytest

from tests.integration.cli.shell import Headrace
from tests.support.api import bash, ok, workflow
from tests.support.people import PASSWORD, acting, at, login, new_user, refusal, service, try_login
from tests.support.waiting import eventually


def is_in(client):
    return client.get(at(client, "me")).status_code != 401


def test_sessions_end_with_a_logout_a_new_password_or_the_user(stack, api):
    name = new_user(api, "editor")
    first, second = login(api, name), login(api, name)
    me = ok(first.get(at(api, "me")))
    assert me["workspaces"] == [{"name": api.workspace, "role": "editor", "grants": ["*"]}]
    assert (
        stack.sql("select password_hash from users where name = %s", name)[0][0][:9] == "$argon2id"
    )
    personal = acting(api, ok(first.post("tokens", json={"name": "t", "personal": True}))["token"])

    def change(current, new):
        return first.put(at(api, "me/password"), json={"current": current, "new": new})

    assert "at least 12" in refusal(change(PASSWORD, "short"), 422)
    assert "wrong" in refusal(change("a guess", "another long password"))
    ok(change(PASSWORD, "another long password"))
    assert (is_in(first), is_in(second), is_in(personal)) == (True, False, True)
    ok(first.post(at(api, "logout")))
    assert not is_in(first)

    made_up = ok(api.post(at(api, f"users/{name}/password")))["password"]
    assert not is_in(personal)
    third = login(api, name, made_up)
    ok(api.patch(at(api, f"users/{name}"), json={"disabled": True}))
    answers = [try_login(api, each, made_up) for each in (name, "nobody", "admin")]
    assert {(each.status_code, each.text) for each in answers} == {(401, answers[0].text)}
    ok(api.patch(at(api, f"users/{name}"), json={"disabled": False}))
    assert not is_in(third)

    log = ok(api.get(at(api, "audit"), params={"identity": name}))["items"]
    assert {("login", False), ("login", True), ("logout", False), ("password.change", True)} <= {
        (each["action"], each["refused"]) for each in log
    }
    stored = str(
        stack.sql("select audit::text from audit union all select tokens::text from tokens")
    )
    assert not any(each in stored for each in (PASSWORD, made_up, "nobody", third.token))


def test_guesses_are_throttled_and_lock_out_only_their_address(api):
    name, address = new_user(api), f"2001:db8:1::{api.workspace[-4:]}"
    statuses = [try_login(api, name, "a guess", address).status_code for _ in range(10)]
    throttled = try_login(api, name, PASSWORD, address)

    assert statuses == [401] * 10
    assert throttled.status_code == 429
    assert 0 < int(throttled.headers["Retry-After"]) <= 600
    assert try_login(api, name).status_code == 200


def test_nobody_hands_out_more_than_they_hold(api):
    name = new_user(api, "operator")
    user, boss = login(api, name), service(api, "boss", "admin", expires_in="1h")

    def token(client, **body):
        return client.post("tokens", json={"name": "t", **body})

    assert "needs the role admin" in refusal(token(user))
    assert "needs the role editor" in refusal(token(user, personal=True, role="editor"))
    personal = acting(api, ok(token(user, personal=True, role="operator"))["token"])
    assert "not by a token" in refusal(token(personal, personal=True))
    assert "name of a user" in refusal(token(boss, name=name), 409)
    assert "bootstrap" in refusal(token(boss, name="admin"), 409)
    assert "already" in refusal(api.post(at(api, "users"), json={"name": "boss"}), 409)
    made = ok(token(boss, expires_in="700d"))
    assert made["expires_at"][:13] <= ok(boss.get(at(api, "me")))["expires_at"][:13] + "~"
    assert "Raise it first" in refusal(token(boss, role="admin"), 409)
    assert [each["identity"] for each in ok(user.get("tokens"))["items"]] == [name]
    assert user.delete(f"tokens/{made['id']}").status_code == 404

    ok(api.put(f"members/{name}", json={"role": "viewer"}))
    assert ok(personal.get(at(api, "me")))["workspaces"][0]["role"] == "viewer"
    ok(api.delete(f"members/{name}"))
    assert (is_in(personal), user.get("runs").status_code) == (False, 404)
    ok(boss.delete(f"tokens/{made['id']}"))
    assert not is_in(acting(api, made["token"]))
    brief = acting(api, ok(token(boss, expires_in=1))["token"])
    eventually(lambda: not is_in(brief))


def test_a_token_for_one_workflow_starts_it_and_follows_its_own_runs(api):
    api.apply(workflow(bash("a", "echo hi")), workflow(bash("a"), name="other"))
    hook = service(api, "hook", "trigger", workflow="w")
    theirs = ok(api.post("workflows/w/runs", headers={"Idempotency-Key": "k"}))

    run = hook.run()
    assert (run["state"], run["created_by"], run["run_as"]) == ("succeeded", "hook", "admin")
    assert "hi" in hook.logs(run, "a")
    assert hook.get(f"runs/{theirs['id']}").status_code == 404
    assert theirs["id"] not in hook.post("workflows/w/runs", headers={"Idempotency-Key": "k"}).text
    assert 'only start workflow "w"' in refusal(hook.post("workflows/other/runs"))
    assert "editor" in refusal(hook.post("workflows/w/runs", json={"draft": True}))
    assert "operator" in refusal(hook.post("workflows/w/runs", json={"only": ["a"]}))


def test_every_change_is_in_the_audit_log_once_and_no_value_is(api):
    editor = service(api, "ed", "editor")
    definition = workflow(bash("a", "exit 1"), params={"pin": {"value": "v4lue", "masked": True}})
    editor.secret("s", "v4lue")
    editor.apply(definition, dry_run=True)
    editor.apply(definition)
    ok(editor.post("preview", json={"workflow": "w"}))
    run = editor.run(params={"pin": "v4lue"})
    editor.command(run, "jobs/a/mark", state="succeeded")
    ok(editor.post("workflows/w/stop"))
    ok(editor.put("files/f", content="v4lue"))
    ok(editor.post("events", params={"type": "t"}, json="v4lue"))
    assert editor.delete("secrets/none").status_code == 404
    refusal(editor.get("members"))

    log = ok(api.get("audit", params={"identity": "ed"}))["items"][::-1]
    assert [(each["action"], each["target"], each["refused"]) for each in log] == [
        ("secret.put", "secrets/s", False),
        ("definitions.apply", "apply", False),
        ("run.start", "workflows/w/runs", False),
        ("run.mark", f"runs/{run['id']}/jobs/a/mark", False),
        ("workflow.stop", "workflows/w/stop", False),
        ("file.upload", "files/f", False),
        ("event.send", "events", False),
        ("read", "members", True),
    ]
    assert log[1]["detail"]["changes"][0]["version"] == 1
    assert log[2]["detail"] == {"run": run["id"], "params": ["pin"]}
    shown = [
        json.dumps(log),
        editor.get("export").text,
        editor.post("preview", json={"workflow": "w"}).text,
    ]
    assert "v4lue" not in "".join(shown)


def test_the_command_signs_in_and_manages_access(api, tmp_path):
    api.apply(workflow(bash("a", "echo hi")))
    admin = Headrace(tmp_path, url=api.url, token=api.token, workspace=api.workspace)
    own, name = Headrace(tmp_path, url=api.url, workspace=api.workspace), f"u{api.workspace}"
    home = {"env": {"XDG_CONFIG_HOME": str(tmp_path)}}

    password = admin("user", "create", name).stdout
    admin("member", "set", name, "--role", "admin")
    own("login", "--user", name, stdin=password, **home)
    assert (tmp_path / "headrace/login.json").stat().st_mode & 0o077 == 0
    token = own("token", "create", "hook", "--workflow", "w", **home).stdout.strip()
    assert "hi" in own("run", "w", token=token, **home).stdout
    assert own.json("audit", "--by", name, **home)["items"][0]["action"] == "token.create"
    ok(api.put("members/hook", json={"grants": []}))
    assert "pool/default, pool/gpu" in own("member", "grant", "hook", "pool/gpu", **home).stdout
    pools = ("pool/default", "pool/gpu")
    assert "no pool has pool/default" in own.refusal("member", "revoke", "hook", *pools, **home)
    own("logout", **home)
    assert "headrace login" in own.refusal("whoami", **home)


@pytest.mark.parametrize("ending", ["tokens/{id}", "members/watcher"])
def test_a_live_log_ends_when_its_reader_loses_access(api, ending):
    run = api.apply(workflow(bash("a", "echo first; sleep 600"))) and api.start()
    watcher = service(api, "watcher", "viewer")
    with watcher.stream("GET", f"runs/{run['id']}/jobs/a/logs?follow=true&stream=run") as answer:
        lines = answer.iter_lines()
        assert next(lines) == "first"
        ok(api.delete(ending.format(**ok(api.get("tokens"))["items"][0])))
        assert list(lines) == []
    api.command(run, "cancel")
