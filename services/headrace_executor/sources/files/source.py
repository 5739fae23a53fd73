"""The source that sends the rows of many files, one file after the other."""

import contextlib
import itertools
import re
from bisect import bisect_right
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.problems import quoted
from headrace_executor.errors import JobError
from headrace_executor.places.place import ListedFile, Place
from headrace_executor.rows.file_reader import FileReader
from headrace_executor.rows.source import Deliver, MisfitError, Pair, Part, Plan
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.lazy_import import imported
from headrace_executor.sources.files import for_spark
from headrace_executor.sources.files.file_rows import FileRows
from headrace_executor.sources.files.formats import reader_for
from headrace_executor.sources.files.local_files import LocalFile, in_turn
from headrace_executor.sources.files.union import Union

KEPT_BYTES = 1024**3
"""Once the copies on the disk come to this, further files are fetched twice instead."""
DIGITS = re.compile("[0-9]+")


class FileSource:
    advice = "Correct the file, change the column's type, or cut the value with a `transform`"
    watermark = None

    def __init__(self, context: Context, job: SyncJob, files: list[LocalFile]) -> None:
        """Each of the files has been opened once, and has columns."""
        described = [(file.listed.path, file.opened.columns) for file in files]
        self._union = Union(described, job.source.file_column if files else None)
        self.columns = self._union.columns
        self._say, self._job, self._files = context.submit_log.say, job, files
        self._rows = 0
        self._starts: list[tuple[int, int]] = []
        """For each file that was sent: its first row among all, and its index."""
        for name in sorted(self._union.hidden_folders):
            self._say(
                f"Where a file has the column {quoted(name)}, its folder's value is not used."
            )

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        self._require_whole_rows(plan.pairs)
        await self._send(range(len(self._files)), plan, deliver)

    def parts_for(self, plan: Plan) -> list[Part]:
        """With `once`, each file is one, so that it does not matter which run meets it."""
        lacks = [
            frozenset(cell for cell, pair in enumerate(plan.pairs) if layout.lacks(pair.index))
            for layout in self._union.layouts
        ]
        every = range(len(self._files))
        if self._job.source.once:
            return [self._part([index], lacks[index]) for index in every]
        alike = {lack: [index for index in every if lacks[index] == lack] for lack in set(lacks)}
        parts = [self._part(alike[lack], lack) for lack in dict.fromkeys(lacks)]
        check = replace(self._part(every, frozenset()), is_only_checked=True)
        return parts if len(parts) == 1 else [check, *parts]

    async def for_spark(self, pairs: list[Pair], folder: Path) -> list[dict[str, Any]] | None:
        """Moves the files into the folder and describes them, if Spark can read them exactly."""
        self._require_whole_rows(pairs)
        self._require_types(pairs)
        files = list(zip(self._files, self._union.layouts, strict=True))
        if why := next(filter(None, (for_spark.obstacle(*each, pairs) for each in files)), None):
            self._say(f"The executor reads the files and hands Spark their rows, since {why}.")
            return None
        self._say("Spark reads the files.")
        described = []

        async def hand_over(index: int) -> None:
            described.append(for_spark.handed_over(*files[index], pairs, folder / f"{index}"))
            self._starts.append((self._rows, index))
            self._rows += described[-1]["rows"]

        await in_turn(self._files, hand_over)
        return described

    def place(self, row: int | None, pair: Pair | None) -> str:
        if row is None or not self._starts:
            return self._files[0].listed.path if len(self._files) == 1 else ""
        start, index = self._starts[bisect_right(self._starts, row, key=lambda at: at[0]) - 1]
        file = self._files[index].opened
        if pair and (own := self._union.layouts[index].own.get(pair.index)) is not None:
            return file.place(row - start, Pair(own, file.columns[own], pair.target))
        return file.place(row - start, None)

    def _part(self, indexes: Sequence[int], lacks: frozenset[int]) -> Part:
        title = self._files[indexes[0]].listed.path if len(indexes) == 1 else ""
        return Part(partial(self._send, indexes), lacks, title)

    def _require_types(self, pairs: list[Pair]) -> None:
        for pair in pairs:
            if why := self._union.conflicts.get(pair.index):
                raise JobError(why)

    def _require_whole_rows(self, pairs: list[Pair]) -> None:
        """Only an upsert in `parts` can leave a column of some rows as it is."""
        files = zip(self._files, self._union.layouts, strict=True)
        for (file, layout), pair in itertools.product(files, pairs * (self._job.mode == "upsert")):
            if layout.lacks(pair.index):
                raise JobError(
                    f"{file.listed.path} has no column {quoted(pair.source.name)}, so this upsert "
                    "would blank it in existing rows. Load that file apart, or leave the column out"
                )

    async def _send(self, indexes: Sequence[int], plan: Plan, deliver: Deliver) -> None:
        self._require_types(plan.pairs)
        files = [self._files[index] for index in indexes]
        await in_turn(files, lambda at: self._send_file(indexes[at], plan, deliver))

    async def _send_file(self, index: int, plan: Plan, deliver: Deliver) -> None:
        file = self._files[index].opened
        layout = self._union.layouts[index]
        rows = FileRows(plan, layout, list(file.columns))
        self._starts.append((self._rows, index))

        async def complete(batch: bytes) -> None:
            try:
                batch = batch and rows.completed(batch)
            except MisfitError as misfit:
                misfit.row = self._rows + (misfit.row or 0)
                raise
            self._rows += batch.count(b"\n")
            await deliver(batch)

        await file.send(rows.plan, complete)


def in_order(path: str) -> tuple[str, str]:
    """`part-9` comes before `part-10`."""
    return DIGITS.sub(lambda digits: digits[0].zfill(20), path), path


@contextlib.asynccontextmanager
async def open_files(
    context: Context, job: SyncJob, place: Place, listed: Sequence[ListedFile]
) -> AsyncIterator[FileSource]:
    """Reads each file's columns. The source has none if all the files are empty."""
    listed = sorted(listed, key=lambda each: in_order(each.path))
    modules = [reader_for(each.path, job.source.format) for each in listed]
    async with contextlib.AsyncExitStack() as held:
        readers: dict[str, FileReader] = {}
        for module in dict.fromkeys(modules):
            opening = await imported(module, "open_reader")
            readers[module] = await held.enter_async_context(opening(context, job))
        user, files, size = context.machine.processes.user, [], 0
        for number, (each, module) in enumerate(zip(listed, modules, strict=True)):
            files.append(LocalFile(place, each, number, readers[module], user))
            files[-1].is_kept, size = size < KEPT_BYTES, size + each.size

        async def tell_if_empty(index: int) -> None:
            if not files[index].opened.columns:
                context.run_log.say(f"{listed[index].path} is empty.")

        await in_turn(files, tell_if_empty)
        yield FileSource(context, job, [file for file in files if file.opened.columns])
