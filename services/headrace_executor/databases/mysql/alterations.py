"""Changes a table of MySQL or MariaDB, where that commits, and changes it back after a failure."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from headrace_executor.databases.generic.alterations import Alterations, Change
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.databases.mysql import types
from headrace_executor.databases.mysql.literals import mysql_schema, mysql_text
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.widening import widened

IN_FOREIGN_KEYS = """
    SELECT column_name FROM information_schema.key_column_usage
    WHERE table_schema = {0} AND table_name = {1} AND referenced_table_name IS NOT NULL
    UNION SELECT referenced_column_name FROM information_schema.key_column_usage
    WHERE referenced_table_schema = {0} AND referenced_table_name = {1}
"""
LADDERS = [
    [f"{size}{noun}" for size in ("tiny", "", "medium", "long")] for noun in ("text", "blob")
]
"""Types that state no length, and yet have one."""
UNDO_PATIENCE = 10


class MysqlAlterations(Alterations):
    come_last = True
    _applied = Change()
    _before: Sequence[tuple[Column, str]] = ()
    """Each widened column as it was, with its line of CREATE TABLE."""

    async def make_schema(self) -> None:
        if len(self.parts) > 1 and not await self._names(
            "SELECT schema_name FROM information_schema.schemata "
            f"WHERE schema_name = {mysql_schema(self.parts)}"
        ):
            await self.session.execute(f"CREATE DATABASE IF NOT EXISTS {self.quote(self.parts[0])}")
            await self.session.begin()

    def wider(self, column: Type, source: Type) -> Type | None:
        made = types.made_of(source)
        if column.choices:
            kept = tuple(choice for choice in made.choices if choice in column.choices)
            is_alike = made.declared.partition("(")[0] == column.declared.partition("(")[0]
            has_more = is_alike and column.standard and kept == column.choices != made.choices
            new = made if has_more else None
        elif ladder := next((each for each in LADDERS if column.declared in each), None):
            larger = ladder[ladder.index(column.declared) + 1 :]
            new = made if made.declared in larger and source.declared else None
        else:
            new = widened(column, source, types.made_of)
        return new and replace(new, collation=column.collation)

    async def obstacles(self, widened: Sequence[Column]) -> dict[str, str]:
        where = mysql_schema(self.parts), mysql_text(self.parts[-1])
        bound = await self._names(IN_FOREIGN_KEYS.format(*where))
        found = {c.name: "it is in a foreign key" for c in widened if c.name in bound}
        new = {
            c.name: c.type for c in (*await types.columns_of(self.session, self.table), *widened)
        }
        indexes = defaultdict(list)
        for row in await self.session.rows_of(f"SHOW KEYS FROM {self.table}"):
            if row[4] in new and row[10] != "FULLTEXT":
                indexes[str(row[2])].append((str(row[4]), bytes_in_key(new[str(row[4])], row[7])))
        for index, parts in indexes.items():
            if sum(size for _, size in parts) > types.LONGEST_KEY:
                strings = (name for name, _ in parts if new[name].kind in (Kind.TEXT, Kind.BYTES))
                found |= dict.fromkeys(strings, f"it would be too long for the index {index}")
        return found

    async def filled_by_default(self) -> set[str]:
        return await self._names(
            f"SHOW COLUMNS FROM {self.table} "
            "WHERE `Default` IS NOT NULL OR Extra LIKE '%auto_increment%'"
        )

    async def preview(self, change: Change) -> str:
        name = self._beside("headrace_changes")
        columns = [*map(self.definition, change.added), *map(self._nullable, change.widened)]
        columns += await types.demanded_key(self.session)
        await self.session.execute(
            f"CREATE TEMPORARY TABLE {name} ({', '.join(columns)}) {await self._charset()}"
        )
        return name

    async def apply(self, change: Change) -> None:
        """MODIFY states a column anew, so all but its type is taken from the table."""
        lines = (await types.definition_of(self.session, self.table)).split("\n")
        columns = {
            column.name: column for column in await types.columns_of(self.session, self.table)
        }
        clauses = [f"ADD COLUMN {self.definition(column)}" for column in change.added]
        before = []
        for column in change.widened:
            old = columns[column.name]
            start = f"  {self.definition(old)}"
            line = next((each.rstrip(",") for each in lines if each.startswith(start)), None)
            if line is None:
                raise DatabaseError(f"the definition of its column {old.name} cannot be read")
            clauses.append(f"MODIFY {self.definition(column)}{line.removeprefix(start)}")
            before.append((old, line))
        await self.session.execute(f"ALTER TABLE {self.table} {', '.join(clauses)}")
        self._applied, self._before = change, before
        await self.session.begin()

    async def undo(self) -> None:
        """Others may have used the table since, so only what holds nothing new is taken back."""
        if not self._applied.columns:
            return
        session, table = self.session, self.table
        await session.rollback()
        await session.execute(f"SET lock_wait_timeout = {UNDO_PATIENCE}")
        await session.execute(f"LOCK TABLES {table} WRITE")
        clauses = []
        for column in self._applied.added:
            name = self.quote(column.name)
            if await session.rows_of(f"SELECT 1 FROM {table} WHERE {name} IS NOT NULL LIMIT 1"):
                raise DatabaseError(f"another session has written to {column.name}")
            clauses.append(f"DROP COLUMN {name}")
        for (old, line), new in zip(self._before, self._applied.widened, strict=True):
            await self._require_fit(old, new)
            clauses.append(f"MODIFY {line}")
        await session.execute(f"ALTER TABLE {table} {', '.join(clauses)}")

    async def _require_fit(self, old: Column, new: Column) -> None:
        """Even in strict mode, ALTER TABLE would round digits away."""
        run, trial, name = (
            self.session.execute,
            self._beside("headrace_trial"),
            self.quote(old.name),
        )
        columns = [self._nullable(replace(old, name="a")), self._nullable(replace(new, name="b"))]
        columns += await types.demanded_key(self.session)
        twice = f"SELECT {name} a, {name} b FROM {self.table}"
        await run(f"CREATE TEMPORARY TABLE {trial} ({', '.join(columns)}) {twice}")
        if await self.session.rows_of(f"SELECT 1 FROM {trial} WHERE NOT a <=> b LIMIT 1"):
            raise DatabaseError(f"another session has written to {old.name}")
        await run(f"DROP TEMPORARY TABLE {trial}")

    async def _charset(self) -> str:
        """The table's own, which a new column gets."""
        definition = await types.definition_of(self.session, self.table)
        found = re.search(
            r"^\).*? (DEFAULT CHARSET=\w+(?: COLLATE=\w+)?)", definition, re.MULTILINE
        )
        return found[1] if found else ""

    def _nullable(self, column: Column) -> str:
        collation = f" COLLATE {column.type.collation}" if column.type.collation else ""
        return f"{self.definition(column)}{collation} NULL"

    def _beside(self, name: str) -> str:
        return sql_name(self.session, [*self.parts[:-1], name])


def bytes_in_key(column: Type, prefix: str | None) -> int:
    """At most."""
    if column.kind not in (Kind.TEXT, Kind.BYTES) or column.choices:
        return 30 if column.kind is Kind.DECIMAL else 8
    length = int(prefix or 0) or column.size or types.LONGEST_KEY + 1
    return length * (4 if column.kind is Kind.TEXT else 1)
