"""Moves rows from a source to a target, which work at the same time, and logs the progress."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.errors import JobError
from headrace_executor.loading.value_checks import ValueChecker
from headrace_executor.rows.source import Deliver, MisfitError, Part, Plan, Source, SourceInParts
from headrace_executor.rows.target import Feed, MergingTarget, Target
from headrace_executor.waits import run_together

WAITING_BATCHES = 4
FIRST_PROGRESS_PAUSE = 1.0
LONGEST_PROGRESS_PAUSE = 15.0


def counted(rows: int) -> str:
    return f"{rows:,} row{'' if rows == 1 else 's'}"


class Transfer:
    def __init__(self, source: Source, target: Target, plan: Plan) -> None:
        self.rows = 0
        self._source, self._target, self._plan = source, target, plan
        self._checker = ValueChecker(plan.pairs, takes_nul=target.takes_nul)
        self._waiting: asyncio.Queue[bytes] = asyncio.Queue(WAITING_BATCHES)
        self._turn = asyncio.Lock()
        self._delivered = 0
        self._unwritten = b""
        """The batch that the target has taken, until it says that it has written it."""
        self._started = time.monotonic()

    async def run(self, say: Callable[[str], None]) -> None:
        progress = asyncio.create_task(self._log_progress(say))
        source, target = self._source, self._target
        try:
            merges = isinstance(target, MergingTarget) and target.merges_parts
            if merges and isinstance(source, SourceInParts):
                for part in source.parts_for(self._plan):
                    await self._merge(part)
            else:
                await self._move(source.send)
        finally:
            progress.cancel()

    def summary(self) -> str:
        took = time.monotonic() - self._started
        return f"{counted(self.rows)} in {took:,.1f} s ({self.rows / took:,.0f} rows/s)"

    async def _move(self, send: Callable[[Plan, Deliver], Awaitable[None]]) -> None:
        before, written = self._delivered, self.rows

        async def send_all() -> None:
            await send(self._plan, self._deliver)
            await self._waiting.put(b"")

        async def write_all() -> None:
            try:
                await self._target.write(Feed(self._plan, self._batches(), self._count))
            except MisfitError as misfit:
                misfit.row = None if misfit.row is None else misfit.row + before
                raise
            except DatabaseError as error:
                if error.refused and (place := self._unwritten_at(before + self.rows - written)):
                    raise DatabaseError(f"{str(error).removesuffix('.')}. {place}") from None
                raise

        await run_together(send_all(), write_all())

    def _unwritten_at(self, first: int) -> str:
        """For a database that refuses a batch, and does not say for which of its rows."""
        if self._plan.binary or not (count := self._unwritten.count(b"\n")):
            return ""
        start, end = (self._source.place(row, None) for row in (first, first + count - 1))
        where = f"at {start}" if start == end else f"between {start} and {end}"
        return start and f"The row is {where}"

    async def _merge(self, part: Part) -> None:
        assert isinstance(self._target, MergingTarget)
        before = self.rows
        await self._move(part.send)
        if part.is_only_checked:
            self.rows = before
        try:
            with self._target.explaining_errors():
                await self._target.merge_part(part)
        except JobError as error:
            raise JobError(f"{part.title}: {error}" if part.title else str(error)) from None

    async def _deliver(self, batch: bytes) -> None:
        async with self._turn:
            if batch:
                await self._waiting.put(batch if self._plan.binary else await self._checked(batch))

    async def _checked(self, batch: bytes) -> bytes:
        try:
            if self._checker.checks:
                batch = await asyncio.to_thread(self._checker.batch, batch)
            else:
                batch = self._checker.batch(batch)
        except MisfitError as misfit:
            misfit.row = self._delivered + (misfit.row or 0)
            raise
        self._delivered += batch.count(b"\n")
        return batch

    async def _batches(self) -> AsyncIterator[bytes]:
        while batch := await self._waiting.get():
            self._unwritten = batch
            yield batch

    def _count(self, rows: int) -> None:
        self.rows += rows
        self._unwritten = b""

    async def _log_progress(self, say: Callable[[str], None]) -> None:
        pause = FIRST_PROGRESS_PAUSE
        while True:
            await asyncio.sleep(pause)
            say(f"So far {self.summary()}")
            pause = min(pause * 1.25, LONGEST_PROGRESS_PAUSE)
