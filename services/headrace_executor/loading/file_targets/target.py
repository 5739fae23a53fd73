"""One file, or a set of files, as a load's target."""

import asyncio
import contextlib
import hashlib
import io
import os
from collections.abc import AsyncIterator, Awaitable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import cast

from pydantic import JsonValue

from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.kinds.file import S3
from headrace.runs.states import Committed
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.errors import JobError
from headrace_executor.loading.file_targets.destination import Destination, destination_of
from headrace_executor.loading.file_targets.local_files import LocalFiles
from headrace_executor.loading.file_targets.part_names import (
    Part,
    new_load,
    part_name,
    replaced_by,
    tag_of,
)
from headrace_executor.loading.file_targets.publishing import UNDECIDED, Decision, Publication
from headrace_executor.parquet.reading import open_duckdb
from headrace_executor.places.errors import AlreadyThere, Refused
from headrace_executor.places.opening import open_place
from headrace_executor.places.place import ListedFile, Place
from headrace_executor.rows.columns import Column
from headrace_executor.rows.source import Pair, Plan
from headrace_executor.rows.target import Feed
from headrace_executor.runtime.commit_requests import PreparedCommit
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.job_files import opened_file
from headrace_executor.waits import run_together, uninterrupted

UPLOADS_AT_ONCE = 4
SMALL_UPLOADS_AT_ONCE = 16
SMALL_FILE = 2 * 1024 * 1024
MOST_LOGGED = 100
PATIENCE_TO_DISCARD = 10.0
CLOCKS_DIFFER_BY = timedelta(minutes=1)
EXISTS = (
    "{} exists already, and rows cannot be added to a file. To replace it, as when a day is run "
    "again, add `mode: overwrite`. To keep it, give each load a name of its own, or write to a "
    "folder, whose path ends in /"
)


@contextlib.asynccontextmanager
async def open_files(context: Context, job: LoadJob) -> AsyncIterator["FileTarget"]:
    """`job` is as it was written."""
    destination, processes = destination_of(context, job.target), context.machine.processes
    form = destination.form
    context.submit_log.say(f"Writing {destination.path} as {form.format}, mode {job.mode}.")
    async with contextlib.AsyncExitStack() as opened:
        place = await opened.enter_async_context(open_place(context, destination.path))
        scratch = await opened.enter_async_context(processes.work_folders.empty())
        duckdb = None
        if form.format != "xlsx":
            duckdb = await opened.enter_async_context(open_duckdb(context))
        local = LocalFiles(job.target, form, scratch, duckdb, processes.user)
        target = FileTarget(context, job, destination, place, local)
        try:
            yield target
        finally:
            await uninterrupted(target.discard_undecided())


class FileTarget:
    takes_nul = True

    def __init__(
        self,
        context: Context,
        job: LoadJob,
        destination: Destination,
        place: Place,
        local: LocalFiles,
    ) -> None:
        self.name = destination.path
        self._context, self._job, self._destination = context, job, destination
        self._place, self._local = place, local
        self._publication = Publication(place, destination, context.work.name)
        self._decision = Decision(destination=destination.digest)
        self._say = context.run_log.say
        self._has_begun = self._is_undecided = False
        self._seen: list[Part] = []
        self._sizes: dict[str, int] = {}
        """Of the staged files, by path."""

    @contextlib.contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            raise JobError(f"cannot write {self.name}: {error}") from None
        except OSError as error:
            raise JobError(f"cannot write {self.name} on the executor: {error}") from None

    async def begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun, destination, place = True, self._destination, self._place
        if self.name.startswith(S3):  # keys that may not delete would fail halfway through a commit
            await place.remove([f"{destination.folder}.headrace-may-delete.tmp"])
        for lost in self._context.work.supersedes:
            await place.staging(destination.folder, lost).discard()
        if not self._job.target.is_one_file:
            self._seen = await destination.parts(place, any_ending=self.name.endswith("/"))
            ending = destination.form.ending
            if other := next((p for p in self._seen if not p.path.endswith(ending)), None):
                raise JobError(  # they would outlast an overwrite, and the folder's reader get both
                    f"{destination.folder} has files that were written with another `format` or "
                    f"`compression`, such as {other.path}. Remove them, or write to another folder"
                )
            self._decision.earlier_tags = [
                tag_of(each.name) for each in self._context.work.earlier_commits
            ]
            self._name_load()
        elif there := await destination.file(place):
            if not (self._job.deletes or self._is_of_this_run(there)):
                raise JobError(EXISTS.format(self.name))
            self._decision.replaces = there.version

    async def columns_for(self, offered: list[Column]) -> list[Column]:
        columns = self._local.columns_for(offered)
        if other := next((p for p in self._seen if p.keys != self._local.folder_keys), None):
            raise JobError(
                f"{self._destination.folder} has files that were written with another "
                f"`partition_by`, such as {other.path}. Remove them, or write to another folder"
            )
        return columns

    async def plan(self, pairs: list[Pair], *, binary: bool) -> Plan:
        return self._local.plan(pairs)

    async def make_room(self, plan: Plan) -> bool:
        decision = self._decision
        count = int(bool(decision.replaces))
        if decision.load:
            count = len(replaced_by(decision.load, self._seen, decision.earlier_tags))
        if count:
            self._say(f"Replacing {count:,} file{'s' * (count != 1)}")
        return count > 0

    async def write(self, feed: Feed) -> None:
        await self._local.write(feed, self._say)

    async def finish(self, rows: int, watermark: JsonValue) -> JsonValue:
        files = self._named_files(rows)
        await self._context.commits.ask("", UNDECIDED)
        self._is_undecided, self._sizes = True, dict.fromkeys(files, 0)
        waiting = iter(files.items())
        are_small = all(local.stat().st_size <= SMALL_FILE for local in files.values())
        at_once = SMALL_UPLOADS_AT_ONCE if are_small else UPLOADS_AT_ONCE
        works = [self._stage(waiting) for _ in range(at_once)]
        if self._job.target.is_one_file:
            works.append(self._note_checksum(files[self.name]))
        await run_together(*works)
        self._decision.files = len(files)
        return watermark

    async def prepare_commit(self) -> PreparedCommit:
        self._is_undecided = False  # only the supervisor knows from here on
        return PreparedCommit("", self._decision.proof, self._publish)

    async def discard_undecided(self) -> None:
        """If this fails, the attempt is settled, which tries again."""
        if self._is_undecided:
            with contextlib.suppress(JobError, TimeoutError):
                async with asyncio.timeout(PATIENCE_TO_DISCARD):
                    await self._publication.staging.discard()
                self._context.commits.note(Committed.NO)

    def _is_of_this_run(self, file: ListedFile) -> bool:
        return file.modified is not None and any(
            each.started_at - CLOCKS_DIFFER_BY <= file.modified <= each.ended_at + CLOCKS_DIFFER_BY
            for each in self._context.work.earlier_commits
        )

    def _name_load(self) -> None:
        tag, now = tag_of(self._context.work.name), datetime.now(UTC)
        self._decision.load = new_load(now, self._seen, tag, overwrites=self._job.deletes)

    def _named_files(self, rows: int) -> dict[str, Path]:
        files, destination = self._local.files, self._destination
        if self._job.target.is_one_file:
            return {self.name: files[0].path}
        if not self._job.deletes:
            # An overwrite counts from before its read, and an append from now. So an overwrite
            # removes no rows that were added while it ran.
            self._name_load()
        assert self._decision.load
        return {
            destination.folder + folder + part_name(destination.form, self._decision.load, at): path
            for at, (folder, path) in enumerate(files if rows or self._job.deletes else [], 1)
        }

    async def _stage(self, files: Iterator[tuple[str, Path]]) -> None:
        for path, local in files:
            with opened_file(local.parent, local.name) as file:
                self._sizes[path] = os.fstat(file.fileno()).st_size
                await self._publication.staging.put(path, file)

    async def _note_checksum(self, local: Path) -> None:
        def checksum() -> str:
            with opened_file(local.parent, local.name) as file:
                return hashlib.file_digest(cast(io.FileIO, file), "sha256").hexdigest()

        self._decision.sha256 = await asyncio.to_thread(checksum)

    async def _publish(self) -> None:
        publication, decision, paths = self._publication, self._decision, list(self._sizes)
        if decision.load is None:
            may_replace = self._job.deletes or bool(decision.replaces)
            await self._first_step(publication.publish_file(decision, replace=may_replace))
        elif self._destination.is_uploaded:
            await self._first_step(publication.publish_parts(decision, paths, self._seen))
        else:
            await self._first_step(publication.staging.publish(paths[:1]))
            await publication.publish_parts(decision, paths[1:], self._seen)
        for path in paths[:MOST_LOGGED]:
            self._say(f"Wrote {path} ({self._sizes[path]:,} bytes)")
        if len(paths) > MOST_LOGGED:
            more = len(paths) - MOST_LOGGED
            self._say(f"Wrote {more:,} more files, which all have {decision.load} in their names")
        if decision.load and await publication.reconcile(decision):
            self._say("A later load with `mode: overwrite` has replaced these files")

    async def _first_step(self, step: Awaitable[None]) -> None:
        """If it is refused, no reader has seen anything, so the decision is taken back."""
        try:
            await step
        except Refused as error:
            await self._context.commits.ask("", UNDECIDED)
            self._is_undecided = True
            if isinstance(error, AlreadyThere):
                raise JobError(EXISTS.format(self.name)) from None
            raise
