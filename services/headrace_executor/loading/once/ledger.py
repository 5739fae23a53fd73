"""The table `headrace_loaded_files`, in the schema of a load's target.

It changes in the load's own transaction, so it is right whatever happens to Headrace. An id is a
hash of the table's name, a letter for the kind of row, and a hash of the path.
"""

import hashlib
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import NamedTuple

from headrace.definitions.ends.once import why_not_once
from headrace_executor.databases.generic.errors import DatabaseError, failing_as
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.databases.mysql.literals import mysql_schema, mysql_text
from headrace_executor.errors import JobError
from headrace_executor.rows.lines import lines_of
from headrace_executor.rows.source import Pair, Plan
from headrace_executor.rows.target import Feed

TABLE = "headrace_loaded_files"
FILE, FOLDER, IDENTITY = "f", "r", "t"
MOVED = "moved"
"""The version at a file's former path. It stays, since a copy may have been left there."""
KEY_LENGTH = 16
BATCH = 1000
LONGEST_SHEET = 100
COLUMNS = """id varchar(64) {id} NOT NULL, sheet varchar(100) NOT NULL, target text, path text,
    size bigint, version text, sha256 text, loaded_at text, loaded_by text, run text,
    PRIMARY KEY (id, sheet)"""


class Entry(NamedTuple):
    path: str
    sheet: str = ""
    size: int = 0
    version: str = ""
    """Empty for a file that someone has skipped, until a run has seen it."""
    sha256: str = ""
    loaded_at: str = ""
    loaded_by: str = ""
    """`WORKFLOW/JOB`, or who skipped it."""
    run: str = ""
    """Empty for a file that was skipped."""


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


def hashed(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


class Ledger:
    """The files of one table. This is all that DuckDB and SQLite need."""

    definition = f"({COLUMNS.format(id='')})"
    _id_and_sheet = "id || sheet"

    def __init__(self, target: Writer) -> None:
        self.target, self.session = target, target.session
        self.exists = False

    async def open(self) -> None:
        schema, self._name = await self._locate()
        self._key = hashed(self._name, KEY_LENGTH)
        self._writer = type(self.target)(self.session, [*schema, TABLE])
        self._table = self._writer.table
        self.exists = bool(await self._writer.columns())

    async def take_turn(self) -> None:
        """In a transaction that has changed nothing yet. It makes the ledger if need be."""
        await self.target.take_turn()
        if not self.exists:
            await self._writer.alterations.make_schema()
            await self._writer.take_turn()
            await self._create()
            self.exists = True

    async def why_void(self) -> str | None:
        """Why the table is not the one that these files were loaded into."""
        if not await self.target.columns():
            return "does not exist"
        for entry in await self._where(self._range(IDENTITY)):
            if await self._is_another(entry.version) and not await self.target.has_row("1 = 1"):
                return "was dropped and created anew"
        return None

    async def find(self, paths: Sequence[str]) -> dict[str, list[Entry]]:
        """Each path's entries, of which there is one for each sheet."""
        found: dict[str, list[Entry]] = {}
        for some in batches(paths):
            for entry in await self._where(self._among(FILE, some)):
                found.setdefault(entry.path, []).append(entry)
        return found

    async def folders(self, job: str) -> list[str]:
        """Those that the job has loaded from."""
        return [e.path for e in await self._where(self._range(FOLDER)) if e.loaded_by == job]

    async def newest(self, search: str, after: tuple[str, str] | None, most: int) -> list[Entry]:
        """`after` is what `position` gave."""
        text, conditions = self.session.dialect.quote_text, [self._files]
        if search:
            like = search.replace("!", "!!").replace("%", "!%").replace("_", "!_")
            conditions.append(f"lower(path) LIKE lower({text(f'%{like}%')}) ESCAPE '!'")
        if after:
            at, rest = map(text, after)
            conditions.append(
                f"(loaded_at < {at} OR (loaded_at = {at} AND {self._id_and_sheet} > {rest}))"
            )
        order = f"ORDER BY loaded_at DESC, {self._id_and_sheet} LIMIT {most}"
        return await self._where(f"{' AND '.join(conditions)} {order}")

    def position(self, entry: Entry) -> tuple[str, str]:
        return entry.loaded_at, self._id(FILE, entry.path) + entry.sheet

    async def replace(self, paths: Sequence[str], entries: Sequence[Entry]) -> None:
        """Those paths then have only these entries."""
        for some in batches(paths):
            await self._delete(self._among(FILE, some))
        await self._insert([(self._id(FILE, entry.path), entry) for entry in entries])

    async def note_load(self, job: str, folder: str, rows: int) -> None:
        """Notes where the job reads from, which table has the rows, and how many it has got."""
        rows += await self.rows_loaded()
        notes = {
            self._id(FOLDER, f"{job} {folder}"): Entry(folder, loaded_by=job),
            self._id(IDENTITY, ""): Entry("", size=rows, version=await self._identity()),
        }
        await self._delete(f"id IN ({listed_ids(notes)})")
        await self._insert(list(notes.items()))

    async def rows_loaded(self) -> int:
        return sum(entry.size for entry in await self._where(self._range(IDENTITY)))

    async def has_loaded_file(self) -> bool:
        """One that is neither skipped nor forgotten."""
        return bool(await self._where(f"{self._files} AND run <> '' LIMIT 1"))

    async def count(self) -> int:
        question = f"SELECT count(*) FROM {self._table} WHERE {self._files}"
        return int((await self.session.rows_of(question))[0][0] or 0) if self.exists else 0

    async def clear(self) -> None:
        await self._delete(self._range(""))

    def explaining_errors(self) -> AbstractContextManager[None]:
        return failing_as(f"cannot keep the list of loaded files in {TABLE}")

    async def _locate(self) -> tuple[list[str], str]:
        """The table's schema, and its name in the one spelling that all its names share."""
        return self.target.parts[:-1], self.target.parts[-1].lower()

    async def _create(self) -> None:
        await self.session.execute(f"CREATE TABLE IF NOT EXISTS {self._table} {self.definition}")

    async def _identity(self) -> str:
        """What tells the table from a later one of its name, where the database has that."""
        return ""

    async def _is_another(self, identity: str) -> bool:
        return bool(identity) and identity != await self._identity()

    @property
    def _files(self) -> str:
        return f"{self._range(FILE)} AND version <> '{MOVED}'"

    def _id(self, kind: str, path: str) -> str:
        return self._key + kind + hashed(path, 32)

    def _range(self, kind: str) -> str:
        return f"id > '{self._key}{kind}' AND id < '{self._key}{kind}z'"

    def _among(self, kind: str, paths: Iterable[str]) -> str:
        return f"id IN ({listed_ids(self._id(kind, path) for path in paths)})"

    async def _where(self, condition: str) -> list[Entry]:
        question = f"SELECT {', '.join(Entry._fields)} FROM {self._table} WHERE {condition}"
        rows = await self.session.rows_of(question) if self.exists else []
        texts = (["" if cell is None else str(cell) for cell in row] for row in rows)
        return [Entry(path, sheet, int(size), *rest) for path, sheet, size, *rest in texts]

    async def _delete(self, condition: str) -> None:
        await self.session.execute(f"DELETE FROM {self._table} WHERE {condition}")

    async def _insert(self, entries: Sequence[tuple[str, Entry]]) -> None:
        async def lines() -> AsyncIterator[bytes]:
            for start in range(0, len(entries), BATCH):
                some = entries[start : start + BATCH]
                yield lines_of([[key, self._name, *map(str, entry)] for key, entry in some])

        columns = {column.name: column for column in await self._writer.columns()}
        if lacking := {"id", "target", *Entry._fields} - columns.keys():
            raise DatabaseError(f"it has no column {min(lacking)}")
        ordered = [columns[name] for name in ("id", "target", *Entry._fields)]
        plan = Plan([Pair(index, column, column) for index, column in enumerate(ordered)])
        await self._writer.write(self._table, Feed(plan, lines(), lambda _: None))


class PostgresLedger(Ledger):
    definition = "({})".format(COLUMNS.format(id='COLLATE "C"'))

    async def open(self) -> None:
        await super().open()
        self._key = await self._key_before_renaming() or self._key

    async def take_turn(self) -> None:
        """It moves the entries of a renamed table to its present name."""
        await super().take_turn()
        self._key = hashed(self._name, KEY_LENGTH)
        if former := await self._key_before_renaming():
            await self.clear()
            fields, name = ", ".join(Entry._fields), self.session.dialect.quote_text(self._name)
            await self.session.execute(
                f"WITH moved AS (DELETE FROM {self._table} WHERE id > '{former}' AND id < "
                f"'{former}z' RETURNING *) INSERT INTO {self._table} (id, target, {fields}) SELECT "
                f"'{self._key}' || substr(id, {KEY_LENGTH + 1}), {name}, {fields} FROM moved"
            )

    async def _key_before_renaming(self) -> str | None:
        identity = await self._identity()
        own = [entry.version for entry in await self._where(self._range(IDENTITY))]
        if not self.exists or identity in own:
            return None
        for key, name in await self.session.rows_of(
            f"SELECT left(id, {KEY_LENGTH}), target FROM {self._table} WHERE version = "
            f"'{identity}' AND substr(id, {KEY_LENGTH + 1}, 1) = '{IDENTITY}'"
        ):
            # After a restore, a table may have the number that another one once had.
            namesake = type(self.target)(self.session, [*self._writer.parts[:-1], name or ""])
            if not (own and await namesake.columns()):
                return key
        return None

    async def _locate(self) -> tuple[list[str], str]:
        """Not by the search path, which could lead to another schema's ledger."""
        *schema, name = self.target.parts
        [(found,)] = await self.session.rows_of(
            "SELECT coalesce((SELECT nspname FROM pg_namespace n JOIN pg_class c ON n.oid = "
            f"relnamespace WHERE c.oid = {self._oid(self.target.table)}), current_schema())"
        )
        return schema or [found or "public"], name

    async def _identity(self) -> str:
        oids = f"{self._oid(self._table)}::oid, {self._oid(self.target.table)}::oid"
        return " ".join(map(str, (await self.session.rows_of(f"SELECT {oids}"))[0]))

    async def _is_another(self, identity: str) -> bool:
        """If the ledger is another too, both were restored from a dump."""
        current = await self._identity()
        return identity != current and identity.split()[:1] == current.split()[:1]

    def _oid(self, table: str) -> str:
        return f"to_regclass({self.session.dialect.quote_text(table)})"


class MysqlLedger(Ledger):
    definition = f"{Ledger.definition} ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"
    _id_and_sheet = "concat(id, sheet)"

    async def _locate(self) -> tuple[list[str], str]:
        *schema, name = self.target.parts
        [(folds,)] = await self.session.rows_of("SELECT @@lower_case_table_names")
        return schema, name if str(folds) == "0" else name.lower()

    async def _create(self) -> None:
        await super()._create()
        await self.session.begin()  # that has committed

    async def _identity(self) -> str:
        """The comment that `create` gives a table. Its entries commit a moment before it does."""
        if self.target.creation:
            return f"Created by {self.session.name}"
        parts = self.target.parts
        found = await self.session.rows_of(
            "SELECT table_comment FROM information_schema.tables WHERE table_schema = "
            f"{mysql_schema(parts)} AND table_name = {mysql_text(parts[-1])}"
        )
        return next((text for (text,) in found if text and text.startswith("Created by ")), "")


async def open_ledger(target: Writer) -> Ledger:
    dialect = target.session.dialect
    if why := why_not_once(dialect):
        raise JobError(f'"{target.session.address.connection}" cannot take `once`: {why}')
    ledger = {"postgres": PostgresLedger, "mysql": MysqlLedger}.get(dialect.name, Ledger)(target)
    with ledger.explaining_errors():
        await ledger.open()
    return ledger


def batches(paths: Sequence[str]) -> Iterator[Sequence[str]]:
    return (paths[start : start + BATCH] for start in range(0, len(paths), BATCH))


def listed_ids(ids: Iterable[str]) -> str:
    return ", ".join(f"'{each}'" for each in ids)
