"""A message, and the lines of JSON that are exchanged with the child process that sends it."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


class NotifyError(Exception):
    """Its text is the cause, without any part of the URL."""

    def __init__(self, cause: str, final: bool = False) -> None:
        super().__init__(cause)
        self.final = final
        """All who can ever get the message have it, so another try would only repeat it."""


@dataclass(frozen=True, slots=True)
class File:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Message:
    subject: str
    text: str
    files: Sequence[File] = ()
    facts: Mapping[str, str | int | None] = field(default_factory=dict)
    """Further fields for a webhook."""


def write_request(url: str, message: Message | None, seconds: int) -> str:
    """Without a message, the URL is only read."""
    if message is None:
        return json.dumps([url, seconds]) + "\n"
    files = [(f.name, f.media_type, base64.b64encode(f.content).decode()) for f in message.files]
    return json.dumps([url, seconds, message.subject, message.text, files, message.facts]) + "\n"


def read_request(line: bytes) -> tuple[str, Message | None, int]:
    url, seconds, *parts = json.loads(line)
    if not parts:
        return url, None, seconds
    subject, text, encoded, facts = parts
    files = [File(name, kind, base64.b64decode(content)) for name, kind, content in encoded]
    return url, Message(subject, text, files, facts), seconds


def write_answer(error: NotifyError | None) -> str:
    return json.dumps(error and [str(error), error.final]) + "\n"


def check_answer(line: bytes) -> None:
    """Raises unless the message was sent."""
    if not line.endswith(b"\n"):
        raise NotifyError("the process that sends messages ended without an answer")
    if failure := json.loads(line):
        raise NotifyError(*failure)
