"""SQLite, through Python's own driver."""

import hashlib
import math
import sqlite3
import time
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

from headrace_executor.databases.child.driver import (
    FILE_PATIENCE,
    Driver,
    Opened,
    text_of,
    value_of,
)
from headrace_executor.output.result_columns import ResultColumn, ResultKind, Row

TYPES = {int: "integer", float: "real", str: "text", bytes: "blob"}
NATIVE = (ResultKind.BOOLEAN, ResultKind.INTEGER, ResultKind.FLOAT, ResultKind.BYTES)
SILENT_WAIT = 1.0


def hash_of(value: object) -> int:
    """Short, so that a sum of many does not overflow."""
    return int.from_bytes(hashlib.blake2s(repr(value).encode(), digest_size=4).digest())


class SqliteDriver(Driver):
    _cancelled = False

    @property
    def in_transaction(self) -> bool:  # type: ignore[override]
        return bool(self.link.in_transaction)

    def connect(self, *, must_exist: bool) -> None:
        path = self.database_file(must_exist=must_exist)
        self.link = sqlite3.connect(path, SILENT_WAIT, isolation_level=None)
        self.link.create_function("headrace_hash", 1, hash_of, deterministic=True)
        self._when_free("PRAGMA schema_version")  # which finds a file that is no database

    def version(self) -> str:
        return f"SQLite {sqlite3.sqlite_version}"

    def open(self, sql: str, most: int | None) -> Opened:
        self.cursor = self._when_free(sql)
        if self.cursor.description is None:
            return [], self.cursor.rowcount if self.cursor.rowcount >= 0 else None
        # Only values have types, so a column's is that of its first.
        first = self.cursor.fetchmany(1)
        self._rows = chain(first, self.cursor)
        types = [TYPES.get(type(value), "any") for value in first[0]] if first else []
        names = [name for name, *_ in self.cursor.description]
        return [
            ResultColumn(n, types[i] if first else "any", ResultKind.ANY)
            for i, n in enumerate(names)
        ], None

    def fetch(self, count: int) -> Sequence[Sequence[Any]]:
        def plain(value: Any) -> Any:
            is_number = isinstance(value, int | float) and math.isfinite(value)
            return value if is_number else text_of(value)

        return [[plain(value) for value in row] for row in islice(self._rows, count)]

    def insert(self, into: str, kinds: list[str], rows: list[Row]) -> None:
        kinds = [kind if kind in NATIVE else ResultKind.TEXT for kind in kinds]
        values = (list(map(value_of, kinds, row)) for row in rows)
        self.link.executemany(f"INSERT INTO {into} VALUES ({','.join('?' * len(kinds))})", values)

    def cancel(self) -> None:
        self._cancelled = True
        self.link.interrupt()

    def _when_free(self, sql: str) -> Any:
        """A statement that found the file locked has done nothing, so it is simply sent again."""
        deadline = time.monotonic() + FILE_PATIENCE
        while True:
            began = time.monotonic()
            try:
                cursor = self.link.execute(sql)
            except sqlite3.OperationalError as error:
                # Where waiting could never help, SQLite refuses at once.
                has_waited = time.monotonic() - began > SILENT_WAIT / 2
                is_busy = error.sqlite_errorname == "SQLITE_BUSY" and has_waited
                if not is_busy or self._cancelled or began > deadline:
                    raise
                self.note_lock(waits=True)
            else:
                self.note_lock(waits=False)
                return cursor
