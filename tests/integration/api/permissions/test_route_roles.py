"""Every route in the OpenAPI document, as everybody."""

import re
from contextlib import closing

from headrace.access.roles import Role
from tests.support.api import bash, ok, workflow
from tests.support.people import acting, at, login, new_user, service
from tests.support.waiting import eventually

PUBLIC = re.compile(r"/healthz|/readyz|/api/v1/login.*|/api/v1/drivers/.*")
# What a role below editor may send that is no GET. Adding to this is a decision.
CHANGES = {
    "viewer": {"/preview", "/preview/schedule", "/check", "/tokens", "/tokens/{token}"}
    # Each approval says itself who may decide it.
    | {"/runs/{run}/jobs/{job}/approve", "/runs/{run}/jobs/{job}/reject"},
    "trigger": {"/workflows/{name}/runs", "/events"},
}
OF_OPERATORS = re.compile(
    r".*/(cancel|rerun|mark|accept|start|stop|restart|replay|backfills|loaded-files.*|preview/runs|preview/workflows|watermarks/.*|replication-slots/.*)"
)
ROOT = "/api/v1/workspaces/{workspace}"


def operations(api):
    paths = ok(api.get(f"{api.url}/openapi.json"))["paths"]
    found = [(m.upper(), path, each) for path in paths for m, each in paths[path].items()]
    assert len(found) > 150
    return [(method, path, each.get("x-needs")) for method, path, each in found]


def test_every_route_states_what_it_needs(api):
    for method, path, need in operations(api):
        assert need or path.startswith("/api/v1/attempts/"), f"{method} {path} lacks @needs"
        assert (need == "anyone") == bool(PUBLIC.fullmatch(path)), path
        assert need not in list(Role) or path.startswith(ROOT), path
        assert need != "signed_in" or not path.startswith(ROOT), path
        if method != "GET" and need in CHANGES:
            assert path.removeprefix(ROOT) in CHANGES[need], path
        assert need != "operator" or OF_OPERATORS.fullmatch(path), path


def test_every_route_lets_in_just_those_that_it_names(stack, api):
    api.apply(workflow(bash("a")))
    members = {role: service(api, f"a-{role}", role) for role in Role}
    for_one = service(api, "hook", "trigger", workflow="w")
    with closing(stack.api()) as elsewhere:
        outsider = acting(api, service(elsewhere, "a-admin", "admin").token)
    strangers = [acting(api, None), acting(api, "hr_wrong")]

    for method, path, need in operations(api):
        if need == "anyone":
            continue

        def ask(client, workspace=api.workspace, method=method, path=path):
            route = re.sub(r"\{\w+\}", "999999999", path.replace("{workspace}", workspace))
            return client.request(method, api.url + route)

        def status(client):
            return ask(client).status_code

        what = f"{method} {path}"
        assert [status(each) for each in strangers] == [401, 401], what
        if need is None:  # an attempt's, which no identity opens
            assert {status(api), status(members["admin"])} == {401}, what
            continue
        for role, client in members.items():
            if need == "signed_in" or (need in list(Role) and role.includes(Role(need))):
                assert status(client) in (200, 201, 204, 404, 409, 422), (what, role)
            else:
                assert status(client) == 403, (what, role)
        if path not in ("/api/v1/me", "/api/v1/logout"):
            assert status(for_one) in ((403, 404) if "{run}" in path else (403,)), what
        if path.startswith(ROOT):
            hidden, absent = ask(outsider), ask(outsider, "absent")
            assert hidden.status_code == 404, what
            assert hidden.text.replace(api.workspace, "absent") == absent.text, what


def test_nothing_of_another_workspace_is_seen(stack, api):
    run = api.run_jobs(bash("a"))
    ok(api.post("events", params={"type": "t"}, json={}))
    (event,) = ok(api.get("events"))["items"]
    with closing(stack.api()) as own:
        admin = service(own, "boss", "admin")
        for route in (
            f"runs/{run['id']}",
            f"runs/{run['id']}/jobs/a/logs",
            f"events/{event['id']}",
        ):
            assert admin.get(route).status_code == 404
        assert admin.post(f"runs/{run['id']}/cancel").status_code == 404
        assert admin.post(f"events/{event['id']}/replay").status_code == 404
        assert [each["name"] for each in ok(admin.get(at(api, "workspaces")))["items"]] == [
            own.workspace
        ]
        assert {each["workspace"] for each in ok(admin.get("audit"))["items"]} == {own.workspace}
        assert ok(admin.get("executors"))["items"]
        ok(own.put("pools", json={"pools": ["theirs"]}))
        assert ok(admin.get("executors"))["items"] == []
        creating = admin.post(at(api, "workspaces/brand-new/apply"), content="kind: Workspace")
        assert creating.status_code == 404


def test_an_event_for_a_workspace_that_is_not_there_is_for_administrators_alone(stack, api, broker):
    with closing(stack.api("default")) as default:
        user = login(default, new_user(default, administrator=True))
        made = ok(user.post("tokens", json={"name": "t", "personal": True, "role": "admin"}))
        member, kind = acting(default, made["token"]), f"stray-{api.workspace}"
        broker.publish(f"not-{api.workspace}.{kind}", b"{}")
        (stray,) = eventually(lambda: ok(user.get("events", params={"type": kind}))["items"])

        assert ok(member.get("events", params={"type": kind}))["items"] == []
        assert member.get(f"events/{stray['id']}").status_code == 404
        assert member.post(f"events/{stray['id']}/replay").status_code == 404
