"""Reads a database of unknown dialect, through its JDBC driver."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from headrace.sqltext.dialects import HIVE_LIKE
from headrace_executor.databases.child.session import ChildSession
from headrace_executor.databases.generic.reader import Reader
from headrace_executor.rows.columns import Column


class UnknownReader(Reader):
    session: ChildSession

    async def columns(self, rows: str, table: list[str] | None) -> list[Column]:
        """HiveServer2 labels each `table.column`, by which it cannot be selected."""
        columns = await super().columns(rows, table)
        start = f"{table[-1] if table else 'source'}.".lower()
        if self.session.dialect != HIVE_LIKE or not all(c.name.startswith(start) for c in columns):
            return columns
        return [replace(column, name=column.name.removeprefix(start)) for column in columns]

    async def begin(self, others: Sequence[Self], rows: str) -> Sequence[Self]:
        """Where rows have no versions, a scan could miss or repeat one that moves."""
        if self.session.transactional:
            await self.session.ask("serialize")
        return await super().begin(others, rows)
