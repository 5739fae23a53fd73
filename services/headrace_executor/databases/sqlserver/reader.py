"""Reads SQL Server, where even one statement sees no snapshot unless it asks for one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from headrace_executor.databases.generic.reader import Reader
from headrace_executor.rows.columns import Column, Kind, Type

BITS = {"tinyint": 16, "smallint": 16, "int": 32, "real": 32}
VERSIONING = """SELECT snapshot_isolation_state, CAST(is_read_committed_snapshot_on AS int)
    FROM sys.databases WHERE name = DB_NAME()"""
LOCKING = (
    "The source's database keeps no row versions, so its writers wait for the rows that are being "
    "read. To end that, set its ALLOW_SNAPSHOT_ISOLATION to ON"
)


class SqlServerReader(Reader):
    async def columns(self, rows: str, table: list[str] | None) -> list[Column]:
        return [
            Column(each.name, replace(each.type, size=BITS.get(each.type.declared, each.type.size)))
            for each in await super().columns(rows, table)
        ]

    async def begin(self, others: Sequence[Self], rows: str) -> Sequence[Self]:
        """Under plain READ COMMITTED, a scan misses or repeats a row that moves in its index."""
        [(allows_snapshots, reads_snapshots)] = await self.session.rows_of(VERSIONING)
        if reads_snapshots != "1":
            level = "SNAPSHOT" if allows_snapshots == "1" else "SERIALIZABLE"
            await self.session.execute(f"SET TRANSACTION ISOLATION LEVEL {level}")
            self.warning = LOCKING if level == "SERIALIZABLE" else ""
        return [self]

    def literal(self, kind: Type, value: str) -> str:
        text = super().literal(kind, value)
        if kind.kind is not Kind.TIMESTAMP:
            return text
        # As a datetime, text depends on the session's language. But its .007 is 6 2/3 ms, which
        # only a datetime equals.
        exact = f"CAST({text} AS datetime2)"
        return f"CAST({exact} AS datetime)" if kind.declared == "datetime" else exact
