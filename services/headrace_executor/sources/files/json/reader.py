"""Has one child process parse a source's JSON files, and remembers each row's line."""

import asyncio
import contextlib
import os
import socket
import sys
import tempfile
from array import array
from collections.abc import AsyncIterator
from functools import reduce
from pathlib import Path
from typing import IO, Any

import orjson

from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.problems import quoted
from headrace_executor.databases.child.frames import HEADER
from headrace_executor.errors import JobError
from headrace_executor.processes.lifecycle import Command
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.file_reader import UNTYPED
from headrace_executor.rows.lines import BATCH_BYTES
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.runtime.context import Context
from headrace_executor.sources.files.widening import FROM_JSON, widened
from headrace_executor.waits import all_ended, uninterrupted

CHILD = (sys.executable, "-I", "-m", "headrace_executor.sources.files.json.child")
LINE_BYTES = array("Q").itemsize


class JsonReader:
    def __init__(
        self,
        folder: Path,
        channel: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        line_numbers: IO[bytes],
    ) -> None:
        self.folder = folder
        self.line_numbers = line_numbers
        """Of every row that was sent."""
        self.noise = b""
        """The end of what the child has printed."""
        self._answers, self._requests = channel

    async def open(self, path: Path, title: str) -> "JsonFile":
        [found] = [answer async for answer in self.ask({"file": str(path)}, title)]
        columns = [Column(key, type_of(kinds)) for key, kinds in found["keys"]]
        return JsonFile(self, path, title, columns)

    async def ask(self, request: dict[str, object], title: str) -> AsyncIterator[dict[str, Any]]:
        self._requests.write(orjson.dumps(request) + b"\n")
        while "lines" in (answer := await self._answer(title)):
            yield answer
        if "error" in answer:
            raise JobError(f"{place(title, answer['line'], answer['key'])}: {answer['error']}")
        if answer:
            yield answer

    def hear(self, data: bytes) -> None:
        self.noise = (self.noise + data)[-500:]

    async def _answer(self, title: str) -> dict[str, Any]:
        read = self._answers.readexactly
        try:
            answer: dict[str, Any] = orjson.loads(
                await read(*HEADER.unpack(await read(HEADER.size)))
            )
            if "lines" in answer:
                answer["rows"] = await read(answer["size"])
        except (OSError, EOFError):
            last = self.noise.decode(errors="replace").strip().rpartition("\n")[2]
            why = last or "Did it run out of memory?"
            raise JobError(f"{title}: its reader has died. {why}") from None
        return answer


class JsonFile:
    def __init__(self, reader: JsonReader, path: Path, title: str, columns: list[Column]) -> None:
        self.columns = columns
        self._reader, self._path, self._title = reader, path, title
        self._start = 0
        """Where its rows' lines are among the reader's."""

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        numbers = self._reader.line_numbers
        self._start = numbers.tell()
        wanted = [
            (pair.source.name, pair.source.type.kind.name, pair.target.type.kind.name)
            for pair in plan.pairs
        ]
        request: dict[str, object] = {"file": str(self._path), "wanted": wanted}
        async for answer in self._reader.ask(request, self._title):
            try:
                numbers.write(array("Q", answer["lines"]).tobytes())
                numbers.flush()
            except OSError as error:
                raise JobError(f"cannot write to the executor's disk: {error.strerror}") from None
            await deliver(answer["rows"])

    def place(self, row: int | None, pair: Pair | None) -> str:
        line = None
        if row is not None:
            handle, at = self._reader.line_numbers.fileno(), self._start + row * LINE_BYTES
            line = next(iter(array("Q", os.pread(handle, LINE_BYTES, at))), None)
        return place(self._title, line, pair.source.name if pair else None)

    async def close(self) -> None:
        """It has nothing but the file."""


def place(title: str, line: int | None, key: str | None) -> str:
    found = title if line is None else f"{title}, line {line}"
    return found if key is None else f"{found}, key {quoted(key)}"


def type_of(kinds: list[str]) -> Type:
    """Loose, so that a string can be loaded as the date or the number that it spells."""
    types = (
        Type(Kind[kind], 64 if kind == "INTEGER" else None, dialect=FROM_JSON, loose=True)
        for kind in kinds
    )
    return reduce(lambda one, other: widened(one, other) or one, types, UNTYPED)


@contextlib.asynccontextmanager
async def open_reader(context: Context, job: SyncJob) -> AsyncIterator[JsonReader]:
    processes = context.machine.processes
    async with contextlib.AsyncExitStack() as held:
        folder = await held.enter_async_context(processes.work_folders.for_job("~json", None))
        numbers = held.enter_context(tempfile.TemporaryFile(dir=folder.parent))  # noqa: SIM115
        ours, theirs = socket.socketpair()
        held.callback(theirs.close)
        channel = await asyncio.open_unix_connection(sock=ours, limit=BATCH_BYTES)
        held.callback(channel[1].close)
        reader, user = JsonReader(folder, channel, numbers), processes.user
        command = Command(
            [*CHILD, str(user.uid), str(user.gid)],
            folder,
            reader.hear,
            reader.hear,
            context.retried,
            user.environment(Path("/nonexistent")),
            trusted=True,
            channel=theirs.fileno(),
        )
        child = asyncio.create_task(processes.run(command))
        child.add_done_callback(lambda _: theirs.close())
        try:
            yield reader
        finally:
            child.cancel()
            await uninterrupted(all_ended([child]))
