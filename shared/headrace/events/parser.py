"""Reads an event from a message: a structured or binary CloudEvent, or plain JSON."""

import base64
import codecs
import hashlib
import re
from collections.abc import Mapping
from typing import TypeVar

from pydantic import BaseModel, JsonValue
from pydantic_core import from_json

from headrace.templates.scope import Event

LARGEST_EVENT = 256 * 1024
LONGEST_ATTRIBUTE = 1000
STRUCTURED = "application/cloudevents"
PREFIXES = ("ce-", "ce_", "cloudevents_", "cloudevents:")
ATTRIBUTES = ("specversion", "id", "source", "type")
TRACEPARENT = re.compile("[0-9a-f-]{55}")

T = TypeVar("T")


class Unreadable(Exception):
    pass


class Envelope(BaseModel):
    """What a message says besides its body. With that it is enough to read it again."""

    workspace: str
    type: str
    """For plain JSON, as are `source` and `id`."""
    source: str
    id: str
    content_type: str = ""
    attributes: dict[str, str] = {}
    size: int
    fault: str | None = None
    """Why the rest of the message could not be read."""
    traceparent: str | None = None
    is_outcome: bool = False
    """The supervisor made it, of a run's end. No producer can set this."""
    withheld: dict[str, str] = {}
    """The workflows that it must not start, each with the reason."""


def attributes_in(headers: Mapping[str, T]) -> dict[str, T]:
    """Those of a binary CloudEvent, under any prefix that HTTP, AMQP or Kafka gives them."""
    lowered = {name.lower(): value for name, value in headers.items()}
    return {
        name: lowered[prefix + name]
        for prefix in PREFIXES
        for name in ATTRIBUTES
        if prefix + name in lowered
    }


def traceparent_in(values: Mapping[str, object]) -> str | None:
    """Of a message's headers, or of a structured CloudEvent."""
    lowered = {name.lower(): value for name, value in values.items()}
    found = (lowered.get(f"{prefix}traceparent") for prefix in ("", *PREFIXES))
    texts = (
        each.decode("latin-1") if isinstance(each, bytes | bytearray) else each for each in found
    )
    return next(
        (text for text in texts if isinstance(text, str) and TRACEPARENT.fullmatch(text)), None
    )


def printable(name: str) -> str:
    """As an event's id must be. A file's name may hold a no-break space."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in name)


def digest_of(source: str, event_id: str) -> str:
    return hashlib.sha256(repr((source, event_id)).encode()).hexdigest()[:32]


def read_event(envelope: Envelope, body: bytes) -> Event:
    if envelope.fault:
        raise Unreadable(envelope.fault)
    if envelope.size > LARGEST_EVENT:
        raise Unreadable(
            f"it has {envelope.size:,} bytes, and an event has at most {LARGEST_EVENT:,}"
        )
    content_type = envelope.content_type.lower()
    if envelope.attributes and not content_type.startswith(STRUCTURED):
        return cloud_event({**envelope.attributes}, data_of(body, content_type))
    content = parsed(body)
    if isinstance(content, dict) and (
        "specversion" in content or content_type.startswith(STRUCTURED)
    ):
        return structured(content)
    if content_type.startswith(STRUCTURED):
        raise Unreadable("a structured CloudEvent is one JSON object; send a batch one by one")
    if not envelope.type:
        raise Unreadable(
            'it has no "specversion", so it is plain JSON, which needs a type:'
            " `?type=` over HTTP, or the routing key WORKSPACE.TYPE"
        )
    return cloud_event(envelope.model_dump(include={"id", "source", "type"}), content)


def structured(content: dict[str, JsonValue]) -> Event:
    if not isinstance(encoded := content.get("data_base64"), str):
        return cloud_event(content, content.get("data"))
    try:
        body = base64.b64decode(encoded, validate=True)
    except ValueError:
        raise Unreadable("its data_base64 is not Base64") from None
    return cloud_event(content, data_of(body, str(content.get("datacontenttype", ""))))


def cloud_event(attributes: dict[str, JsonValue], data: JsonValue) -> Event:
    texts = {}
    for name in ("id", "source", "type"):
        value = attributes.get(name)
        text = texts[name] = str(value) if type(value) in (str, int) else ""
        if value is not None and type(value) not in (str, int):
            raise Unreadable(f'its "{name}" is not text')
        if not text:
            raise Unreadable(f'it is a CloudEvent without "{name}"')
        if len(text) > LONGEST_ATTRIBUTE or not text.isprintable():
            raise Unreadable(
                f'its "{name}" must be at most {LONGEST_ATTRIBUTE:,} printable characters'
            )
    return Event(data=data, **texts)


def data_of(body: bytes, content_type: str) -> JsonValue:
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type.endswith("json") or not (
        media_type.startswith("text/") or media_type.endswith("xml")
    ):
        return parsed(body) if body else None
    try:
        return body.decode()
    except UnicodeDecodeError:
        raise Unreadable("its data is not UTF-8") from None


def parsed(body: bytes) -> JsonValue:
    try:
        content: JsonValue = from_json(body.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise Unreadable(f"it is not JSON: {error}") from None
    return content
