"""What a job gives back: an output, a table and two logs."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

LARGEST_OUTPUT = 512 * 1024  # as JSON, so that an outcome fits in a message
LARGEST_TABLE = 64 * 1024 * 1024  # as JSON
PARQUET = "application/vnd.apache.parquet"
FRAME_OF = "Headrace-Attempt"  # the header that says whose frame an answer is
LOG_HEAD = 4 * 1024 * 1024
LOG_TAIL = 1024 * 1024

Change = Literal["masked", "truncated"]
Stream = Literal["submit", "run"]


class Output(BaseModel):
    value: JsonValue = None
    changed: Change | None = None
    """Why this is not what the job returned. No template may then read it."""
    replaced: bool = False
    """It has U+FFFD for what was not valid text. A key of its own, as older services ignore it."""

    @property
    def change(self) -> Change | Literal["replaced"] | None:
        return self.changed or ("replaced" if self.replaced else None)


def combined(outputs: Iterable[Output | None]) -> Output:
    """What a `for_each` job returns: the list of its items' outputs."""
    items = [output or Output() for output in outputs]
    changed = next((item.changed for item in items if item.changed), None)
    replaced = any(item.replaced for item in items)
    return Output(value=[item.value for item in items], changed=changed, replaced=replaced)


class Column(BaseModel):
    name: str
    type: str


class Table(BaseModel):
    columns: list[Column]
    rows: list[list[JsonValue]]
    truncated: bool = False
    masked: bool = False
    total_rows: int | None = Field(default=None, exclude_if=lambda count: count is None)
    """Of a frame, and only of one. If it is `truncated`, `rows` are a preview."""
    inexact_json: bool = Field(default=False, exclude_if=lambda inexact: not inexact)
    """A JSON value is not quite as it was stored: its `null` is NULL, or a number is text."""


class LogChunk(BaseModel):
    """Part of a log. Chunks may repeat or overlap; a gap between two is text left out."""

    stream: Stream
    offset: int
    """Where it starts in the whole log, in bytes of UTF-8."""
    text: str
