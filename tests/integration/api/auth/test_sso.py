import json
import uuid
from contextlib import closing
from datetime import timedelta
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx
import pytest

from tests.support.api import ok
from tests.support.oidc import provider
from tests.support.people import acting, at, new_user, refusal, try_login
from tests.support.ports import free_port
from tests.support.stack import is_ready
from tests.support.waiting import eventually


class Browser:
    """It begins at one replica of the api, and comes back to another."""

    def __init__(self, http, api, issuer, first, second):
        self.http, self.api, self.issuer, self.first, self.second = http, api, issuer, first, second

    def begin(self, query=""):
        return self.http.get(f"{self.first}/api/v1/login/sso{query}").headers["location"]

    def consent(self, url, subject, **claims):
        ok(self.http.put(f"{self.issuer}/users/{subject}", json=claims))
        return self.http.post(url, data={"sub": subject}).headers["location"]

    def finish(self, callback):
        assert callback.startswith(self.second)
        ending = urlsplit(self.http.get(callback).headers["location"])
        assert ending.path == "/"
        return {key: value for key, (value,) in parse_qs(ending.fragment).items()}

    def session(self, subject, **claims):
        return acting(self.api, self.finish(self.consent(self.begin(), subject, **claims))["token"])

    def sign_in(self, subject, **claims):
        return ok(self.session(subject, **claims).get(at(self.api, "me")))

    def personal_token(self, subject, **claims):
        wanted = {"name": "laptop", "personal": True, "role": "editor"}
        made = ok(self.session(subject, **claims).post("tokens", json=wanted))
        return acting(self.api, made["token"])


@pytest.fixture(scope="module")
def browser(stack):
    ports = [free_port(), free_port()]
    urls = [f"http://127.0.0.1:{port}" for port in ports]
    with (
        closing(stack.api()) as api,
        provider() as issuer,
        httpx.Client(trust_env=False, timeout=60) as http,
    ):
        roles = {"ops": "administrator", "bi": {api.workspace: "viewer"}}
        settings = {
            "bootstrap_token": stack.token,
            "public_url": urls[1],
            "oidc_issuer": issuer,
            "oidc_client_id": "headrace",
            "oidc_client_secret": "shh",
            "oidc_check_interval": "1s",
            "oidc_roles": json.dumps(roles | {"eng": {api.workspace: "editor", "absent": "admin"}}),
        }
        with (
            stack.serve("api", port=ports[0], **settings),
            stack.serve("api", port=ports[1], **settings),
        ):
            eventually(lambda: all(map(is_ready, urls)), 120)
            yield Browser(http, api, issuer, *urls)


def roles(me):
    return [each["role"] for each in me["workspaces"]]


def test_groups_give_roles_at_each_sign_in(browser):
    api, subject = browser.api, uuid.uuid4().hex
    assert (
        ok(browser.http.get(f"{browser.first}/api/v1/login"))["sso"]["url"] == "/api/v1/login/sso"
    )
    me = browser.sign_in(subject, email=f"{subject}@example.com", groups=["bi", "eng", "other"])
    assert (me["name"], me["kind"], roles(me)) == (f"{subject}@example.com", "sso", ["editor"])
    ok(api.put(f"members/{me['name']}", json={"grants": ["secret/open"]}))
    assert browser.sign_in(subject, groups=["ops"])["administrator"]
    after = browser.sign_in(subject, email="renamed@example.com", groups=[])
    assert (after["name"], after["administrator"], roles(after)) == (me["name"], False, [])
    assert me["name"] not in api.get("members").text
    assert api.delete(f"members/{me['name']}").status_code == 404
    (back,) = browser.sign_in(subject, groups=["eng"])["workspaces"]
    assert back["grants"] == ["secret/open"]

    ok(api.put(f"members/{me['name']}", json={"role": "operator"}))
    assert roles(browser.sign_in(subject, groups=["bi"])) == ["operator"]
    pasted = browser.http.get(browser.consent(browser.begin("?command=true"), subject)).text
    assert ok(acting(api, pasted.split()[-1]).get(at(api, "me")))["name"] == me["name"]
    ok(api.patch(at(api, f"users/{me['name']}"), json={"disabled": True}))
    assert "disabled" in browser.finish(browser.consent(browser.begin(), subject))["error"]


def test_a_name_in_another_case_is_not_theirs_and_a_removal_warns_of_a_return(browser):
    email = f"{uuid.uuid4().hex}a@example.com"
    first = browser.sign_in(uuid.uuid4().hex, email=email, groups=["eng"])
    second = browser.sign_in(uuid.uuid4().hex, email=email.upper(), groups=[])
    assert (first["name"], "+" in second["name"], roles(second)) == (email, True, [])
    assert "will be back" in ok(browser.api.get(f"members/{email}"))["if_removed"]


@pytest.mark.parametrize(("group", "is_administrator"), [("/ops", True), ("/guests/ops", False)])
def test_a_group_may_come_as_keycloaks_path(browser, group, is_administrator):
    assert browser.sign_in(uuid.uuid4().hex, groups=[group])["administrator"] is is_administrator


@pytest.mark.parametrize("pointer", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_groups_that_are_left_out_take_no_role_away(browser, pointer):
    subject = uuid.uuid4().hex
    name = browser.sign_in(subject, groups=["eng"])["name"]
    ending = browser.finish(browser.consent(browser.begin(), subject, **pointer))
    assert "left out your groups" in ending["error"]
    assert ok(browser.api.get(f"members/{name}"))["role"] == "editor"


def test_userinfo_about_another_subject_is_refused(browser):
    assert "error" in browser.finish(browser.consent(browser.begin(), "mistaken"))


def test_tokens_follow_the_provider_with_no_sign_in(browser):
    api, subject = browser.api, uuid.uuid4().hex
    assert "offline_access" in browser.begin()
    laptop = browser.personal_token(subject, groups=["eng"])
    session = browser.session(subject, groups=["eng"])
    ok(browser.http.put(f"{browser.issuer}/users/{subject}", json={"groups": ["bi"]}))
    eventually(lambda: roles(ok(laptop.get(at(api, "me")))) == ["viewer"])

    ok(browser.http.post(f"{browser.issuer}/users/{subject}/revoke-tokens"))
    eventually(lambda: session.get("runs").status_code == 401)
    assert "has signed in by single sign-on" in refusal(laptop.get("runs"), 401)
    entries = ok(api.get(at(api, "audit"), params={"action": "user."}))["items"]
    theirs = [each["action"] for each in entries if subject in each["target"]]
    assert theirs == ["user.suspend", "user.change"]

    browser.sign_in(subject, groups=["bi"])
    assert (laptop.get("runs").status_code, session.get("runs").status_code) == (200, 401)


def test_a_user_is_confirmed_only_while_the_provider_shows_their_groups(browser, stack):
    subject, shown = uuid.uuid4().hex, "renewed-with-id-token"
    for each in (subject, shown):
        browser.personal_token(each, groups=["eng"], email=f"{each}@example.com")
        ok(browser.http.put(f"{browser.issuer}/users/{each}", json={}))
    until = "select confirmed_until from users where subject = %s"
    before = stack.sql(until, shown)
    eventually(lambda: stack.sql(until, shown) > before)
    lag = "select checked_at + interval '12 hours' - confirmed_until from users where subject = %s"
    eventually(lambda: stack.sql(lag, subject)[0][0] > timedelta(seconds=1))


def test_a_user_whom_the_provider_cannot_be_asked_about_must_sign_in_again(browser, stack):
    subject = uuid.uuid4().hex
    laptop = browser.personal_token(subject, groups=["eng"])
    as_0_1_0_left_them = """update users set refresh_token = null, confirmed_until = null,
        signed_in_at = now() - %s * interval '1 hour' where subject = %s"""
    for hours, status in ((11, 200), (13, 401)):
        stack.sql(as_0_1_0_left_them, hours, subject)
        assert laptop.get("runs").status_code == status


def test_an_outside_identity_never_becomes_another_user(browser):
    api, local = browser.api, new_user(browser.api, "admin")
    for name in (local, "admin"):
        me = browser.sign_in(uuid.uuid4().hex, email=name)
        assert (me["name"], roles(me)) == (f"{name}@sso", [])
    twin = browser.sign_in(uuid.uuid4().hex, email=local)["name"]
    assert twin.startswith(f"{local}+")
    assert browser.sign_in("u1", email="ceo@example.com", email_verified=False)["name"] == "u1@sso"
    assert "single sign-on" in refusal(api.post(at(api, "users/u1@sso/password")), 409)
    assert try_login(api, "u1@sso", "").status_code == 401


@pytest.mark.parametrize("key", ["state", "nonce", "code_challenge"])
def test_an_answer_to_another_request_is_refused(browser, key):
    url = urlsplit(browser.begin())
    query = urlencode(parse_qs(url.query) | {key: ["x" * 43]}, doseq=True)
    assert "error" in browser.finish(browser.consent(url._replace(query=query).geturl(), "u2"))


def test_a_callback_works_once_and_only_in_its_browser(browser):
    callback = browser.consent(browser.begin(), "u3")
    cookies = httpx.Cookies(browser.http.cookies)
    browser.http.cookies.clear()
    assert "not begun here" in browser.finish(callback)["error"]
    for expected in ("token", "error"):
        browser.http.cookies = httpx.Cookies(cookies)
        assert expected in browser.finish(callback)
