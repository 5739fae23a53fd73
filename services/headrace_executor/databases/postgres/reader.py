"""Reads Postgres, by COPY."""

import re
from collections.abc import Collection, Sequence
from typing import Self

from headrace_executor.databases.generic.reader import Reader
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.databases.postgres import types
from headrace_executor.databases.postgres.open_transactions import ONLY_READS, still_open
from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.lines import BINARY_END, BINARY_START
from headrace_executor.rows.source import Deliver, Plan

BEGIN = f"""
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {{}}
    SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
    SET LOCAL bytea_output = hex; SET LOCAL idle_in_transaction_session_timeout = 0;
    SELECT {ONLY_READS}
"""
# Steps of a plan that may give each session other rows, whatever snapshot they share.
UNREPEATABLE = re.compile('"Node Type": "(?:Foreign Scan|Sample Scan|Limit|WindowAgg|Unique)"')
CALLED = re.compile(r'([\w$]+)(?:\\")?\(')
VOLATILE = """SELECT bool_or(provolatile = 'v') FROM pg_proc
    WHERE proname = ANY($1) AND prorettype <> 'void'::regtype"""


class PostgresReader(Reader):
    session: PostgresSession
    streams_beside_writer = True
    sends_binary = True
    clocks = "SELECT now() AT TIME ZONE 'UTC', localtimestamp"
    text_checksum, number_checksum = "hashtext({}::text)", "{}"

    async def columns(self, rows: str, table: list[str] | None) -> list[Column]:
        """A query's columns come without their limits, which the driver does not tell."""
        with self.session.translating():
            found = (await self.session.link.prepare(f"SELECT * FROM {rows}")).get_attributes()
        if table or not found:
            return (
                await types.columns_of(self.session, sql_name(self.session, table)) if table else []
            )
        text = self.session.dialect.quote_text
        given = (
            f"({n}, {text(c.name)}, false, {c.type.oid}::oid, -1)" for n, c in enumerate(found)
        )
        return await types.columns_given(self.session, f"VALUES {', '.join(given)}")

    async def sessions_for(self, readers: int, rows: str, table: list[str] | None) -> int:
        explain = f"EXPLAIN (FORMAT JSON, VERBOSE) SELECT * FROM {rows}"
        [(plan,)] = await self.session.rows_of(explain)
        with self.session.translating():
            is_volatile = await self.session.link.fetchval(VOLATILE, CALLED.findall(str(plan)))
        return 0 if is_volatile or UNREPEATABLE.search(str(plan)) else readers - 1

    async def begin(self, others: Sequence[Self], rows: str) -> Sequence[Self]:
        await self.session.execute(BEGIN.format(""))
        if others:
            [(snapshot,)] = await self.session.rows_of("SELECT pg_export_snapshot()")
            for other in others:
                await other.session.execute(BEGIN.format(f"SET TRANSACTION SNAPSHOT '{snapshot}';"))
        return [self, *others]

    async def send(self, plan: Plan, rows: str, deliver: Deliver) -> None:
        held = b""
        skipped = len(BINARY_START)

        async def unwrap(data: bytes) -> None:
            """The driver gives whole rows. Only once the stream has ended is its end known."""
            nonlocal held, skipped
            await deliver(held)
            held, skipped = bytes(memoryview(data)[skipped:]), 0

        async def pass_on(data: bytes) -> None:
            await deliver(bytes(data))

        money = {"money": "" if plan.binary else "::numeric"}
        selected = (
            self.name_of(p.source) + money.get(p.source.type.declared, "") for p in plan.pairs
        )
        with self.session.translating():
            await self.session.link.copy_from_query(
                f"SELECT {', '.join(selected)} FROM {rows}",
                output=unwrap if plan.binary else pass_on,
                format="binary" if plan.binary else "text",
            )
        await deliver(held.removesuffix(BINARY_END))

    def checksum_of(self, column: Column) -> str:
        return super().checksum_of(column) + "::bigint" * (column.type.declared == "oid")

    async def one_row(self, question: str) -> Sequence[str | None]:
        with self.session.translating():
            [row] = await self.session.link.fetch(question)
        return [None if value is None else str(value) for value in row]

    async def open_transactions(self, rows: str, known: Collection[str]) -> dict[str, str]:
        return await still_open(self.session, rows, known)

    def text_of(self, column: Column) -> str:
        """SQL for the value as COPY prints it, which a cast to text does not always give."""
        value = self.name_of(column) + "::numeric" * (column.type.declared == "money")
        return f"CASE WHEN num_nulls({value}) = 0 THEN concat({value}) END"

    def literal(self, kind: Type, value: str) -> str:
        """Of no type, so that it is read as the column's: 0.1 is not a `real`'s 0.1."""
        if kind.kind is Kind.INTEGER:
            return super().literal(kind, value)
        return self.session.dialect.quote_text(value)
