"""SQLite, through Python's own driver."""

import math
import sqlite3
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

from headrace_executor.connectors.databases.columns import Column, Kind, Row
from headrace_executor.connectors.databases.drivers.driver import (
    FILE_PATIENCE,
    Driver,
    Opened,
    text_of,
    value_of,
)

TYPES = {int: "integer", float: "real", str: "text", bytes: "blob"}
NATIVE = (Kind.BOOLEAN, Kind.INTEGER, Kind.FLOAT, Kind.BYTES)


class Sqlite(Driver):
    @property
    def in_transaction(self) -> bool:  # type: ignore[override]
        return bool(self.link.in_transaction)

    def connect(self, *, probe: bool) -> None:
        path = self.database_file(probe=probe)
        self.link = sqlite3.connect(path, FILE_PATIENCE, isolation_level=None)
        self.link.execute("PRAGMA schema_version")  # which finds a file that is no database

    def version(self) -> str:
        return f"SQLite {sqlite3.sqlite_version}"

    def open(self, sql: str, most: int | None) -> Opened:
        self.cursor = self.link.execute(sql)
        if self.cursor.description is None:
            return [], self.cursor.rowcount if self.cursor.rowcount >= 0 else None
        # Only values have types, so a column's is that of its first.
        first = self.cursor.fetchmany(1)
        self._rows = chain(first, self.cursor)
        types = [TYPES.get(type(value), "any") for value in first[0]] if first else []
        names = [name for name, *_ in self.cursor.description]
        return [
            Column(n, types[i] if first else "any", Kind.ANY) for i, n in enumerate(names)
        ], None

    def fetch(self, count: int) -> Sequence[Sequence[Any]]:
        def plain(value: Any) -> Any:
            is_number = isinstance(value, int | float) and math.isfinite(value)
            return value if is_number else text_of(value)

        return [[plain(value) for value in row] for row in islice(self._rows, count)]

    def insert(self, into: str, kinds: list[str], rows: list[Row]) -> None:
        kinds = [kind if kind in NATIVE else Kind.TEXT for kind in kinds]
        values = (list(map(value_of, kinds, row)) for row in rows)
        self.link.executemany(f"INSERT INTO {into} VALUES ({','.join('?' * len(kinds))})", values)

    def cancel(self) -> None:
        self.link.interrupt()


DRIVER = Sqlite
