"""Reads MySQL and MariaDB, which join each row's cells into one value themselves."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC
from typing import Self, cast

from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.reader import BLIND_FETCH, Reader, gather
from headrace_executor.databases.mysql import types
from headrace_executor.databases.mysql.literals import mysql_schema, mysql_text
from headrace_executor.databases.mysql.session import MysqlSession
from headrace_executor.output.result_columns import ResultColumn, Row
from headrace_executor.rows import lines
from headrace_executor.rows.columns import DATED, Column, Kind, Type
from headrace_executor.rows.source import Deliver, Plan
from headrace_executor.rows.values.datetimes import ZERO_DATE, ZERO_IN_DATE, parse_datetime

# A slow target must not make the server hang up, nor a setting cut the rows short.
SETTINGS = "SET net_write_timeout = 31536000, wait_timeout = 2147483, sql_select_limit = DEFAULT"
ISOLATION = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"
SNAPSHOT = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"
EPOCH = "TIMESTAMP'1970-01-01 00:00:00'"
TEXTS = {
    **dict.fromkeys((Kind.TEXT, Kind.JSON, Kind.UUID, Kind.OTHER), "CONVERT({0} USING utf8mb4)"),
    Kind.BYTES: "CONCAT(X'5C78', LOWER(HEX({0})))",
    Kind.BITS: "LPAD(BIN({0} + 0), {1}, '0')",
    # Not as the session's zone shows it, where an hour may come twice.
    Kind.INSTANT: f"CONCAT(IF(UNIX_TIMESTAMP({{0}}) > 0, {EPOCH} + "
    "INTERVAL UNIX_TIMESTAMP({0}) SECOND, {0}), '+00')",
}
# A FLOAT is printed with six digits, which may be too few.
SINGLE = "IF(CAST(CONCAT({0}) AS FLOAT) = {0} + 0e0, CONCAT({0}), CONCAT({0} + 0e0))"
# A DOUBLE(10,2) keeps 1.14 as 1.1400000000000001, but an expression of it may have more decimals.
ROUNDED = "IF(ABS(CONCAT({0}) - {0}) < GREATEST(ABS({0}), 1) * 4e-16, CONCAT({0}) + 0e0, {0} + 0e0)"
TRANSACTIONAL = """SELECT 1 FROM information_schema.tables JOIN information_schema.engines
    USING (engine) WHERE table_schema = {} AND table_name = {} AND transactions = 'YES'"""
WAITS = ("lock_wait_timeout", "innodb_lock_wait_timeout")


class MysqlReader(Reader):
    streams_beside_writer = True
    clocks = "SELECT UTC_TIMESTAMP(6), NOW(6)"
    text_checksum, number_checksum = "crc32({})", "{}"

    async def columns(self, rows: str, table: list[str] | None) -> list[Column]:
        if table:
            return await types.columns_of(self.session, rows)
        async with self.session.query(f"SELECT * FROM {rows} LIMIT 0") as found:
            return [Column(column.name, type_of(column)) for column in found.columns]

    async def sessions_for(self, readers: int, rows: str, table: list[str] | None) -> int:
        """An engine without transactions has no snapshots, and a view may hide one."""
        if not table:
            return 0
        question = TRANSACTIONAL.format(mysql_schema(table), mysql_text(table[-1]))
        return readers if await self.session.rows_of(question) else 0

    async def begin(self, others: Sequence[Self], rows: str) -> Sequence[Self]:
        """Snapshots that are taken while nothing can write to the table are all the same."""
        for reader in (self, *others):
            await reader.session.execute(SETTINGS)
            await reader.session.execute(ISOLATION)
        shared = bool(others) and await self._hold(rows)
        readers = others if shared else [self]
        for reader in readers:
            await reader.session.execute(SNAPSHOT)
        if shared:
            await self.session.execute("UNLOCK TABLES")
        return readers

    async def send(self, plan: Plan, rows: str, deliver: Deliver) -> None:
        cells = ", X'FF', ".join(self.text_of(pair.source, "X'FE'") for pair in plan.pairs)
        query = f"SELECT CONCAT({cells}) FROM {rows}"
        if not isinstance(session := self.session, MysqlSession):
            async with session.query(query) as found:
                return await gather(found.fetch, lines_of_hex, deliver, BLIND_FETCH)
        with session.translating():
            await session.link.query(query, unbuffered=True)
        while batch := await next_batch(session):
            await deliver(batch)
            await asyncio.sleep(0)  # rows that have already arrived never make it wait
        return None

    def at_least(self, column: Column, value: str) -> str:
        if (seconds := seconds_of(column, value)) is None:
            return super().at_least(column, value)
        name = self.name_of(column)
        # The first half is for an index: no zone is a day from UTC.
        near = f"{name} >= {EPOCH} + INTERVAL {seconds} SECOND - INTERVAL 1 DAY"
        return f"({near} AND UNIX_TIMESTAMP({name}) >= {seconds})"

    def less_than(self, column: Column, value: str) -> str:
        if seconds_of(column, value) is None:
            return super().less_than(column, value)
        return f"{self.at_least(column, value)} IS FALSE"

    def literal(self, kind: Type, value: str) -> str:
        if kind.kind in (Kind.BYTES, Kind.BITS):
            return f"X'{value[2:]}'" if kind.kind is Kind.BYTES else str(int(value, 2))
        return super().literal(
            kind, value.removesuffix("+00") if kind.kind is Kind.INSTANT else value
        )

    async def _hold(self, table: str) -> bool:
        """Writers wait behind this lock, so it is soon given up."""
        await self.session.execute("SET autocommit = 0, " + ", ".join(f"{w} = 1" for w in WAITS))
        try:
            await self.session.execute(f"LOCK TABLES {table} READ")
        except DatabaseError as error:
            if not error.refused:
                raise
            await self.session.execute("SET " + ", ".join(f"{wait} = DEFAULT" for wait in WAITS))
            return False
        return True

    def text_of(self, column: Column, null: str = "NULL") -> str:
        """SQL for the value as it travels, in bytes."""
        kind, name = column.type, self.name_of(column)
        form = TEXTS.get(kind.kind, "{0}")
        if kind.kind is Kind.FLOAT:
            form = SINGLE if kind.size == 32 else "{0} + 0e0" if kind.scale is None else ROUNDED
        elif "zerofill" in kind.declared or kind.declared == "bits":
            form = "{0} + 0"
        is_null = f"{name} IS NULL"
        if kind.zero_is_null and kind.kind in DATED:
            is_null += f" OR CONCAT({name}) LIKE '{ZERO_DATE}%'"
        return f"IF({is_null}, {null}, CAST({form.format(name, kind.size)} AS BINARY))"


def type_of(column: ResultColumn) -> Type:
    """Of a query's column, whose limits are not all told."""
    if column.type == "bit":
        return Type(Kind.INTEGER, 64, unsigned=True, declared="bits")
    found = replace(types.type_of(column.type), declared="", standard=False, padded=False)
    if found.kind is Kind.FLOAT:
        return replace(found, scale=column.scale)
    if found.kind is Kind.DECIMAL:
        return replace(found, size=column.precision, scale=column.scale)
    return replace(found, scale=6) if found.scale == 0 else found


def seconds_of(column: Column, value: str) -> str | None:
    """Since 1970, for a TIMESTAMP."""
    if column.type.kind is not Kind.INSTANT or ZERO_IN_DATE.match(value):
        return None
    moment = parse_datetime(value, Kind.INSTANT)
    return f"{int(moment.seconds.replace(tzinfo=UTC).timestamp())}.{moment.fraction or 0}"


async def next_batch(session: MysqlSession) -> bytes:
    """Bounded in bytes, which the driver's own fetching by count is not."""
    result, size = session.link._result, 0
    rows: list[bytes | None] = []
    with session.translating(), session.reading():
        while size < lines.BATCH_BYTES and (
            first := await result._read_rowdata_packet_unbuffered()
        ):
            arrived = [row for (row,) in (first, *result._take_pending_rows(lines.BATCH_BYTES))]
            size += sum(map(len, filter(None, arrived))) + len(arrived)
            rows += arrived
    return lines_of(rows) if rows else b""


def lines_of(rows: list[bytes | None]) -> bytes:
    if None in rows:
        raise DatabaseError(
            "a row, with its bytes in hexadecimal, is longer than the server's max_allowed_packet"
        )
    return lines.lines_of_marked(cast(list[bytes], rows))


def lines_of_hex(rows: Sequence[Row]) -> bytes:
    return lines_of([None if row is None else bytes.fromhex(row[2:]) for (row,) in rows])
