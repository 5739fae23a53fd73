"""Turns a load's rows into whole files on the executor's disk."""

import asyncio
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from headrace.definitions.ends.file_target import FileForm, FileTarget, bytes_in
from headrace.definitions.problems import quoted
from headrace_executor.databases.child.session import ChildSession
from headrace_executor.errors import JobError
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.loading.column_matching import index_of
from headrace_executor.loading.file_targets.column_types import type_in, written_type
from headrace_executor.loading.file_targets.copy_statements import CopyStatement
from headrace_executor.loading.file_targets.decimal_sizes import DecimalSizes
from headrace_executor.loading.file_targets.duckdb_files import DuckdbFiles
from headrace_executor.loading.file_targets.splitting import (
    MOST_FILES,
    TOO_MANY_FILES,
    Partitions,
    batches_in,
    folder_key,
    parts_of,
)
from headrace_executor.loading.file_targets.value_limits import ValueLimits
from headrace_executor.rows.columns import Column
from headrace_executor.rows.source import Pair, Plan
from headrace_executor.rows.target import Feed
from headrace_executor.runtime.lazy_import import imported

ADVICE = "Choose another format, or change the value with a `transform` or in the source's `sql`"
FOLDER_ADVICE = "Choose another `partition_by`"


class FormatWriter(Protocol):
    async def write(self, batches: AsyncIterator[bytes]) -> list[Path]:
        """One file, or several where a size is set. With no rows, a file that has none."""


class LocalFile(NamedTuple):
    folder: str
    """Its `key=value` folders, each with a `/` at its end."""
    path: Path


class LocalFiles:
    def __init__(
        self,
        keys: FileTarget,
        form: FileForm,
        scratch: Path,
        duckdb: ChildSession | None,
        user: JobUser,
    ) -> None:
        """A workbook needs no `duckdb`."""
        self.files: list[LocalFile] = []
        self.folder_keys: tuple[str, ...] = ()
        self._keys, self._form, self._scratch = keys, form, scratch
        self._duckdb, self._user = duckdb, user
        self._in_folders: list[int] = []
        self._in_files: list[int] = []

    def columns_for(self, offered: list[Column]) -> list[Column]:
        check_names(offered)
        advice = "Each of `partition_by` must be among them"
        self._in_folders = [
            index_of(name, offered, "what is loaded", advice) for name in self._keys.partition_by
        ]
        if len(set(self._in_folders)) < len(self._in_folders):
            raise JobError("`partition_by` names a column twice")
        if len(self._in_folders) == len(offered):
            raise JobError("`partition_by` names every column, which leaves none for the files")
        self.folder_keys = tuple(folder_key(offered[at].name) for at in self._in_folders)
        return [
            Column(
                column.name,
                written_type(column.type)
                if at in self._in_folders
                else type_in(self._form.format, column.type),
                advice=FOLDER_ADVICE if at in self._in_folders else ADVICE,
            )
            for at, column in enumerate(offered)
        ]

    def plan(self, pairs: list[Pair]) -> Plan:
        self._in_files = [at for at in range(len(pairs)) if at not in self._in_folders]
        self._decimals = DecimalSizes(pairs, self._in_files)
        self._limits = ValueLimits(self._form.format, pairs, self._in_files)
        return Plan(self._limits.pairs)

    async def write(self, feed: Feed, say: Callable[[str], None]) -> None:
        rows, decimals = self._checked(feed), self._decimals
        if decimals.cells:
            rows = await self._measured(rows)
        for column in (decimals.sized(at).target for at in decimals.unusual):
            say(f"The column {quoted(column.name)} is {column.type}, to keep all its digits.")
        writer = await self._writer([decimals.sized(at) for at in self._in_files])
        if not self._in_folders:
            await self._write_folder(writer, "", rows)
            return
        columns = [pair.target for pair in feed.plan.pairs]
        partitions = Partitions(self._scratch, columns, self._in_folders)
        async for batch in rows:
            await asyncio.to_thread(partitions.add, batch)
        await asyncio.to_thread(partitions.flush)
        for folder, batches in partitions.folders():
            await self._write_folder(writer, folder, batches)

    async def _checked(self, feed: Feed) -> AsyncIterator[bytes]:
        async for batch in feed.batches:
            feed.written(self._limits.check(batch))
            yield batch

    async def _measured(self, batches: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """The rows wait on disk, since a file's types must be known before its first row."""
        path = self._scratch / "rows"
        with path.open("wb") as file:
            async for batch in batches:
                self._decimals.screen(batch)
                await asyncio.to_thread(file.write, batch)
        if self._decimals.unusual:
            async for batch in batches_in(path, keep=True):
                await asyncio.to_thread(self._decimals.measure, batch)
        return batches_in(path)

    async def _write_folder(
        self, writer: FormatWriter, folder: str, batches: AsyncIterator[bytes]
    ) -> None:
        async for part in parts_of(batches, self._keys.file_rows):
            self.files += (LocalFile(folder, path) for path in await writer.write(part))
            if len(self.files) > MOST_FILES:
                raise JobError(TOO_MANY_FILES)

    async def _writer(self, pairs: list[Pair]) -> FormatWriter:
        keys = self._keys
        if self._duckdb is None:
            workbooks = await imported(
                "headrace_executor.loading.file_targets.workbooks", "Workbooks"
            )
            writer: FormatWriter = workbooks(self._scratch, [pair.target for pair in pairs])
            return writer
        size = bytes_in(keys.file_size) if keys.file_size else None
        copy = CopyStatement(self._form, pairs, size, escapes_formulas=keys.escape_formulas)
        return DuckdbFiles(self._duckdb, self._user, copy)


def check_names(columns: list[Column]) -> None:
    """DuckDB would rename such a column, as most readers would."""
    seen = set()
    for name in (column.name for column in columns):
        if not name or name.lower() in seen:
            raise JobError(
                f"a file needs a name of its own for each column, in any letter case, unlike "
                f"{quoted(name)}. Rename it in `columns`, or in the source"
            )
        seen.add(name.lower())
