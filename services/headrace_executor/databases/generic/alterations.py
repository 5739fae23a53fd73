"""Changes a table so that it follows its source: more columns and wider types, and nothing else."""

from collections.abc import Sequence
from typing import NamedTuple

from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.rows.columns import Column, Type


class Change(NamedTuple):
    """Each column's type is `declared` as the target writes it."""

    added: Sequence[Column] = ()
    widened: Sequence[Column] = ()

    @property
    def columns(self) -> list[Column]:
        return [*self.added, *self.widened]


class Alterations:
    """As it is, for a database whose ALTER TABLE is part of the transaction and holds up nobody."""

    come_last = False
    """ALTER TABLE locks readers out or commits, so the rows are staged before it."""

    def __init__(self, session: Session, parts: list[str]) -> None:
        self.session, self.parts, self.table = session, parts, sql_name(session, parts)
        self.quote = session.dialect.quote_name

    async def make_schema(self) -> None:
        """Makes the table's schema, if that is missing."""

    def wider(self, column: Type, source: Type) -> Type | None:
        """The type that the column needs for every value of the source, if it has another."""
        return None

    async def obstacles(self, widened: Sequence[Column]) -> dict[str, str]:
        """Why some of these columns cannot be given their new types, by name."""
        return {}

    async def filled_by_default(self) -> set[str]:
        """The columns that get a value other than NULL where a new row gives none."""
        return set()

    async def preview(self, change: Change) -> str:
        """Makes a temporary table of the changed columns, and gives its name. For `come_last`."""
        raise NotImplementedError

    async def apply(self, change: Change) -> None:
        for column in change.added:
            await self.session.execute(self.adding(column))
        for column in change.widened:
            name, declared = self.quote(column.name), column.type.declared
            await self.session.execute(f"ALTER TABLE {self.table} ALTER {name} TYPE {declared}")

    async def undo(self) -> None:
        """After a failure, where a rollback does not undo `apply`."""

    def adding(self, column: Column) -> str:
        return f"ALTER TABLE {self.table} ADD COLUMN {self.definition(column)}"

    def definition(self, column: Column) -> str:
        return f"{self.quote(column.name)} {column.type.declared}"

    async def _names(self, question: str) -> set[str]:
        return {str(name) for name, *_ in await self.session.rows_of(question)}
