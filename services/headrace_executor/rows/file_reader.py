"""The interface of one format's reader. `sources/files/` makes one source of many such files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.source import Deliver, Pair, Plan

UNTYPED = Type(Kind.TEXT, dialect="null", loose=True)
"""Of a column that holds no value. Another file's type for that column wins."""
PADDED_NUMBER = Type(Kind.TEXT, dialect="calendar", loose=True)
"""Of a folder such as `month=01`, whose zero a column of numbers may drop."""


class OpenFile(Protocol):
    @property
    def columns(self) -> Sequence[Column]:
        """None, if the file is empty."""

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        """As `Source.send`. Each pair's `index` and `source` are of this file's own columns."""

    def place(self, row: int | None, pair: Pair | None) -> str:
        """The file's title, with the row and column. `row` counts this file's rows from 0.

        A target may refuse a row late, so it must still answer after `close`.
        """

    async def close(self) -> None:
        """Frees the disk that the reader has used for it."""


class FileReader(Protocol):
    """One serves all of a load's files of its format, one call at a time, with one child process.

    Every file is opened before the first is sent. Files that would fill the disk are closed in
    between, and opened again in their turn.
    """

    @property
    def folder(self) -> Path:
        """Where the files are put, and removed after `close`."""

    async def open(self, path: Path, title: str) -> OpenFile:
        """`title` is the file's full name, for messages. Its bytes may be in gzip or zstd."""
