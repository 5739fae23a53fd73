"""Chooses the files that a table does not have yet, and records them with their rows."""

import re
import shlex
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from typing import NamedTuple

from headrace.definitions.ends.once import NO_TRANSACTION
from headrace.definitions.fields import Language
from headrace.definitions.file_patterns import FilePattern
from headrace.definitions.jobs.load import is_hive
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.kinds.file import canonical
from headrace.results.models import Output
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.errors import JobError
from headrace_executor.loading.load_lineage import note_target
from headrace_executor.loading.once.ledger import (
    LONGEST_SHEET,
    MOVED,
    Entry,
    Ledger,
    now,
    open_ledger,
)
from headrace_executor.loading.sql_fragments import rendered
from headrace_executor.loading.to_database.database_target import DatabaseTarget
from headrace_executor.loading.to_database.table_writers import columns_of, writer_for
from headrace_executor.places.place import ListedFile, Place
from headrace_executor.rows.bookkeeping import Bookkeeping
from headrace_executor.rows.target import Target
from headrace_executor.runtime.context import Context, Result

MOST_NAMED = 20
PARTITION = re.compile("[^/=]+=[^/]*/")
"""It adds a column, so the same bytes below another one are other rows."""

Load = Callable[[list[ListedFile], Bookkeeping], Awaitable[Result]]


class Overtaken(Exception):
    """The ledger has changed since the files were chosen."""


class Candidate(NamedTuple):
    """A file whose version is not in the ledger."""

    file: ListedFile
    earlier: Entry | None
    """What was loaded of it: at its path, or where the job's pattern used to lead."""


async def load_once(
    context: Context, job: SyncJob, place: Place, pattern: FilePattern, load: Load
) -> Result:
    """The target is not held while files are listed and fetched, so another run may come first."""
    while True:
        new = NewFiles(context, job, place, pattern)
        try:
            if files := await new.choose():
                return await load(files, new)
        except Overtaken:
            context.run_log.say("The list of loaded files has changed meanwhile. Looking again.")
            continue
        return Result(Output(value=0))


class NewFiles:
    def __init__(self, context: Context, job: SyncJob, place: Place, pattern: FilePattern) -> None:
        self._context, self._job, self._place, self._pattern = context, job, place, pattern
        self._say, scope = context.run_log.say, context.work.scope
        self._table = rendered(context, "target.table", job.target.table_name, Language.TABLE)
        self._by = f"{scope.workflow}/{job.name}"
        sheet = rendered(context, "source.sheet", job.source.sheet or "", Language.TEXT)
        self._sheet = sheet.strip().casefold()[:LONGEST_SHEET]
        self._folder = written_folder(job.source.file or "")
        self._seen: dict[str, list[Entry]] = {}
        """The entries that the choice rests on, by path."""
        self._loaded_before = 0
        self._chosen: list[ListedFile] = []

    async def choose(self) -> list[ListedFile]:
        candidates = await self._compare()
        later = await self._place.being_written([each.file for each in candidates])
        later |= {each.file.path: "it is empty" for each in candidates if is_placeholder(each)}
        self._tell([f"Leaving {path} for a later run: {why}." for path, why in later.items()])
        same, changed = [], []
        for each in (each for each in candidates if each.file.path not in later):
            if each.earlier and await self._is_same(each.file, each.earlier):
                same.append((each.file, each.earlier))
                continue
            self._chosen.append(each.file)
            if each.earlier and each.earlier.path == each.file.path:
                changed.append(each.earlier)
        if same:
            await self._refresh(same)
        if changed and self._job.mode != "upsert":
            raise JobError(self._changed(changed))
        self._tell([f"{each.path} has changed, so it is merged again." for each in changed])
        self._say(
            f"{self._pattern.text} has {counted_files(len(self._chosen))} to load, and "
            f"{self._loaded_before + len(same):,} that {self._table} has already."
        )
        return self._chosen

    async def begin(self, target: Target) -> None:
        assert isinstance(target, DatabaseTarget)
        ledger = self._ledger = await open_ledger(target.writer)
        with ledger.explaining_errors():
            await self._take_turn(ledger, [file.path for file in self._chosen])

    async def finish(self, rows: int) -> None:
        at, run = now(), self._context.work.scope.run_id or ""
        made = Entry("", self._sheet, loaded_at=at, loaded_by=self._by, run=run)
        with self._ledger.explaining_errors():
            await self._record(self._ledger, [(file, made) for file in self._chosen], rows)

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[Ledger]:
        name = self._job.target.database
        if is_hive(self._context.connection(name).url):
            raise JobError(f'"{name}" cannot take `once`: {NO_TRANSACTION.format("Hive")}')
        async with open_session(self._context, name) as session:
            await note_target(self._context, self._job, session)
            ledger = await open_ledger(await writer_for(session, self._table))
            with ledger.explaining_errors():
                yield ledger

    async def _compare(self) -> list[Candidate]:
        """A page at a time, so that files which were loaded long ago take no memory."""
        candidates = []
        async with self._opened() as ledger, aclosing(self._place.pages(self._pattern)) as pages:
            await columns_of(ledger.target, self._job, self._table)
            if (why := await ledger.why_void()) and await ledger.count():
                self._say(f"The table {self._table} {why}, so every file is loaded again.")
            former = [] if why else [f for f in await ledger.folders(self._by) if f != self._folder]
            async for page in pages:
                found = {} if why else await ledger.find([file.path for file in page])
                unknown = []
                for file in page:
                    entry = self._own(entries := found.get(file.path, []))
                    if entry and entry.version == file.version:
                        self._loaded_before += 1
                        continue
                    self._seen[file.path] = entries
                    unknown.append(Candidate(file, entry))
                for folder in former:
                    unknown = await self._with_former(ledger, folder, unknown)
                candidates += unknown
            if not (why or self._job.allow_empty):
                await self._refuse_emptied(ledger)
        return sorted(candidates, key=lambda each: each.file.path)

    def _own(self, entries: list[Entry]) -> Entry | None:
        """Each sheet is loaded once. A job that starts or stops naming its sheet reads no other."""
        for entry in sorted(entries, key=lambda each: each.sheet != self._sheet):
            is_ours = entry.loaded_by == self._by or not entry.run
            if entry.sheet == self._sheet or (is_ours and not (entry.sheet and self._sheet)):
                return entry
        return None

    async def _with_former(
        self, ledger: Ledger, folder: str, candidates: list[Candidate]
    ) -> list[Candidate]:
        """With what the job loaded under the same names, before its pattern was edited."""
        paths = {
            each.file.path: was
            for each in candidates
            if not each.earlier and each.file.path.startswith(self._folder)
            if not self._pattern.matches(was := folder + each.file.path[len(self._folder) :])
            if PARTITION.findall(was) == PARTITION.findall(each.file.path)
        }
        found = await ledger.find(list(paths.values()))
        self._seen |= found
        found = {
            path: [e for e in entries if e.version != MOVED] for path, entries in found.items()
        }
        return [
            Candidate(file, earlier or self._own(found.get(paths.get(file.path, ""), [])))
            for file, earlier in candidates
        ]

    async def _is_same(self, file: ListedFile, entry: Entry) -> bool:
        is_skipped = not entry.version and entry.path == file.path
        if not (is_skipped or entry.size == file.size):
            return False
        if not self._checksum(file):
            with tempfile.TemporaryFile() as copy:
                await self._place.fetch(file, copy)
        return is_skipped or self._checksum(file) == entry.sha256

    def _checksum(self, file: ListedFile) -> str:
        return file.sha256 or self._place.checksums.get(file, "")

    async def _refresh(self, same: list[tuple[ListedFile, Entry]]) -> None:
        """Notes their new versions and paths, so that no later run has to read them."""
        async with self._opened() as ledger:
            await ledger.target.begin()
            paths = {path for file, entry in same for path in (file.path, entry.path)}
            await self._take_turn(ledger, list(paths), are_loaded=True)
            await self._record(ledger, same)
            await ledger.session.commit()
        self._tell([passed_over(*each) for each in same])

    async def _take_turn(
        self, ledger: Ledger, paths: list[str], *, are_loaded: bool = False
    ) -> None:
        await ledger.take_turn()
        if await ledger.why_void():
            if are_loaded or self._loaded_before:
                raise Overtaken
            await ledger.clear()
        found = await ledger.find(paths)
        if any(self._own(found.get(path, [])) != self._own(self._seen[path]) for path in paths):
            raise Overtaken
        self._seen |= found  # other sheets may have been added

    async def _record(
        self, ledger: Ledger, files: list[tuple[ListedFile, Entry]], rows: int = 0
    ) -> None:
        paths = {path for file, entry in files for path in (file.path, entry.path) if path}
        others = [e for p in paths for e in self._seen[p] if e != self._own(self._seen[p])]
        own = [
            entry._replace(
                path=file.path, size=file.size, version=file.version, sha256=self._checksum(file)
            )
            for file, entry in files
        ]
        left = [e._replace(version=MOVED) for file, e in files if e.path not in ("", file.path)]
        await ledger.replace(list(paths), others + own + left)
        await ledger.note_load(self._by, self._folder, rows)

    async def _refuse_emptied(self, ledger: Ledger) -> None:
        """Only a person knows whether its rows were lost, or have moved on and must not return."""
        if not (await ledger.rows_loaded() and await ledger.has_loaded_file()):
            return
        with suppress(DatabaseError):  # its user may have only the right to insert
            if not await ledger.target.has_row("1 = 1"):
                raise JobError(
                    f"the table {self._table} has lost all the rows of its loaded files. To load "
                    f"them again, run `{self._command('forget')} --all`. If it is emptied on "
                    "purpose, as a staging table is, add `allow_empty: true` to the job"
                )

    def _changed(self, entries: list[Entry]) -> str:
        first, more = entries[0], len(entries) - 1
        path, others = shlex.quote(first.path), f" So have {counted_files(more)} more." * bool(more)
        self._tell([f"{each.path} has changed since it was loaded." for each in entries])
        return (
            f"{first.path} has changed since it was {'loaded' if first.run else 'skipped'} at "
            f"{first.loaded_at[:19]}Z, so loading it could double rows.{others} To load it, delete "
            f"its old rows and run `{self._command('forget')} {path}`. To go on without it, run "
            f"`{self._command('skip')} {path}`"
        )

    def _command(self, verb: str) -> str:
        connection = self._context.connection(self._job.target.database).name
        return f"headrace loaded-files {verb} {connection} {shlex.quote(self._table)}"

    def _tell(self, lines: Sequence[str]) -> None:
        for line in lines[:MOST_NAMED]:
            self._say(line)
        if len(lines) > MOST_NAMED:
            self._say(f"The same goes for {counted_files(len(lines) - MOST_NAMED)} more.")


def written_folder(template: str) -> str:
    """The part of a pattern that is the same in every run."""
    start = re.split(r"[$#*]", template.strip())[0]
    return canonical(start[: start.rfind("/") + 1])


def is_placeholder(candidate: Candidate) -> bool:
    """An empty file has nothing to load, and may yet be filled."""
    return not (candidate.file.size or candidate.earlier)


def passed_over(file: ListedFile, entry: Entry) -> str:
    if not entry.version:
        return f"Skipping {file.path}, as {entry.loaded_by} has asked."
    if entry.path != file.path:
        return f"{file.path} was loaded as {entry.path}, with the same bytes."
    return f"{file.path} was written again, with the same bytes."


def counted_files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"
