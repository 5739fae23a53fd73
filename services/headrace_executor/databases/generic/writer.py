"""The steps of a load, in the SQL that most databases share.

All of them are in one transaction of one session, and what they stage is in a temporary table. So
however the session ends, the database itself undoes them. Whatever fills `stage` by other means
can go on with `merge`.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from headrace.definitions.problems import quoted
from headrace_executor.databases.generic import types
from headrace_executor.databases.generic.alterations import Alterations, Change
from headrace_executor.databases.generic.cascades import Cascades
from headrace_executor.databases.generic.declared_types import portable
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.proof import Creation
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import check_length, sql_name
from headrace_executor.errors import JobError
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Type
from headrace_executor.rows.increments.column import Notes
from headrace_executor.rows.source import MisfitError, Pair, Plan
from headrace_executor.rows.target import Feed


class Writer(ABC):
    takes_nul = True
    stage_name = "headrace_stage"
    creation: Creation | None = None
    hexadecimal = "X'{}'"
    alterations_class = Alterations

    def __init__(self, session: Session, parts: list[str]) -> None:
        self.session = session
        self.parts = parts
        self.table = sql_name(session, parts)
        self.absence = ""
        """What the database said when the table was not found."""
        self.cascades = self._cascades()
        self.alterations = self.alterations_class(session, parts)
        self._previewed: dict[str, str] = {}
        """By column that is yet to be added or widened: the temporary table that has it so."""

    async def columns(self) -> list[Column]:
        """None, if there is no such table."""
        try:
            return await self._described()
        except DatabaseError as error:
            if not error.refused:
                raise
            self.absence = str(error).partition("\n")[0]
            return []

    async def begin(self) -> None:
        await self.session.begin()

    @abstractmethod
    async def take_turn(self) -> None:
        """Wait for other loads that delete, update or create this table, or rows could double."""

    async def create(self, columns: list[Column], keys: list[str]) -> None:
        definition = self._definition(columns, keys)
        await self.alterations.make_schema()
        await self.session.execute(f"CREATE TABLE {self.table} {definition}")

    async def declared(self, columns: list[Column]) -> list[Column]:
        """The source's columns, with the types under which they would be added to the table."""
        return [
            Column(c.name, replace(c.type, declared=self._declared(c, is_key=False)))
            for c in columns
        ]

    async def preview(self, change: Change) -> list[Column]:
        """The changed columns as `alter` will make them. From now on, `stage` has them so."""
        table = await self.alterations.preview(change)
        self._previewed = {column.name: table for column in change.columns}
        return await self._columns_in(table)

    async def alter(self, change: Change) -> None:
        await self.alterations.apply(change)
        self._previewed = {}

    async def plan(self, pairs: list[Pair], *, binary: bool) -> Plan:
        """Raises JobError if this table cannot be loaded safely."""
        return Plan(pairs)

    async def clear(self, condition: str | None) -> int | None:
        """Not by TRUNCATE, which would lock readers out, and on some databases commits."""
        statement = f"DELETE FROM {self.table}" + (f" WHERE ({condition}\n)" if condition else "")
        await self.cascades.before_delete(statement, whole=condition is None)
        return await self.cascades.after_delete((await self.session.execute(statement)).rows)

    async def stage(self, columns: list[Column], keys: list[str]) -> str:
        """An empty table with these of the target's columns, which ends with the session."""
        await self.session.execute(
            f"CREATE TEMPORARY TABLE {self.stage_name} AS {self._no_rows(columns)}"
        )
        return self.stage_name

    async def write(self, table: str, feed: Feed) -> None:
        into = f"{table} ({self._list([pair.target.name for pair in feed.plan.pairs])})"
        done = 0
        async for batch in feed.batches:
            try:
                await self._insert(into, feed.plan.pairs, batch)
            except MisfitError as misfit:
                misfit.row = None if misfit.row is None else misfit.row + done
                raise
            count = batch.count(b"\n")
            done += count
            feed.written(count)

    async def merge(self, columns: list[Column], keys: list[str]) -> None:
        """By joins, which need no unique index and are misled by no other one."""
        await self.check_keys(keys)
        changing = [column.name for column in columns if self._may_change(column, keys)]
        if changing and not self.creation:
            await self.cascades.before_merge(self._joined(keys), changing)
        await self._merge([column.name for column in columns], keys)

    async def empty_stage(self) -> None:
        await self.session.execute(f"DELETE FROM {self.stage_name}")

    async def insert_staged(self, names: list[str]) -> None:
        selected = f"SELECT {self._list(names)} FROM {self.stage_name}"
        await self.session.execute(f"{self._insert_into(names)} {selected}")

    def not_staged(self, keys: list[str]) -> str:
        """A condition for the table's rows whose keys are not in the stage."""
        quoted = map(self.session.dialect.quote_name, keys)
        same = " AND ".join(f"s.{key} = {self.table}.{key}" for key in quoted)
        return f"NOT EXISTS (SELECT 1 FROM {self.stage_name} s WHERE {same})"

    async def count(self, condition: str) -> int:
        """Of the rows that `clear` would delete. Nothing is written after it."""
        question = f"SELECT count(*) FROM {self.table} WHERE ({condition}\n)"
        [(found,)] = await self.session.rows_of(question)
        return int(found or 0)

    async def has_row(self, condition: str) -> bool:
        question = f"SELECT 1 FROM {self.table} WHERE {condition} ORDER BY 1"
        return bool(await self.session.rows_of(f"{question} LIMIT 1"))

    async def repeats(self, keys: list[str]) -> bool:
        """Whether two of the table's rows have one key."""
        return await self.has_row(f"1 = 1 GROUP BY {self._list(keys)} HAVING count(*) > 1")

    async def storage(self) -> Notes | None:
        """The table's files and this transaction, where the database shows them."""
        return None

    async def was_refilled(self, storage: Notes) -> bool:
        """Whether the table was emptied or made anew since it had that storage."""
        return False

    async def advance_sequences(self, names: list[str]) -> None:  # noqa: B027
        """Where the database would number its next row like one that was loaded."""

    @contextlib.asynccontextmanager
    async def for_checks(self, *, by_name: bool) -> AsyncIterator[None]:
        """Within it the user's settings hold, and `by_name` a new table has its name already."""
        yield

    @abstractmethod
    async def _described(self) -> list[Column]: ...

    async def _columns_in(self, table: str) -> list[Column]:
        """Of a temporary table. Needed only where alterations come last."""
        raise NotImplementedError

    @abstractmethod
    def _declaration(self, source: Type, *, is_key: bool) -> str: ...

    def _cascades(self) -> Cascades:
        return Cascades(self.session, self.parts)

    def _may_change(self, column: Column, keys: list[str]) -> bool:
        return column.name not in keys

    async def _insert(self, into: str, pairs: list[Pair], batch: bytes) -> None:
        kinds = [types.result_kind(pair.target.type.kind) for pair in pairs]
        await self.session.insert(into, kinds, lines.rows_in(batch))

    async def _merge(self, names: list[str], keys: list[str]) -> None:
        same, stage = self._same(keys), self.stage_name
        if changed := await self._to_update([name for name in names if name not in keys], keys):
            changes = self._each("{0} = s.{0}", changed)
            await self.session.execute(
                f"UPDATE {self.table} AS t SET {changes} FROM {stage} AS s WHERE {same}"
            )
        await self.session.execute(
            f"{self._insert_into(names)} SELECT {self._each('s.{0}', names)} FROM {stage} AS s "
            f"LEFT JOIN {self.table} AS t ON {same} WHERE {self._each('t.{0}', keys[:1])} IS NULL"
        )

    async def _to_update(self, names: list[str], keys: list[str]) -> list[str]:
        """Without those that no UPDATE may name."""
        return names

    async def check_keys(self, keys: list[str]) -> None:
        names, missing = self._list(keys), self._each("{0} IS NULL", keys, " OR ")
        question = (
            f"SELECT {names}, count(*) FROM {self.stage_name} GROUP BY {names} "
            f"HAVING count(*) > 1 OR {missing}"
        )
        async with self.session.query(question) as rows:
            found = await rows.fetch(1)
        for *values, count in found:
            if None in values:
                key = quoted(keys[values.index(None)])
                raise JobError(f"the key {key} is NULL in a row of the source. Leave such rows out")
            shown = ", ".join(f"{key} = {value}" for key, value in zip(keys, values, strict=True))
            raise JobError(
                f"{count} rows of the source have the same key ({shown}), so it is unclear which "
                "to keep. Add to `keys`, or leave one row for each"
            )

    def _definition(self, columns: list[Column], keys: list[str], *more: str) -> str:
        parts = [
            f"{self._list([column.name])} {self._declared(column, is_key=column.name in keys)}"
            for column in columns
        ]
        if keys:
            parts.append(f"PRIMARY KEY ({self._list(keys)})")
        return f"({', '.join([*parts, *more])})"

    def _declared(self, column: Column, *, is_key: bool) -> str:
        check_length(self.session, column.name)
        return self._declaration(portable(column.type, self.session.dialect), is_key=is_key)

    def _insert_into(self, names: list[str]) -> str:
        return f"INSERT INTO {self.table} ({self._list(names)})"

    def _no_rows(self, columns: list[Column]) -> str:
        changed = self._previewed
        selected = (f"{'c' if c.name in changed else 't'}.{self._list([c.name])}" for c in columns)
        tables = [f"{self.table} t", *(f"{table} c" for table in set(changed.values()))]
        return f"SELECT {', '.join(selected)} FROM {', '.join(tables)} WHERE 1 = 0"

    def _joined(self, keys: list[str]) -> str:
        return f"{self.table} t JOIN {self.stage_name} s ON {self._same(keys)}"

    def _same(self, keys: list[str]) -> str:
        return self._each("t.{0} = s.{0}", keys, " AND ")

    def _list(self, names: Sequence[str]) -> str:
        return self._each("{0}", names)

    def _each(self, form: str, names: Sequence[str], between: str = ", ") -> str:
        return between.join(form.format(self.session.dialect.quote_name(name)) for name in names)
