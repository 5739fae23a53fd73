"""Any change that is sent twice with one Idempotency-Key is made once."""

import uuid
from concurrent.futures import ThreadPoolExecutor

from headrace.store.crypto.vault import Vault
from tests.support.api import bash, job, ok, workflow
from tests.support.people import acting, at, refusal, service
from tests.support.stack import KEY

KEYED = {"Idempotency-Key": "k"}


def test_each_change_is_made_once_whether_its_repeats_come_at_once_or_later(api):
    daily = {"frequency": "daily", "start": "2020-01-01T00:00"}
    api.apply(workflow(bash("a")), workflow(bash("a"), name="daily", schedules=[daily]))
    run, name = api.run(), f"n{uuid.uuid4().hex}"
    ok(api.post("events", params={"type": "landed"}, json={}))
    event = ok(api.get("events"))["items"][0]["id"]
    day = {"from": "2020-01-01T00:00", "to": "2020-01-01T00:00", "existing": "all"}
    changes = {
        "token.create": ("POST", "tokens", {"name": "ci"}),
        "backfill.start": ("POST", "workflows/daily/backfills", day),
        "run.rerun": ("POST", f"runs/{run['id']}/rerun", {"jobs": "all"}),
        "event.replay": ("POST", f"events/{event}/replay", {}),
        "file.upload": ("PUT", "files/a.json", {}),
        "file.delete": ("DELETE", "files/a.json", None),
        "user.create": ("POST", at(api, "users"), {"name": name}),
        "member.set": ("PUT", f"members/{name}", {"role": "editor"}),
        "workspace.create": ("POST", at(api, "workspaces"), {"name": name}),
    }
    key = {"Idempotency-Key": name}
    for action, (method, route, body) in changes.items():

        def send(_, method=method, route=route, body=body):
            return api.request(method, route, json=body, headers=key)

        with ThreadPoolExecutor(3) as pool:
            answers = [*pool.map(send, range(3)), send(3)]
        ok(answers[0])
        assert len({(each.status_code, each.text) for each in answers}) == 1, action
        assert sum("Idempotent-Replayed" in each.headers for each in answers) == 3, action
    entries = ok(api.get("audit"))["items"]
    for action in changes.keys() - {"user.create", "workspace.create"}:
        assert [each["action"] for each in entries].count(action) == 1, action
    assert len(ok(api.get("tokens"))["items"]) == len(ok(api.get("backfills"))["items"]) == 1
    assert len(job(api.finish(run), "a")["attempts"]) == 2


def test_a_key_is_for_one_request_of_one_caller_and_a_refusal_does_not_use_it_up(api, stack):
    def create(caller, name="ci"):
        return caller.post("tokens", json={"name": name, "workflow": "w"}, headers=KEYED)

    refusal(create(api), 404)
    api.apply(workflow(bash("a")))
    token = ok(create(api))["token"]
    ok(acting(api, token).get(at(api, "me")))
    assert "another request" in refusal(create(api, "other"), 422)
    assert ok(create(service(api, "boss", "admin")))["token"] != token
    assert "255" in refusal(api.post("tokens", headers={"Idempotency-Key": "k" * 256}), 422)
    stored = stack.sql("select key, request, answer from idempotency_keys")
    assert stored
    assert token[3:] not in repr(
        [(key, digest, bytes(text or b"")) for key, digest, text in stored]
    )


def test_a_change_whose_answer_was_never_stored_is_not_made_again(api, stack):
    """As when the api is killed just after the commit."""
    ok(api.post("tokens", json={"name": "ci"}, headers=KEYED))
    path = f"/api/v1/workspaces/{api.workspace}/tokens"
    key = Vault(Vault(KEY).sign("Idempotency-Key", api.token, "k", "POST", path)).fingerprint
    stack.sql(
        "update idempotency_keys set answer = null, created_at = now() - interval '1 minute'"
        " where key = %s",
        key,
    )
    again = api.post("tokens", json={"name": "ci"}, headers=KEYED)
    assert "done the first time" in refusal(again, 409)
    assert len(ok(api.get("tokens"))["items"]) == 1
