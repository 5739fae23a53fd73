"""Reads an AMQP message: its envelope, and as much of its body as is kept."""

import hashlib
import uuid
from typing import NamedTuple

from aiormq.abc import DeliveredMessage

from headrace.broker.topology import EVENTS
from headrace.events.parser import LARGEST_EVENT, Envelope, attributes_in, traceparent_in
from headrace_scheduler.amqp_decoding import BAD_HEADERS

LARGEST_KEPT = 2 * LARGEST_EVENT  # so that a flood of huge messages fits in memory


class Delivery(NamedTuple):
    tag: int
    envelope: Envelope
    body: bytes
    redelivered: bool
    content: str
    """A digest, if the message has no id."""


def delivery_of(message: DeliveredMessage) -> Delivery:
    properties = message.header.properties
    headers = properties.headers or {}
    workspace, _, event_type = (message.routing_key or "").partition(".")
    attributes = attributes_in(headers)
    envelope = Envelope(
        workspace=printable(workspace),
        type=printable(event_type),
        source=EVENTS,
        id=printable(properties.message_id or str(uuid.uuid4())),
        content_type=printable(properties.content_type or ""),
        attributes={name: text_of(value) for name, value in attributes.items()},
        size=len(message.body),
        traceparent=traceparent_in(headers),
        fault=f"its AMQP headers cannot be read: {printable(text_of(headers[BAD_HEADERS]))[:200]}"
        if BAD_HEADERS in headers
        else None,
    )
    assert message.delivery_tag
    body = message.body[:LARGEST_KEPT]
    content = "" if properties.message_id else content_of(message, body)
    return Delivery(message.delivery_tag, envelope, body, bool(message.redelivered), content)


def content_of(message: DeliveredMessage, body: bytes) -> str:
    properties = message.header.properties
    marks = (message.routing_key, properties.timestamp, properties.correlation_id)
    return hashlib.sha256(ascii(marks).encode() + body).hexdigest()


def printable(text: str) -> str:
    """Escaped and not replaced, so that two binary ids stay two."""
    return text if text.isprintable() else text.encode("unicode_escape").decode()


def text_of(value: object) -> str:
    """A header that is neither text nor a whole number says nothing."""
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    return str(value) if type(value) in (str, int) else ""
