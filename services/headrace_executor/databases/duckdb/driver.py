"""DuckDB. It writes values as text itself, since Python's types cannot hold all of them."""

import re
import time
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

import duckdb
import orjson

from headrace.sqltext.dialects import DUCKDB
from headrace.sqltext.separators import code, opening
from headrace_executor.databases.child.driver import FILE_PATIENCE, Driver, Opened
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.output.result_columns import ResultColumn, ResultKind, Row, column_by_pattern

KINDS = {
    r"BOOLEAN": ResultKind.BOOLEAN,
    r"U?(?:TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)": ResultKind.INTEGER,
    r"DECIMAL\((\d+),(\d+)\)": ResultKind.DECIMAL,
    r"FLOAT|DOUBLE": ResultKind.FLOAT,
    r"VARCHAR|ENUM\(.*\)": ResultKind.TEXT,
    r"BLOB": ResultKind.BYTES,
    r"DATE": ResultKind.DATE,
    r"TIME": ResultKind.TIME,
    r"TIMESTAMP(?:_S|_MS|_NS)?": ResultKind.TIMESTAMP,
    r"TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ_NS": ResultKind.ZONED_TIMESTAMP,
    r"JSON|.*\]|(?:STRUCT|MAP)\(.*": ResultKind.JSON,
    r"UUID": ResultKind.UUID,
}
AS_TEXT = {
    ResultKind.BOOLEAN: "CASE {0} WHEN true THEN 't' WHEN false THEN 'f' END",
    ResultKind.BYTES: r"'\x' || lower(hex({0}))",
    ResultKind.FLOAT: (
        "CASE WHEN isnan({0}) THEN 'NaN' ELSE replace({0}::VARCHAR, 'inf', 'Infinity') END"
    ),
}
LOCK_INTERVAL = 0.1
STREAMED = 256


class DuckdbDriver(Driver):
    imports = ("datetime", "decimal", "uuid", "pathlib", "inspect", "types", "typing", "json")

    @classmethod
    def warm_up(cls) -> None:
        """The first database that a process opens takes nearly twice as long as the next."""
        with duckdb.connect(":memory:", config={"threads": 1}) as link:
            link.sql("SELECT 1").project("#1::VARCHAR").fetchall()

    def connect(self, *, must_exist: bool) -> None:
        path, settings = self.database_file(must_exist=must_exist), dict(self.address.options)
        patience = self.address.timeout if settings.pop("connect_timeout", "") else FILE_PATIENCE
        if settings.pop("duckdb.read_only", "") == "true" or self.why_read_only:
            settings["access_mode"] = "read_only"
        deadline = time.monotonic() + patience
        while self.link is None:
            try:
                self.link = duckdb.connect(path, config={**settings})
            except duckdb.IOException as error:
                if "lock" not in str(error).partition('"')[0] or time.monotonic() > deadline:
                    raise
                self.note_lock(waits=True)
                time.sleep(LOCK_INTERVAL)
        self.note_lock(waits=False)
        self.link.execute("SET python_enable_replacements = false")

    def version(self) -> str:
        return f"DuckDB {duckdb.__version__}"

    def open(self, sql: str, most: int | None) -> Opened:
        statements = self.link.extract_statements(sql)
        kind = statements[-1].type.name if statements else ""
        changes = kind in ("INSERT", "UPDATE", "DELETE", "MERGE_INTO", "COPY")
        if kind == "TRANSACTION":
            self.in_transaction = False  # a COMMIT that fails ends it too
            self.link.execute(sql)
            self.in_transaction = opening(sql, DUCKDB, 0).startswith(("BEGIN", "START"))
            return [], None
        gives_rows = kind in ("SELECT", "EXPLAIN", "PRAGMA", "CALL", "EXECUTE", "MULTI")
        if not gives_rows and not (changes and returns(sql)):
            self.link.execute(sql)
            return [], (self.link.fetchone() or [None])[0] if changes else None
        if (relation := self.link.sql(sql)) is None:
            return [], None
        described = zip(relation.columns, relation.types, strict=True)
        columns = [column_by_pattern(name, str(kind), KINDS) for name, kind in described]
        texts = ", ".join(as_text(column, f"#{n}") for n, column in enumerate(columns, 1))
        rows = (relation if most is None else relation.limit(most)).project(texts)
        if most is None and kind == "SELECT":  # a relation would hold all of its rows at once
            self.link.execute(rows.sql_query())
            self.cursor = chain.from_iterable(iter(lambda: self.link.fetchmany(STREAMED), []))
        else:
            self.cursor = rows.iter_rows()
        return columns, None

    def fetch(self, count: int) -> Sequence[Sequence[Any]]:
        return list(islice(self.cursor, count))

    def finish(self) -> None:
        self.cursor = None

    def insert(self, into: str, kinds: list[str], rows: list[Row]) -> None:
        """Only text. A load has a faster way."""
        cells = ", ".join(f"r[{n}]" for n in range(1, len(kinds) + 1))
        source = """(SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS r)"""
        sql = f"INSERT INTO {into} SELECT {cells} FROM {source}"
        self.link.execute(sql, [orjson.dumps(rows).decode()])

    def cancel(self) -> None:
        self.link.interrupt()

    def translated(self, error: Exception) -> DatabaseError:
        message, _, place = str(error).partition("\n\nLINE ")
        line = re.match(r"\d+", place)
        return DatabaseError(self.explained(message.strip()), lines=int(line[0]) - 1 if line else 0)


def returns(sql: str) -> bool:
    return "returning" in sql.lower() and any(t.keyword == "RETURNING" for t in code(sql, DUCKDB))


def as_text(column: ResultColumn, value: str) -> str:
    if column.kind is not ResultKind.JSON or column.type == "JSON":
        return AS_TEXT.get(column.kind, "{0}::VARCHAR").format(value)
    # JSON would make floats of the decimals within it.
    exact = re.sub(r"DECIMAL\(\d+,\d+\)", "VARCHAR", column.type)
    return f"to_json({value if exact == column.type else f'{value}::{exact}'})::VARCHAR"
