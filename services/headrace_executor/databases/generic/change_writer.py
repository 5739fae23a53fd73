"""Writes the changes of a replicated table by sets, from temporary tables.

An updated row is taken out and put back, since only then can no unique index object to the order
in which rows change. Foreign keys and triggers are off: they have done their work in the source.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from headrace.definitions.problems import listed
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.errors import JobError
from headrace_executor.rows.columns import Column


class Stage(NamedTuple):
    name: str
    keys: Mapping[str, str]
    """For each column of the table's key: the stage's column by which a row is found there."""


class ChangeWriter(ABC):
    long_text = "text"
    table_options = ""
    commits_ddl = False
    """CREATE and ALTER end its transaction."""
    overriding = ""

    def __init__(self, writer: Writer) -> None:
        self.session, self.writer, self.table = writer.session, writer, writer.table
        self.updates_in_place = False
        """`update` is as safe as taking rows out and putting them back."""

    @classmethod  # noqa: B027
    async def set_up(cls, session: Session) -> None:
        """Outside any transaction."""

    @abstractmethod
    async def look(self, keys: list[str]) -> None:
        """Raises JobError if a change of the table would do more than that."""

    async def create(self, columns: list[Column], keys: list[str]) -> None:
        await self.writer.create(columns, keys)

    async def create_stage(self, name: str, columns: Mapping[str, str]) -> str:
        """`columns` has, for each of its own, the table's column whose type it takes."""
        await self.session.execute(f"CREATE TEMPORARY TABLE {name} AS {self._no_rows(columns)}")
        return name

    async def clear_stage(self, name: str, rows: int) -> None:
        await self.session.execute(f"DELETE FROM {name}")

    async def update(self, stage: Stage, names: Sequence[str]) -> int:
        changes = ", ".join(f"{name} = s.{name}" for name in self._quoted(names))
        return await self._changed(
            f"UPDATE {self.table} AS t SET {changes} FROM {stage.name} AS s "
            f"WHERE {self._same(stage)}"
        )

    async def take_out(
        self, stage: Stage, given: Sequence[str], names: Sequence[str], into: str
    ) -> int:
        """Copies the stage's rows, with the table's values for the columns that are not `given`."""
        quote = self.session.dialect.quote_name
        values = ", ".join(f"{'s' if name in given else 't'}.{quote(name)}" for name in names)
        return await self._changed(
            f"INSERT INTO {into} ({', '.join(self._quoted(names))}) SELECT {values} "
            f"FROM {stage.name} AS s JOIN {self.table} AS t ON {self._same(stage)}"
        )

    async def delete(self, stage: Stage, table: str | None = None) -> int:
        """The rows that the stage names, from the target or from another stage."""
        return await self._changed(
            f"DELETE FROM {table or self.table} AS t USING {stage.name} AS s "
            f"WHERE {self._same(stage)}"
        )

    async def delete_all(self) -> int:
        return await self._changed(f"DELETE FROM {self.table}")

    async def insert(self, stage: str, names: Sequence[str]) -> int:
        columns = ", ".join(self._quoted(names))
        return await self._changed(
            f"INSERT INTO {self.table} ({columns}) {self.overriding} SELECT {columns} FROM {stage}"
        )

    async def count(self, most: int) -> int:
        question = f"SELECT count(*) FROM (SELECT 1 AS one FROM {self.table} LIMIT {most}) found"
        [(count,)] = await self.session.rows_of(question)
        return int(count or 0)

    async def has_repeats(self, keys: Sequence[str]) -> bool:
        names = ", ".join(self._quoted(keys))
        question = f"SELECT 1 FROM {self.table} GROUP BY {names} HAVING count(*) > 1 LIMIT 1"
        return bool(await self.session.rows_of(question))

    async def _refuse_triggers(self, question: str) -> None:
        if names := [str(name) for (name,) in await self.session.rows_of(question)]:
            raise JobError(
                f"it has the trigger {listed(names, 'and')}, which could make it differ from the "
                f"source, and which {self.session.dialect.title} cannot turn off. Drop it"
            )

    async def _changed(self, statement: str) -> int:
        return (await self.session.execute(statement)).rows or 0

    def _no_rows(self, columns: Mapping[str, str]) -> str:
        """By an outer join, so that MySQL keeps no NOT NULL and no default."""
        quote = self.session.dialect.quote_name
        values = ", ".join(f"t.{quote(of)} AS {quote(name)}" for name, of in columns.items())
        joined = f"(SELECT 1 AS one) one LEFT JOIN {self.table} AS t ON 1 = 0"
        return f"SELECT {values} FROM {joined} WHERE 1 = 0"

    def _same(self, stage: Stage) -> str:
        quote = self.session.dialect.quote_name
        return " AND ".join(f"t.{quote(key)} = s.{quote(own)}" for key, own in stage.keys.items())

    def _quoted(self, names: Sequence[str]) -> list[str]:
        return [self.session.dialect.quote_name(name) for name in names]
