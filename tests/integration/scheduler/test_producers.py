"""Whatever producers really send is read or kept, and never holds up the next event."""

import json
import struct
import uuid
from datetime import timedelta

import aio_pika
import pytest
from cloudevents.core.bindings import http, rabbitmq
from cloudevents.core.v1.event import CloudEvent
from pamqp import encode

from headrace.store.db.database import Database
from headrace_scheduler import event_consumer as scheduler_events
from headrace_scheduler.event_consumer import EventConsumer, Subscription
from tests.support.api import bash, ok, workflow
from tests.support.broker import Written
from tests.support.waiting import eventually

TAKER = workflow(bash("a"), events=[{"type": "t"}])
NANOSECONDS = struct.pack(">Q", 1_800_000_000_123_456_789)
HEADERS, MESSAGE_ID, TIMESTAMP, APP_ID = (1 << bit for bit in (13, 7, 6, 3))


def sized(data):
    return struct.pack(">I", len(data)) + data


def nested(depth):
    table = sized(b"")
    for _ in range(depth):
        table = sized(b"\x01aF" + table)
    return table


def events(api, count):
    """Once there are that many, with the one called "next" at the end."""
    found = eventually(lambda: len(found := ok(api.get("events"))["items"]) == count and found)
    return sorted(found, key=lambda each: each["event_id"] == "next")


@pytest.mark.parametrize(
    ("flags", "data", "state"),
    [
        (TIMESTAMP, NANOSECONDS, "started"),
        (MESSAGE_ID, b"\x03\xff\x00\x01", "started"),
        (APP_ID, b"\x04caf\xe9", "started"),
        (HEADERS, sized(b"\x02atT" + NANOSECONDS), "started"),
        (HEADERS, sized(b"\x08ce-traceS" + sized(b"\xff\x00")), "started"),
        (HEADERS, sized(b"\x04caf\xe9t\x01"), "rejected"),
        (HEADERS, nested(1500), "rejected"),
    ],
    ids=[
        "time",
        "binary id",
        "Latin-1",
        "time header",
        "extension",
        "header name",
        "nesting",
    ],
)
def test_odd_properties_block_nothing(api, broker, flags, data, state):
    api.apply(TAKER)
    broker.publish_raw(f"{api.workspace}.t", Written(flags, data))
    broker.publish(f"{api.workspace}.t", {}, message_id="next")
    assert [each["state"] for each in events(api, 2)] == [state, "started"]


def test_a_routing_key_that_is_not_utf8_blocks_nothing(api, broker, monkeypatch):
    def short_string(text):
        return bytes([len(text)]) + text.encode("latin-1")

    api.apply(TAKER)
    monkeypatch.setitem(encode.METHODS, "shortstr", short_string)
    broker.publish(f"{api.workspace}.café", {})
    broker.publish(f"{api.workspace}.t", {}, message_id="next")
    assert [(each["type"], each["state"]) for each in events(api, 2)] == [
        ("caf\\xe9", "unmatched"),
        ("t", "started"),
    ]


def test_only_the_start_of_a_huge_message_is_kept(api, broker):
    broker.publish(f"{api.workspace}.t", b"x" * 5_000_000)
    (kept,) = events(api, 1)
    assert "5,000,000 bytes" in kept["reason"]
    assert len(ok(api.get(f"events/{kept['id']}"))["body"]) == 512 * 1024
    assert api.post(f"events/{kept['id']}/replay").status_code == 413


@pytest.mark.parametrize(
    ("content_type", "data"),
    [("application/json", {"city": "Zürich"}), ("application/xml", "<a>ü</a>"), (None, None)],
)
def test_what_the_cloudevents_sdk_writes_starts_runs(api, broker, content_type, data):
    def event(event_id):
        attributes = {"id": event_id, "source": "/shop ü%41", "type": "t", "tenant": "acme"}
        return CloudEvent(attributes | ({"datacontenttype": content_type} if data else {}), data)

    api.apply(TAKER)
    for form in ("to_binary_event", "to_structured_event"):
        request = getattr(http, form)(event(f"http {form}"))
        ok(api.post("events", headers=request.headers, content=request.body))
        message = getattr(rabbitmq, form)(event(f"amqp {form}"))
        properties = {"headers": message.headers, "content_type": message.content_type}
        broker.publish(f"{api.workspace}.t", message.body, **properties)
    for each in events(api, 4):
        seen = api.read({"id": each["runs"][0]})["event"]
        assert (seen["source"], seen["data"]) == ("/shop ü%41", data)


def test_the_cloudevents_sdk_reads_an_outcome(api, broker):
    receive = broker.outcomes(f"{api.workspace}.#")
    run = api.run_jobs(bash("a"))
    message = eventually(receive)
    event = rabbitmq.from_rabbitmq_event(
        rabbitmq.RabbitMQMessage(message.headers, message.content_type, message.body)
    )
    assert (event.get_type(), event.get_subject()) == ("headrace.run.succeeded", "w")
    assert event.get_data() == json.loads(message.body)["data"]
    assert (event.get_data()["id"], event.get_time().tzinfo is None) == (run["id"], False)


@pytest.mark.anyio
async def test_an_event_with_no_id_is_forgotten_once_the_broker_has_its_ack(stack, monkeypatch):
    """After that, the same content is a new event even when it is delivered again."""
    monkeypatch.setattr(scheduler_events, "STALE", timedelta(0))
    own, ids = uuid.uuid4(), [uuid.uuid4().hex for _ in range(3)]
    note = "insert into unacked_events values (%s, 'c', %s, now() - %s * interval '1 hour')"
    for event_id, channel, hours in zip(
        ids, (own, uuid.uuid4(), uuid.uuid4()), (0, 2, 0), strict=True
    ):
        stack.sql(note, event_id, channel, hours)
    async with (
        await aio_pika.connect(stack.broker_url) as link,
        Database(stack.database_url, "test", 1) as database,
    ):
        subscription = Subscription(await (await link.channel()).get_underlay_channel(), own)
        await EventConsumer(database, None)._delete_acked(subscription)  # though no event has come
        assert not stack.sql("select 1 from unacked_events where event_id = %s", ids[1])
        subscription.acked.append((0, ids))
        await EventConsumer(database, None)._delete_acked(subscription)
    left = stack.sql("select event_id from unacked_events where event_id = any(%s)", ids)
    assert left == [(ids[2],)]
