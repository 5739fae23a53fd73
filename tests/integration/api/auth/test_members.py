"""A member is added once, names differ by more than case, and an admin always remains."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.support.api import Api, ok
from tests.support.people import PASSWORD, at, login, new_user, refusal, service, try_login
from tests.support.ports import free_port
from tests.support.stack import is_ready
from tests.support.waiting import eventually


def at_once(*requests):
    with ThreadPoolExecutor(len(requests)) as pool:
        return sorted(pool.map(lambda send: send().status_code, requests))


def test_adding_a_member_again_says_their_role_and_changes_nothing(api):
    name = new_user(api)
    added = ok(api.post("members", json={"name": name.upper(), "role": "editor"}))
    assert (added["name"], added["if_removed"]) == (name, None)
    assert "with the role editor" in refusal(api.post("members", json={"name": name}), 409)
    assert ok(api.get(f"members/{name}"))["role"] == "editor"
    assert ok(api.put(f"members/{name}", json={"role": "viewer"}))["role"] == "viewer"


def test_the_last_admin_of_a_workspace_stays(api):
    ada, bob = new_user(api, "admin"), new_user(api, "admin")
    service(api, "ci", "admin")
    assert at_once(
        lambda: api.delete(f"members/{ada}"),
        lambda: api.put(f"members/{bob}", json={"role": "viewer"}),
    ) in ([200, 409], [204, 409])
    members = ok(api.get("members", params={"search": "USER-"}))["items"]
    (last,) = (each["name"] for each in members if each["role"] == "admin")
    own = login(api, last)
    for refused in (
        own.delete(f"members/{last}"),
        own.put(f"members/{last}", json={"role": "editor"}),
        api.patch(at(api, f"users/{last}"), json={"disabled": True}),
    ):
        assert f'last admin of workspace "{api.workspace}"' in refusal(refused, 409)
    new_user(api, "admin")
    ok(own.delete(f"members/{last}"))


def test_the_last_administrator_stays(stack, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    own = {"database_url": stack.new_database(), "files": tmp_path, "bootstrap_token": stack.token}
    with stack.serve("api", port=port, **own):
        eventually(lambda: is_ready(url), 120)
        with closing(Api(url, stack.token)) as api:
            ada, bob = (at(api, f"users/{new_user(api, administrator=True)}") for _ in "ab")
            assert at_once(
                lambda: api.patch(ada, json={"disabled": True}),
                lambda: api.patch(bob, json={"administrator": False}),
            ) == [200, 409]


def test_names_differ_by_more_than_case_and_signing_in_ignores_it(api):
    name = f"Véra-{uuid.uuid4().hex[:8]}"

    def create(name):
        return api.post(at(api, "users"), json={"name": name, "password": PASSWORD})

    assert at_once(lambda: create(name), lambda: create(name.upper())) == [201, 409]
    made = ok(login(api, name.lower()).get(at(api, "me")))["name"]
    assert made in (name, name.upper())
    service(api, bot := f"bot-{name}", "viewer")
    for refused in (
        create(name.lower()),
        create(bot.upper()),
        api.post("members", json={"name": bot.upper(), "service": True}),
        api.post("tokens", json={"name": name.lower()}),
    ):
        assert "more than case" in refusal(refused, 409)
    assert "bootstrap" in refusal(create("Admin"), 409)


def test_a_user_or_a_member_is_named_in_any_case(api):
    name = new_user(api, "viewer")
    service(api, "Bot", "viewer")
    assert ok(api.put("members/bot", json={"role": "editor"}))["name"] == "Bot"
    assert ok(api.get("members/BOT"))["role"] == "editor"
    ok(api.delete(f"members/{name.upper()}"))
    assert [each["name"] for each in ok(api.get("members"))["items"]] == ["Bot"]
    assert ok(api.get("audit"))["items"][0]["target"] == f"members/{name}"
    reset = ok(api.post(at(api, f"users/{name.upper()}/password")))
    assert (reset["name"], try_login(api, name).status_code) == (name, 401)
    assert ok(api.patch(at(api, f"users/{name.upper()}"), json={"disabled": True}))["disabled"]


def test_workspaces_differ_by_more_than_case(api):
    def create(name):
        return api.post(at(api, "workspaces"), json={"name": name})

    name = f"été-{api.workspace}"
    assert at_once(lambda: create(name), lambda: create(name.upper())) == [201, 409]
    for refused in (create("Default"), api.put(at(api, f"workspaces/{name.title()}"))):
        assert "more than case" in refusal(refused, 409)


def test_guesses_count_against_a_name_in_any_case(api):
    stranger, address = f"no-{uuid.uuid4().hex}", f"2001:db8:1::{uuid.uuid4().hex[:4]}"
    for _ in range(10):
        try_login(api, stranger, address=address)
    assert try_login(api, stranger.upper(), address=address).status_code == 429


def test_a_stored_pair_that_differs_only_by_case_keeps_working(api, stack):
    lower = new_user(api)
    stack.sql(
        "insert into users (name, password_hash) select upper(name), password_hash from users"
        " where name = %s",
        lower,
    )
    for name, role in ((lower, "viewer"), (lower.upper(), "editor")):
        ok(api.post("members", json={"name": name, "role": role}))
        me = ok(login(api, name).get(at(api, "me")))
        assert (me["name"], me["workspaces"][0]["role"]) == (name, role)
    assert try_login(api, lower.title()).status_code == 401
    ok(api.delete(f"members/{lower}"))
    assert api.delete(f"members/{lower}").status_code == 404  # and the other stays
