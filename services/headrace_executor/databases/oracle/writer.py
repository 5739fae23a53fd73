"""Loads Oracle, through its JDBC driver."""

import re

from headrace_executor.databases.jdbc.types import Change
from headrace_executor.databases.jdbc.writer import JdbcWriter
from headrace_executor.rows.columns import Kind, Type

NOT_EMPTY = "is empty, which Oracle stores as NULL"
CHANGES = {
    Kind.TEXT: Change(re.compile(".+", re.DOTALL), NOT_EMPTY),
    Kind.BYTES: Change(re.compile(r"\\x.+"), NOT_EMPTY),
}


class OracleWriter(JdbcWriter):
    async def take_turn(self) -> None:
        """By a lock, since its SERIALIZABLE lets two loads add the same rows."""
        if not self.absence:
            await self.session.execute(f"LOCK TABLE {self.table} IN EXCLUSIVE MODE")

    @staticmethod
    def change_in(column: Type) -> Change | None:
        return CHANGES.get(column.kind)
