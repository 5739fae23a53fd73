"""The interface of a load's source.

`loading/load.py` reads `columns`, matches them with the target's, and then calls `send` once.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from headrace_executor.rows.columns import Column

if TYPE_CHECKING:  # it would double the time that the reader of sheets takes to start
    from pydantic import JsonValue

Deliver = Callable[[bytes], Awaitable[None]]
"""Takes whole rows (see `lines`), and waits while the target is behind."""


@dataclass(frozen=True, slots=True)
class Pair:
    index: int
    """The index of `source` among the source's columns."""
    source: Column
    target: Column


@dataclass(frozen=True, slots=True)
class Plan:
    pairs: list[Pair]
    """The cells of each row, in order. The source's other columns are not sent."""
    binary: bool = False
    """Both ends are Postgres with the same types, so rows travel in its binary format."""


class MisfitError(Exception):
    """A value that cannot arrive as it is. A source may raise it too; the loader words it."""

    def __init__(
        self, why: str, value: str | None = None, cell: int | None = None, row: int | None = None
    ) -> None:
        super().__init__(why)
        self.why = why
        """Follows the value: `has more than 2 decimals`. With no value it is a whole clause."""
        self.value = value
        self.cell = cell
        """Its index in the plan's pairs."""
        self.row = row
        """Among all the rows that were delivered, from 0."""


class Source(Protocol):
    @property
    def columns(self) -> Sequence[Column]:
        """Their types are what `create` makes. Mark them `loose` unless every value is so."""

    @property
    def advice(self) -> str:
        """A sentence on what to do about a value that does not fit."""

    @property
    def watermark(self) -> "JsonValue":
        """An incremental job's new watermark, as `Result` takes it. None for any other."""

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        """Deliver every row. It is cancelled when the load fails, and may raise JobError."""

    def place(self, row: int | None, pair: Pair | None) -> str:
        """Where a value that does not fit came from, such as `sheet "A", row 7`, or nothing."""


@dataclass(frozen=True, slots=True)
class Part:
    """Some of a source's rows, which an upsert merges before it takes the next."""

    send: Callable[[Plan, Deliver], Awaitable[None]]
    lacks: frozenset[int]
    """The cells that it sends as NULL since it has no such column. Old rows keep those values."""
    title: str = ""
    """What messages call it, if anything."""
    is_only_checked: bool = False
    """It has the rows of the parts that follow, so that a key in two of them is found."""


@runtime_checkable
class SourceInParts(Protocol):
    def parts_for(self, plan: Plan) -> Sequence[Part]:
        """They are sent in place of `Source.send`. `place` counts the rows of all of them."""
