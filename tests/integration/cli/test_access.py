"""Users, members, tokens and pools, from the command."""

from tests.support.api import bash, ok, workflow
from tests.support.people import PASSWORD, acting, at, login, new_user, try_login
from tests.support.waiting import eventually


def row_of(name, done):
    [row] = [line.split() for line in done.stdout.splitlines() if name in line.split()]
    return row


def test_a_user_is_promoted_demoted_disabled_and_enabled(headrace, api):
    name = new_user(api)
    new_user(api, administrator=True)  # the last one cannot be demoted

    def status():
        return set(row_of(name, headrace("user", "list", "--search", name)))

    headrace("user", "promote", name)
    assert "administrator" in status()
    headrace("user", "demote", name)
    headrace("user", "disable", name)
    assert {"administrator", "disabled"} & status() == {"disabled"}
    assert not try_login(api, name).is_success
    headrace("user", "enable", name)
    assert try_login(api, name).is_success


def test_a_password_is_changed_by_its_owner_or_reset(headrace, api):
    name, new = new_user(api, "editor"), "another long password"
    token = login(api, name).token
    me = headrace("whoami", token=token)
    assert me.stdout.startswith(f"{name} at {api.url}, until ")
    assert row_of(api.workspace, me) == [api.workspace, "editor", "*"]

    headrace("user", "password", stdin=f"{PASSWORD}\n{new}\n", token=token)
    session = login(api, name, new)
    made_up = headrace("user", "reset", name).stdout.strip()
    assert session.get(at(api, "me")).status_code == 401
    assert try_login(api, name, made_up).is_success


def test_a_member_is_added_limited_and_removed_and_the_audit_log_shows_it(headrace):
    grants = ("--grant", "connection/a", "--grant", "connection/b")
    headrace("member", "add", "bot", "--service", "--role", "editor", *grants)
    assert "is not among the grants" in headrace.refusal("member", "revoke", "bot", "secret/x")
    headrace("member", "revoke", "bot", "connection/a")
    assert row_of("bot", headrace("member", "list")) == ["bot", "service", "editor", "connection/b"]
    assert headrace("member", "remove", "bot").stdout.startswith("Removed bot.")
    assert headrace.json("member", "list")["items"] == []
    assert 'role="editor"' in headrace("audit", "--action", "member.").stdout


def test_a_token_is_listed_until_it_is_revoked(headrace, api):
    made = headrace.json("token", "create", "bot")
    assert row_of("viewer", headrace("token", "list"))[:3] == [str(made["id"]), "bot", "bot"]
    headrace("token", "revoke", str(made["id"]))
    assert acting(api, made["token"]).get("workflows").status_code == 401
    assert headrace.json("token", "list")["items"] == []


def test_a_workspace_is_given_pools(headrace, api):
    pools = ("workspace", "pools", api.workspace)
    new_user(api, "viewer")
    assert headrace(*pools, "--add", "gpu").stdout.split() == ["default", "gpu"]
    assert headrace(*pools, "--remove", "default").stdout.split() == ["gpu"]
    assert "is not among its pools" in headrace.refusal(*pools, "--remove", "default")


def test_the_link_to_the_console_holds_the_token_where_no_server_sees_it(headrace, api):
    address, _, fragment = headrace("console").stdout.strip().partition("#")
    assert (address, api.token in fragment) == (f"{api.url}/", True)


def test_a_runs_only_approval_is_decided_without_its_name(headrace, api):
    api.apply(workflow({"name": "ok", "type": "approval"}), workflow(bash("a"), name="plain"))
    run, token = api.start(), login(api, new_user(api, "operator")).token
    eventually(lambda: ok(api.get(f"runs/{run['id']}/approvals"))["items"])
    assert "Approved ok." in headrace("approve", run["id"], token=token).stdout
    assert api.finish(run)["state"] == "succeeded"
    plain = api.start("plain")["id"]
    assert "has no approval job" in headrace.refusal("approve", plain, status=1)
