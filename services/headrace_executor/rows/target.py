"""The interface of a load's target. `loading/load.py` calls its methods in the order given here.

A target changes nothing that others can see before its commit. It checks no values: each batch
that it is fed already fits the columns that it has stated.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from pydantic import JsonValue

from headrace_executor.rows.columns import Column
from headrace_executor.rows.source import Pair, Part, Plan
from headrace_executor.runtime.commit_requests import PreparedCommit


@dataclass(frozen=True, slots=True)
class Feed:
    plan: Plan
    batches: AsyncIterator[bytes]
    written: Callable[[int], None]
    """Is told how many more rows the target has been given."""


class Target(Protocol):
    @property
    def name(self) -> str:
        """What messages call the target."""

    @property
    def takes_nul(self) -> bool:
        """Whether its text can hold the NUL character."""

    def explaining_errors(self) -> AbstractContextManager[None]:
        """Turns its own library's errors into JobError. It is held around all but the commit."""

    async def begin(self) -> None:
        """Waits for its turn, if loads must take turns. It may have been called before."""

    async def columns_for(self, offered: list[Column]) -> list[Column]:
        """Its own columns. A target that does not exist yet is created with those offered."""

    async def plan(self, pairs: list[Pair], *, binary: bool) -> Plan:
        """`binary` says that the source can send Postgres's binary format too."""

    async def make_room(self, plan: Plan) -> bool:
        """Removes what the load replaces, and says whether there may have been any such rows."""

    async def write(self, feed: Feed) -> None:
        """Takes every batch. It is cancelled when the load fails."""

    async def finish(self, rows: int, watermark: JsonValue) -> JsonValue:
        """Does what is left before the commit. Gives the watermark, with any notes of its own."""

    async def prepare_commit(self) -> PreparedCommit | None:
        """The commit, with the proof by which it can be recognised later.

        None for a part of a larger transaction, which its caller commits.
        """


@runtime_checkable
class MergingTarget(Protocol):
    @property
    def merges_parts(self) -> bool: ...

    async def merge_part(self, part: Part) -> None:
        """Merges the rows of the last `write`, which may then be called again."""
