"""Loads MySQL and MariaDB, by long INSERTs that are made of a batch as a whole.

Not by LOAD DATA LOCAL, which many servers refuse, and which turns errors into warnings.
"""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from headrace_executor.databases.generic.alterations import Change
from headrace_executor.databases.generic.declared_types import is_native
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.proof import Creation
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.databases.mysql import types
from headrace_executor.databases.mysql.alterations import MysqlAlterations
from headrace_executor.databases.mysql.cascades import MysqlCascades
from headrace_executor.databases.mysql.json_numbers import with_exact_numbers
from headrace_executor.databases.mysql.literals import mysql_schema, mysql_text
from headrace_executor.databases.mysql.session import MysqlSession
from headrace_executor.databases.mysql.types import LONGEST_KEY, Server, as_created
from headrace_executor.errors import JobError
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.source import MisfitError, Pair, Plan
from headrace_executor.rows.target import Feed

REMEMBER = "SET @headrace_mode = @@sql_mode, @headrace_zone = @@time_zone"
RESTORE = "SET sql_mode = @headrace_mode, time_zone = @headrace_zone"
STRICT = """SET sql_notes = 1,
    sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'"""
COLLATION = re.compile(r"\w+")
UNIT = """SELECT maxlen, CONVERT('' USING {0}) COLLATE {1} FROM information_schema.character_sets
    WHERE character_set_name IN ('{0}', '{0}mb3')"""
TRANSACTIONAL = "SELECT lower(engine) FROM information_schema.engines WHERE transactions = 'YES'"
ENGINE = re.compile(r"^\) ENGINE=(\w+)", re.MULTILINE)
PARSED_JSON = types.type_of("json")
NEW = "headrace_new"
INDEXED = 191
"""How much of a long key the stage's index holds."""
MOST_INDEXED = 16
CHANGED_A_VALUE = ("1264", "1265", "1292", "1300", "1366", "1406")
PLACE = re.compile(r"(.*?)(?:: '.*')? for column (?:`.*`\.)?[`'](.*)[`'] at row (\d+)", re.DOTALL)
NOT_NULL = re.compile(r"Column '(.*)' cannot be null")
RARE_ESCAPES = re.compile(rb"\\[\\fv]")
UNESCAPED = {b"\\f": b"\f", b"\\v": b"\v", b"\\\\": b"\\\\"}
# What a cell has around it as a literal, and how much is first cut from its start.
FORMS = {Kind.BYTES: (b"X'%b'", 3), Kind.BITS: (b"b'%b'", 0)}


class MysqlWriter(Writer):
    cascades: MysqlCascades
    alterations_class = MysqlAlterations
    _is_mariadb = _is_strict = False
    _stamped: Sequence[int] = ()
    """The cells of TIMESTAMP NOT NULL columns, which would take NULL for the present time."""

    async def begin(self) -> None:
        self._is_mariadb = "MariaDB" in await self.session.version()
        await self.session.begin()

    async def take_turn(self) -> None:
        name = f"lower(concat({mysql_schema(self.parts)}, '.', {mysql_text(self.parts[-1])}))"
        lock = f"GET_LOCK(concat('headrace-', md5({name})), 31536000)"
        # The session is idle for as long as Spark computes.
        await self.session.execute(f"SET wait_timeout = 2147483, @headrace_turn = {lock}")

    async def create(self, columns: list[Column], keys: list[str]) -> None:
        """CREATE TABLE commits, so it comes last, and takes the rows from a temporary table."""
        await self._be_strict()
        server = Server(self._is_mariadb, await self._known_collations(columns))
        texts = [] if self._is_mariadb else json_texts(columns)  # whose `json` has this check
        more = [self._each("CHECK (json_valid({0}))", [name]) for name in texts]
        more += [] if keys else await types.demanded_key(self.session)
        definition = self._definition(as_created(columns, keys, server), keys, *more)
        definition += " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4"
        await self.alterations.make_schema()
        self.creation = Creation(self.table, definition, f"SELECT * FROM {self._beside(NEW)}")
        self.table = self._beside(NEW)
        await self.session.execute(f"CREATE TEMPORARY TABLE {self.table} {definition}")

    async def declared(self, columns: list[Column]) -> list[Column]:
        server = Server(self._is_mariadb, await self._known_collations(columns))
        texts = [] if self._is_mariadb else json_texts(columns)
        checks = {name: self._each(" CHECK (json_valid({0}))", [name]) for name in texts}
        return [
            Column(c.name, replace(c.type, declared=c.type.declared + checks.get(c.name, "")))
            for c in await super().declared(as_created(columns, [], server))
        ]

    async def alter(self, change: Change) -> None:
        await self._be_strict()
        await super().alter(change)

    async def clear(self, condition: str | None) -> int | None:
        """Even after rows were staged, the condition means what it does in the user's settings."""
        if not self._is_strict:
            return await super().clear(condition)
        await self.session.execute(RESTORE)
        deleted = await super().clear(condition)
        await self.session.execute(f"{STRICT}, time_zone = '+00:00'")
        return deleted

    async def plan(self, pairs: list[Pair], *, binary: bool) -> Plan:
        definition = await types.definition_of(self.session, self.table)
        engine = match[1] if (match := ENGINE.search(definition)) else None
        if (str(engine).lower(),) not in map(tuple, await self.session.rows_of(TRANSACTIONAL)):
            what = f"its engine, {engine}, has no transactions" if engine else "it is a view"
            raise JobError(f"{what}, so a load could not be undone. Load an InnoDB table")
        self.cascades.counts_twice = self._is_mariadb and "\n PARTITION BY " in definition
        shown = await self.session.rows_of(f"SHOW COLUMNS FROM {self.table} WHERE `Null` = 'NO'")
        required = {name for name, *_ in shown}
        self._stamped = [
            cell
            for cell, pair in enumerate(pairs)
            if pair.target.type.kind is Kind.INSTANT and pair.target.name in required
        ]
        return Plan(pairs)

    async def stage(self, columns: list[Column], keys: list[str]) -> str:
        self.stage_name = self._beside(Writer.stage_name)
        await self._be_strict()  # the server's own mode may refuse the table's defaults
        indexed = [column for column in columns if column.name in keys][:MOST_INDEXED]
        length = min(INDEXED, LONGEST_KEY // 4 // (len(indexed) or 1))
        index = ", ".join(
            self._list([column.name]) + f"({length})" * is_longer(column.type, length)
            for column in indexed
        )
        parts = ", ".join(
            await types.demanded_key(self.session) + [f"INDEX ({index})"] * bool(index)
        )
        await self.session.execute(
            f"CREATE TEMPORARY TABLE {self.stage_name} {parts and f'({parts})'} ENGINE=InnoDB "
            + self._no_rows(columns)
        )
        return self.stage_name

    async def write(self, table: str, feed: Feed) -> None:
        await self._be_strict()
        if any(pair.target.type.kind is Kind.INSTANT for pair in feed.plan.pairs):
            await self.session.execute("SET time_zone = '+00:00'")
        await super().write(table, feed)

    async def count(self, condition: str) -> int:
        """The condition must mean what it meant before the settings were changed."""
        await self.session.execute(RESTORE)
        return await super().count(condition)

    @contextlib.asynccontextmanager
    async def for_checks(self, *, by_name: bool) -> AsyncIterator[None]:
        run, twin = self.session.execute, self.creation if by_name else None
        if twin:
            await run(f"CREATE TEMPORARY TABLE {twin.table} {twin.definition} {twin.query}")
        if self._is_strict:
            await run(RESTORE)
        yield
        if self._is_strict:
            await run(f"{STRICT}, time_zone = '+00:00'")
        if twin:
            await run(f"DROP TEMPORARY TABLE {twin.table}")

    async def _insert(self, into: str, pairs: list[Pair], batch: bytes) -> None:
        for cell in self._stamped:
            if misfit := null_in(batch, cell, len(pairs)):
                raise misfit
        parsed = [cell for cell, pair in enumerate(pairs) if pair.target.type == PARSED_JSON]
        if parsed:
            batch = await with_exact_numbers(self.session, batch, parsed, len(pairs))
        values = await asyncio.to_thread(values_of, batch, [pair.target.type for pair in pairs])
        statement = b"INSERT INTO %b VALUES %b" % (into.encode(), values)
        try:
            if isinstance(self.session, MysqlSession):
                with self.session.translating():
                    await self.session.link.query(statement)
            else:
                await self.session.execute(statement.decode())
        except DatabaseError as error:
            raise misfit_in(str(error), pairs, batch) or error from None
        # Even in strict mode some changes are only noted.
        for _, code, message in await self.session.rows_of("SHOW WARNINGS"):
            if code in CHANGED_A_VALUE:
                raise misfit_in(str(message), pairs, batch) or JobError(message)

    async def _merge(self, names: list[str], keys: list[str]) -> None:
        """Each join can use the stage's index, where the table has none."""
        changes = self._each("t.{0} = s.{0}", names)
        await self.session.execute(f"UPDATE {self._joined(keys)} SET {changes}")
        stage = self.stage_name
        quoted = map(self.session.dialect.quote_name, keys)
        same = " AND ".join(f"t.{key} = {stage}.{key}" for key in quoted)
        await self.session.execute(f"DELETE {stage} FROM {stage} JOIN {self.table} AS t ON {same}")
        await self.insert_staged(names)

    async def insert_staged(self, names: list[str]) -> None:
        """Even an INSERT of no rows fails if it leaves out a column that has no default."""
        if await self.session.rows_of(f"SELECT 1 FROM {self.stage_name} LIMIT 1"):
            await super().insert_staged(names)

    async def _described(self) -> list[Column]:
        return await self._columns_in(self.table)

    async def _columns_in(self, table: str) -> list[Column]:
        return await types.columns_of(self.session, table)

    def _declaration(self, source: Type, *, is_key: bool) -> str:
        """`create` has chosen it, with the rest of the row in view."""
        return source.declared if is_key else f"{source.declared} NULL"

    async def _be_strict(self) -> None:
        if not self._is_strict:
            self._is_strict = True
            await self.session.execute(REMEMBER)
            await self.session.execute(STRICT)

    async def _known_collations(self, columns: list[Column]) -> dict[str, int]:
        """By trying each, since the catalogues of versions differ."""
        known = {}
        for name in filter(COLLATION.fullmatch, {column.type.collation for column in columns}):
            try:
                [(unit, _)] = await self.session.rows_of(UNIT.format(name.partition("_")[0], name))
                known[name] = int(unit or 0)
            except DatabaseError as error:
                if not error.refused:
                    raise
        return known

    def _cascades(self) -> MysqlCascades:
        return MysqlCascades(self.session, self.parts)

    def _may_change(self, column: Column, keys: list[str]) -> bool:
        """A key too, which may be equal but in another case."""
        return column.name not in keys or column.type.kind is Kind.TEXT

    def _beside(self, name: str) -> str:
        return self._each("{0}", [*self.parts[:-1], name], ".")


def json_texts(columns: list[Column]) -> list[str]:
    """Not as MySQL's own JSON, which would round their numbers and reorder their keys."""
    documents = (column for column in columns if column.type.kind in (Kind.JSON, Kind.ARRAY))
    return [column.name for column in documents if not is_native(column.type, "mysql")]


def is_longer(key: Type, length: int) -> bool:
    is_string = key.kind in (Kind.TEXT, Kind.BYTES, Kind.JSON) and not key.choices
    return is_string and (key.size or LONGEST_KEY) > length


def values_of(batch: bytes, kinds: list[Type]) -> bytes:
    """A cell's escapes are those of a string here, so quotes around it make it a literal."""
    if b"\\f" in batch or b"\\v" in batch:
        batch = RARE_ESCAPES.sub(lambda escape: UNESCAPED[escape[0]], batch)
    batch = batch.replace(b"'", b"\\'")
    if not any(each.kind in (*FORMS, Kind.INSTANT) for each in kinds):
        quoted = batch[:-1].replace(b"\t", b"','").replace(b"\n", b"'),('")
        return (b"('%b')" % quoted).replace(b"'\\N'", b"NULL")
    columns = map(literals_of, lines.split(batch, len(kinds)), kinds)
    return b"(%b)" % b"),(".join(map(b",".join, zip(*columns, strict=True)))


def literals_of(cells: list[bytes], column: Type) -> list[bytes]:
    if column.kind is Kind.INSTANT:
        cells = [cell.removesuffix(b"+00") for cell in cells]
    form, cut = FORMS.get(column.kind, (b"'%b'", 0))
    return [b"NULL" if cell == lines.NULL else form % cell[cut:] for cell in cells]


def misfit_in(message: str, pairs: list[Pair], batch: bytes) -> MisfitError | None:
    names = [pair.target.name for pair in pairs]
    if (place := PLACE.fullmatch(message)) and place[2] in names:
        row, cell = int(place[3]) - 1, names.index(place[2])
        return MisfitError(f"is refused: {place[1]}", lines.value_at(batch, row, cell), cell, row)
    if (null := NOT_NULL.fullmatch(message)) and null[1] in names:
        return null_in(batch, names.index(null[1]), len(names))
    return None


def null_in(batch: bytes, cell: int, width: int) -> MisfitError | None:
    if lines.NULL in batch and lines.NULL in (cells := lines.split(batch, width)[cell]):
        return MisfitError("it cannot be NULL", None, cell, cells.index(lines.NULL))
    return None
