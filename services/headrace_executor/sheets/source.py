"""Workbooks and CSV files as sources. One child process parses them, and this side moves bytes."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import IO, Any

from headrace.definitions.fields import Language
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.sheet_reading import SheetReading
from headrace_executor.errors import JobError
from headrace_executor.loading.sql_fragments import rendered
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.file_reader import UNTYPED
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.runtime.context import Context
from headrace_executor.sheets.cells import place
from headrace_executor.sheets.child_client import ChildClient, TakeRows, started_child
from headrace_executor.sheets.date_formats import expression_for
from headrace_executor.sheets.frames import NUMBER
from headrace_executor.sheets.options import SheetOptions

SIZES = {Kind.INTEGER: 64, Kind.FLOAT: 64}
USUAL_HEADER = "The header is row 1."
DERIVED_KEYS = {"sheet", "date_format", "trim"}


class SheetFile:
    """A whole source for an `excel` job, and one of many files for a `sync` job."""

    advice = "Correct the cell, change the column's type, or cut the value with a `transform`"
    watermark = None

    def __init__(
        self,
        child: ChildClient,
        number: int,
        title: str,
        row_numbers: IO[bytes],
        say: Callable[[str], None],
    ) -> None:
        self.columns: list[Column] = []
        """None, if the file is empty."""
        self.samples: list[list[str | None]] = []
        """The first cells of each column."""
        self._child, self._number, self._title, self._say = child, number, title, say
        self._row_numbers, self._first_number = row_numbers, 0
        self._sheet: str | None = None
        self._names: dict[int, str] = {}

    async def survey(self, path: Path, sample: int) -> None:
        found = await self._ask("open", file=str(path), sample=sample)
        self._sheet = found["sheet"]
        for field in found.get("fields", ()):
            kind = field["kind"] and Kind[field["kind"]]
            typed = Type(kind, SIZES.get(kind), loose=True) if kind else UNTYPED
            self.columns.append(Column(field["name"], typed))
            self.samples.append(field["sample"])
            self._names[field["position"]] = field["name"]

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        async def take(numbers: bytes, lines: bytes) -> None:
            try:
                self._row_numbers.write(numbers)
                self._row_numbers.flush()
            except OSError as error:
                why = f"the executor cannot keep its rows' numbers: {error.strerror}"
                raise JobError(f"{self._title}: {why}") from None
            await deliver(lines)

        self._first_number = self._row_numbers.tell()
        wanted = [(p.index, kind_for(p).name, p.target.type.scale) for p in plan.pairs]
        await self._ask("send", take, wanted=wanted)

    def place(self, row: int | None, pair: Pair | None) -> str:
        column = None if pair is None else list(self._names)[pair.index]
        return self._place(self._sheet, None if row is None else self._number_of(row), column)

    async def close(self) -> None:
        await self._ask("close")

    def _number_of(self, row: int) -> int | None:
        at = self._first_number + row * NUMBER.size
        found = os.pread(self._row_numbers.fileno(), NUMBER.size, at)
        return int(NUMBER.unpack(found)[0]) if found else None

    def _place(self, sheet: str | None, row: int | None, column: int | None) -> str:
        name = None if column is None else self._names.get(column)
        return place(self._title, sheet, row, column, name)

    async def _ask(
        self, action: str, take: TakeRows | None = None, **more: object
    ) -> dict[str, Any]:
        request = {"action": action, "number": self._number, **more}
        facts = await self._child.ask(request, self._say, take)
        if "error" in facts and not facts.get("is_empty"):
            where = self._place(facts.get("sheet"), facts.get("row"), facts.get("column"))
            raise JobError(f"{where}: {facts['error']}")
        return facts


class SheetReader:
    def __init__(
        self, child: ChildClient, folder: Path, row_numbers: IO[bytes], say: Callable[[str], None]
    ) -> None:
        self.folder = folder
        self._child, self._row_numbers, self._say = child, row_numbers, say
        self._numbers = itertools.count()
        self._told: set[str] = set()

    async def open(self, path: Path, title: str) -> SheetFile:
        """One of many. The log names it, and says only once what is unusual about it."""
        is_new = title not in self._told
        self._told.add(title)

        def say(progress: str) -> None:
            if is_new and progress != USUAL_HEADER:
                self._say(f"{title}: {progress}")

        return await self._surveyed(path, title, 0, say)

    async def open_only(self, path: Path, title: str, sample: int) -> SheetFile:
        """The job's one file, with `sample` rows of each column in its `samples`."""
        file = await self._surveyed(path, title, sample, self._say)
        if not file.columns:
            raise JobError(f"{title}: it is empty")
        return file

    async def _surveyed(
        self, path: Path, title: str, sample: int, say: Callable[[str], None]
    ) -> SheetFile:
        file = SheetFile(self._child, next(self._numbers), title, self._row_numbers, say)
        await file.survey(path, sample)
        return file


def kind_for(pair: Pair) -> Kind:
    """Text that may be a code is not made a number here, so that the load can refuse it."""
    is_guarded = pair.source.type.kind is Kind.TEXT and not pair.target.takes_codes
    return Kind.OTHER if is_guarded else pair.target.type.kind


def options_of(context: Context, job: LoadJob, keys: SheetReading, sheet_key: str) -> SheetOptions:
    keeps_text = isinstance(job, SyncJob) and not keys.trim
    return SheetOptions(
        sheet=keys.sheet and rendered(context, sheet_key, keys.sheet, Language.TEXT),
        dates=keys.date_format and expression_for(keys.date_format),
        timezone=context.work.scope.timezone,
        wanted=[column.from_ or "" for column in job.columns],
        trim=keeps_text or keys.trim is not False,
        keeps_text=keeps_text,
        **{key: getattr(keys, key) for key in SheetReading.model_fields.keys() - DERIVED_KEYS},
    )


@contextlib.asynccontextmanager
async def open_sheets(context: Context, options: SheetOptions) -> AsyncIterator[SheetReader]:
    work_folders = context.machine.processes.work_folders
    async with (
        work_folders.for_job("~excel", "") as folder,
        started_child(context, folder, options) as child,
    ):
        # It has no name, so that no job can put a link to another file in its place.
        with tempfile.TemporaryFile(dir=work_folders.root) as row_numbers:
            yield SheetReader(child, folder, row_numbers, context.run_log.say)
