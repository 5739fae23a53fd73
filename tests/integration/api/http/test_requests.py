import json
import socket
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.api import bash, ok, workflow

MIB = 1024 * 1024


def test_the_users_token_does_not_open_an_attempts_routes(api):
    assert api.get(f"{api.url}/api/v1/attempts/1/work").status_code == 401
    assert api.get(f"{api.url}/api/v1/attempts/+1/work").status_code == 401
    assert api.post(f"{api.url}/api/v1/attempts/1.0/logs", json=[]).status_code == 401


def test_errors_are_problems(api):
    for path, status in [
        ("runs/nonsense", 404),
        ("workflows/none", 404),
        ("runs?limit=1001", 422),
        ("nothing", 404),
        ("workflows/a%00", 422),
    ]:
        response = api.get(path)
        assert response.headers["content-type"] == "application/problem+json"
        assert (response.status_code, response.json()["status"]) == (status, status), path
        assert response.json()["detail"]


def test_a_blank_filter_is_no_filter(api):
    api.apply(workflow(bash("a", "echo said"), name="blank"))
    run = ok(api.post("workflows/blank/runs"))["id"]
    ok(api.get(f"runs/{run}?wait=60"))
    assert [each["id"] for each in ok(api.get("runs?workflow=&state=&cursor="))["items"]] == [run]
    assert api.get(f"runs/{run}/jobs/a/logs?attempt=&follow=&stream=run").text == "said\n"
    assert ok(api.get("runs?workflow=&state=failed"))["items"] == []


def test_a_wrong_value_is_placed_by_its_key_alone(api):
    run = "01a2c986-bb33-738d-9898-a0e96cb98bb0"
    errors = api.post(f"runs/{run}/rerun", json={"jobs": "total"}).json()["errors"]
    assert {each["message"].partition(":")[0] for each in errors} == {"jobs"}


def test_a_body_past_the_limit_is_refused_before_it_is_sent(api):
    address = urlsplit(api.root)
    with socket.create_connection((address.hostname, address.port)) as connection:
        head = f"POST {address.path}/apply HTTP/1.1\r\nAuthorization: Bearer {api.token}\r\n"
        connection.sendall(f"{head}Content-Length: {17 * MIB}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("path", ["apply", "preview"])
def test_a_chunked_body_past_the_limit_is_refused(api, path):
    response = api.post(path, content=(b" " * MIB for _ in range(17)))
    assert (response.status_code, response.json()["detail"]) == (
        413,
        "a request's body has at most 16 MiB",
    )


@pytest.mark.parametrize(
    "body",
    [
        "{",
        "[]",
        '{"parms": {}}',
        '{"params": {"day": null}}',
        '{"params": {"day": "\\ud800"}}',
        '{"params": {"day": NaN}}',
        '{"params": {"day": ' + "[" * 500 + "]" * 500 + "}}",
        "[" * 100_000,
        '{"plan_time": "yesterday"}',
        '{"plan_time": "0001-01-01T00:00:00+10:00"}',
        '{"only": ["none"]}',
    ],
    ids=lambda body: body[:40],
)
def test_a_bad_request_for_a_run_makes_none(api, body):
    api.apply(workflow(bash("a"), params={"day": "x"}))
    assert api.post("workflows/w/runs", content=body).status_code == 422
    assert ok(api.get("runs"))["items"] == []


def test_json_is_read_whatever_it_is_labelled(api):
    api.apply(workflow(bash("a"), params={"day": {}}))
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    run = ok(api.post("workflows/w/runs", content='{"params": {"day": 7}}', headers=form))
    assert run["params"] == {"day": "7"}


def test_workspaces_see_nothing_of_each_other(stack, api):
    run, other = api.run_jobs(bash("a")), stack.api()
    api.secret("key", "value")
    for path in [
        "workflows/w",
        "secrets/key",
        f"runs/{run['id']}",
        f"runs/{run['id']}/jobs/a/logs",
    ]:
        assert (api.get(path).status_code, other.get(path).status_code) == (200, 404)
    assert other.post(f"runs/{run['id']}/rerun", json={"jobs": "all"}).status_code == 404
    assert ok(other.get("runs"))["items"] == []


def test_a_workspace_is_made_by_its_settings_and_deleted_once_empty(api):
    root = f"{api.root}-new"
    assert api.post(f"{root}/apply", json=[workflow(bash("a"))]).status_code == 404
    ok(
        api.post(
            f"{root}/apply",
            json=[{"kind": "Workspace", "timezone": "Asia/Tokyo"}, workflow(bash("a"))],
        )
    )
    settings = ok(api.get(root))
    assert (
        ok(api.put(root, json=settings | {"timezone": "Europe/Rome"}))["timezone"] == "Europe/Rome"
    )
    run = ok(api.post(f"{root}/workflows/w/runs"))
    ok(api.get(f"{root}/runs/{run['id']}?wait=60"))
    assert api.delete(root).status_code == 409
    ok(api.delete(f"{root}/workflows/w"))
    ok(api.delete(root))
    assert api.get(root).status_code == 404


def test_services_answer_health_checks_and_log_json(stack):
    for part, url in {"api": stack.url, **stack.info["probes"]}.items():
        for path in ("healthz", "readyz"):
            assert httpx.get(f"{url}/{path}", trust_env=False).json() == {"status": "ok"}
        lines = (stack.data / "logs" / f"{part}.log").read_text().splitlines()
        assert lines
        assert all(
            {"service", "level", "time", "event"} <= json.loads(line).keys() for line in lines
        )
