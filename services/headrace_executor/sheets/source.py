"""A file as a source for the loader. A child process parses it, and this side only moves bytes."""

import asyncio
import json
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from headrace.service.cancellation import keeping_cancellation
from headrace_executor.errors import JobError
from headrace_executor.places.file_fetcher import fetch_file
from headrace_executor.processes.lifecycle import Command
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.runtime.context import Context
from headrace_executor.scripts.script_output import failure
from headrace_executor.sheets.cells import place
from headrace_executor.sheets.frames import FrameReader
from headrace_executor.sheets.options import SheetOptions
from headrace_executor.waits import run_together

CHILD = (sys.executable, "-P", "-m", "headrace_executor.sheets.child")
INHERITED = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")
SIZES = {Kind.INTEGER: 64, Kind.FLOAT: 64}


class SheetSource:
    advice = "Correct the cell, change the column's type, or cut the value with a `transform`"
    watermark = None

    def __init__(
        self, context: Context, name: str, folder: Path, options: SheetOptions, rows: IO[bytes]
    ) -> None:
        self.columns: list[Column] = []
        self.samples: list[list[str | None]] = []
        """The first cells of each column."""
        self._context = context
        self._name = name
        self._folder = folder
        self._options = options
        self._rows = rows
        self._sheet: str | None = None
        self._names: dict[int, str] = {}

    async def survey(self, path: Path, sample: int) -> None:
        found = await self._ask({"file": str(path), "sample": sample}, lambda _: None)
        self._sheet = found["sheet"]
        for field in found["fields"]:
            kind = Kind[field["kind"]]
            self.columns.append(Column(field["name"], Type(kind, SIZES.get(kind), loose=True)))
            self.samples.append(field["sample"])
            self._names[field["position"]] = field["name"]

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        wanted = [(p.index, p.target.type.kind.name, p.target.type.scale) for p in plan.pairs]
        grown, ended = asyncio.Event(), False

        def keep(data: bytes) -> None:
            self._rows.write(data)
            self._rows.flush()
            grown.set()

        async def write() -> None:
            nonlocal ended
            await self._ask({"wanted": wanted}, keep)
            ended = True
            grown.set()

        async def forward() -> None:
            frames, last = FrameReader(self._rows), False
            while not last:
                await grown.wait()
                grown.clear()
                last = ended
                while frame := frames.next():
                    await deliver(frame.lines)

        await run_together(write(), forward())

    def place(self, row: int | None, pair: Pair | None) -> str:
        column = None if pair is None else list(self._names)[pair.index]
        return self._place(self._sheet, None if row is None else self._number_of(row), column)

    def _number_of(self, row: int) -> int | None:
        for frame in iter(FrameReader(self._rows).next, None):
            if row < len(frame.numbers):
                return frame.numbers[row]
            row -= len(frame.numbers)
        return None

    def _place(self, sheet: str | None, row: int | None, column: int | None) -> str:
        name = None if column is None else self._names.get(column)
        return place(self._name, sheet, row, column, name)

    async def _ask(
        self, request: dict[str, object], take: Callable[[bytes], object]
    ) -> dict[str, Any]:
        processes = self._context.machine.processes
        user, answer = processes.user, ChildOutput(self._context.run_log.say, take)
        request |= {"options": asdict(self._options), "user": (user.uid, user.gid)}
        command = Command(
            list(CHILD),
            self._folder,
            stdout=answer.take_rows,
            stderr=answer.take_lines,
            retried=self._context.retried,
            env={name: os.environ[name] for name in INHERITED if name in os.environ},
            stdin=json.dumps(request),
            trusted=True,
        )
        with keeping_cancellation():
            status, facts = (await processes.run(command)).status, answer.facts
        if "error" in facts:
            where = self._place(facts.get("sheet"), facts.get("row"), facts.get("column"))
            raise JobError(f"{where}: {facts['error']}")
        if status != 0:
            raise JobError(f"{self._name}: its reader failed, {failure(status, answer.noise, '')}")
        if answer.fault:
            raise JobError(f"{self._name}: the executor cannot keep its rows: {answer.fault}")
        return facts


class ChildOutput:
    """What the child process says."""

    def __init__(self, say: Callable[[str], None], take: Callable[[bytes], object]) -> None:
        self.facts: dict[str, Any] = {}
        self.noise: list[str] = []
        self.fault: str | None = None
        self._say = say
        self._take = take
        self._line = bytearray()

    def take_rows(self, data: bytes) -> None:
        try:
            if not self.fault:
                self._take(data)
        except OSError as error:  # the event loop would swallow it, and rows would be missing
            self.fault = error.strerror

    def take_lines(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            line, self._line = self._line + end, bytearray()
            if not line.startswith(b"{"):
                self.noise = [line.decode(errors="replace")]
            elif "progress" in (facts := json.loads(line)):
                self._say(facts["progress"])
            else:
                self.facts = facts
        self._line += rest


@asynccontextmanager
async def open_source(
    context: Context, name: str, options: SheetOptions, sample: int
) -> AsyncIterator[SheetSource]:
    """Opens the file, with its columns known and `sample` rows of each in `samples`."""
    work_folders = context.machine.processes.work_folders
    async with work_folders.for_job("~excel", "") as folder:
        path = await fetch_file(context, name, folder)
        # It has no name, so that no job can put a link to another file in its place.
        with tempfile.TemporaryFile(dir=work_folders.root) as rows:
            source = SheetSource(context, name, folder, options, rows)
            await source.survey(path, sample)
            yield source
