import json

import pytest

from tests.support.api import bash, job, ok, workflow
from tests.support.schedules import ticks, why
from tests.support.waiting import eventually

TRIGGER = {
    "type": "orders.landed",
    "if": "#{Event.data['region'] == 'eu'}",
    "params": {"file": "#{Event.data['path']}"},
}
LOADER = workflow(bash("a", 'echo "${file} #{Event.id}"'), params={"file": {}}, events=[TRIGGER])
DATA = {"region": "eu", "path": "$(reboot) ${x} #{1}"}


def cloud_event(event_id, data=DATA, **attributes):
    return {
        "specversion": "1.0",
        "id": event_id,
        "source": "shop",
        "type": "orders.landed",
        "data": data,
        **attributes,
    }


def events(api, count, **params):
    """Oldest first, once there are that many."""
    return eventually(
        lambda: len(found := ok(api.get("events", params=params))["items"]) == count and found[::-1]
    )


def output(api, run_id):
    return job(api.finish({"id": run_id}), "a")["output"]


def test_every_form_of_message_starts_a_run_once_for_each_id(api, broker):
    api.apply(LOADER)
    key = f"{api.workspace}.orders.landed"
    binary = {
        f"cloudEvents_{name}": text
        for name, text in cloud_event("binary").items()
        if name != "data"
    }
    for _ in range(2):
        broker.publish(key, cloud_event("structured"), content_type="application/cloudevents+json")
        broker.publish(key, DATA, headers=binary, content_type="application/json")
        broker.publish(key, DATA, message_id="plain")
    broker.publish(key, cloud_event("structured", source="another shop"))
    for _ in range(2):
        broker.publish_raw(key, body=json.dumps(DATA).encode())
    found = events(api, 6)
    ids = sorted(each["event_id"] for each in found if len(each["event_id"]) < 20)
    assert ids == ["binary", "plain", "structured", "structured"]
    assert [output(api, *each["runs"]) for each in found] == [
        f"{DATA['path']} {each['event_id']}" for each in found
    ]
    assert len(ok(api.get("runs"))["items"]) == len(ticks(api)) == 6


def test_an_event_over_http_answers_with_its_runs(api):
    api.apply(LOADER, LOADER | {"name": "second"})
    response = api.post("events", json=cloud_event("1"))
    assert (response.status_code, len(response.json()["runs"])) == (202, 2)
    assert ok(api.post("events", json=cloud_event("1")))["runs"] == response.json()["runs"]
    headers = {
        "ce-specversion": "1.0",
        "ce-id": "caf%C3%A9",
        "ce-source": "shop",
        "ce-type": "orders.landed",
    }
    run = api.finish({"id": ok(api.post("events", json=DATA, headers=headers))["runs"][0]})
    assert (run["cause"], run["event"]["id"], run["params"]) == (
        "event",
        "café",
        {"file": DATA["path"]},
    )
    assert len(ok(api.post("events?type=orders.landed", json=DATA))["runs"]) == 2
    api.command(run, "rerun", jobs="all", version="latest")
    assert output(api, run["id"]).endswith("café")


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (b"\xff\x00", 422, "not JSON"),
        (b"[" * 10_000, 422, "not JSON"),
        (json.dumps(cloud_event("")).encode(), 422, 'without "id"'),
        (json.dumps(cloud_event("a\0b")).encode(), 422, "printable"),
        (json.dumps(cloud_event("1", "x" * 300_000)).encode(), 413, "at most 262,144"),
    ],
    ids=["bytes", "nesting", "no id", "NUL", "size"],
)
def test_an_unreadable_event_is_kept_with_its_reason_and_blocks_nothing(
    api, broker, body, status, reason
):
    api.apply(LOADER)
    broker.publish(f"{api.workspace}.orders.landed", body)
    broker.publish(f"{api.workspace}.orders.landed", cloud_event("good"))
    assert events(api, 1, state="started")[0]["runs"]
    (kept,) = events(api, 1, state="rejected")
    assert reason in kept["reason"]
    assert ok(api.get(f"events/{kept['id']}"))["body"] == body.decode(errors="replace")
    assert api.post("events", content=body).status_code == status


def test_an_event_that_started_nothing_says_why_and_can_be_replayed(api):
    def post(*arguments):
        return ok(api.post("events", json=cloud_event(*arguments)))

    assert post("early")["reason"] == 'no workflow takes events of type "orders.landed"'
    api.apply(LOADER)
    assert "filtered out" in post("filtered", {"region": "us"})["reason"]
    assert "`params.file` cannot be worked out" in post("partial", {"region": "eu"})["reason"]
    ok(api.post("workflows/w/stop"))
    assert "stopped by admin" in post("stopped")["reason"]
    ok(api.post("workflows/w/start"))
    assert "filtered out" in why(api)
    replayed = [
        ok(api.post(f"events/{each['id']}/replay"))["runs"]
        for each in events(api, 4, state="unmatched")
    ]
    assert list(map(len, replayed)) == [1, 0, 0, 1]
    assert ok(api.post(f"events/{events(api, 4)[0]['id']}/replay"))["runs"] == replayed[0]
    assert sum(bool(tick["run"]) for tick in ticks(api)) == len(ok(api.get("runs"))["items"]) == 2


def test_an_event_for_a_workspace_that_is_missing_is_kept_in_the_default_one(stack, api, broker):
    name, default = f"{api.workspace}-later", stack.api("default")
    broker.publish(f"{name}.orders.landed", DATA, message_id=name)

    def kept():
        return [each for each in ok(default.get("events"))["items"] if each["event_id"] == name]

    (event,) = eventually(kept)
    assert f'no workspace "{name}"' in event["reason"]
    later = stack.api(name)
    later.apply(LOADER)
    (run_id,) = ok(default.post(f"events/{event['id']}/replay"))["runs"]
    assert (output(later, run_id), kept()) == (f"{DATA['path']} {name}", [])


def test_preview_takes_a_sample_event(api):
    def preview(event):
        (item,) = ok(api.post("preview", json={"workflow": LOADER, "event": event}))["items"]
        return item

    assert preview(cloud_event("1"))["params"] == preview(DATA)["params"] == {"file": DATA["path"]}
    assert "filtered out" in preview({"region": "us"})["errors"][0]


def test_each_end_of_a_run_is_published(api, broker, scratch):
    receive = broker.outcomes(f"{api.workspace}.#")
    api.secret("key", "hunter2hunter2")
    run = api.run_jobs(
        bash("a", f'test -e {scratch}/mended || {{ echo "${{secret.key}}" >&2; exit 1; }}')
    )
    (scratch / "mended").touch()
    api.command(run, "rerun")
    messages = [eventually(receive) for _ in range(2)]
    assert [each.routing_key for each in messages] == [
        f"{api.workspace}.w.failed",
        f"{api.workspace}.w.succeeded",
    ]
    failed, succeeded = (json.loads(each.body) for each in messages)
    assert (failed["specversion"], failed["type"], failed["data"]["id"]) == (
        "1.0",
        "headrace.run.failed",
        run["id"],
    )
    assert failed["data"]["reason"].endswith("***")
    assert failed["id"] != succeeded["id"]
