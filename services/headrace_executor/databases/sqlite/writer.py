"""Loads SQLite, which refuses no value, but turns what looks like a number into one."""

import re
from dataclasses import replace

from headrace_executor.databases.generic import types as others
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.databases.sqlite import types
from headrace_executor.databases.sqlite.alterations import SqliteAlterations
from headrace_executor.databases.sqlite.cascades import SqliteCascades
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.source import MisfitError, Pair, Plan
from headrace_executor.rows.values.numbers import NUMERAL

WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


class SqliteWriter(Writer):
    alterations_class = SqliteAlterations

    async def begin(self) -> None:
        await self.session.execute("BEGIN IMMEDIATE")

    async def take_turn(self) -> None:
        """It has had it since it began: one that began by reading could not wait for it."""

    async def plan(self, pairs: list[Pair], *, binary: bool) -> Plan:
        return Plan([replace(p, target=Column(p.target.name, stored_as(p))) for p in pairs])

    async def _insert(self, into: str, pairs: list[Pair], batch: bytes) -> None:
        rows = lines.rows_in(batch)
        for cell, pair in enumerate(pairs):
            column = pair.target.type
            if column.kind in (Kind.FLOAT, Kind.INSTANT, Kind.JSON, Kind.OTHER):
                for number, row in enumerate(rows):
                    if (text := row[cell]) is not None:
                        row[cell] = kept(text, column, cell, number)
        kinds = [others.result_kind(pair.target.type.kind) for pair in pairs]
        await self.session.insert(into, kinds, rows)

    async def _described(self) -> list[Column]:
        return await types.columns_of(self.session, self.parts)

    def _cascades(self) -> SqliteCascades:
        return SqliteCascades(self.session, self.parts)

    def _declaration(self, source: Type, *, is_key: bool) -> str:
        declared = types.declaration(source)
        if not is_key:
            return declared
        # An INTEGER key would take NULL for the next number, even if it is NOT NULL.
        return f"{'INT' if declared.upper() == 'INTEGER' else declared} NOT NULL"


def stored_as(pair: Pair) -> Type:
    """What the column makes of this source's values."""
    source, column = pair.source.type, pair.target.type
    if column.kind is Kind.OTHER and not column.declared:  # it keeps what it is given
        return types.type_of(types.declaration(replace(source, dialect="")))
    if column.kind in (Kind.DECIMAL, Kind.OTHER) and source.kind is Kind.INTEGER:
        return replace(column, kind=Kind.INTEGER, size=64, scale=None)
    if column.kind is Kind.DECIMAL:
        return replace(column, kind=Kind.FLOAT, size=64, scale=None)
    if column.kind is Kind.OTHER and source.kind in (Kind.FLOAT, Kind.BYTES):
        return replace(column, kind=source.kind)
    return replace(column, scale=None)


def kept(text: str, column: Type, cell: int, row: int) -> str:
    if column.kind is Kind.INSTANT:
        return f"{text}:00" if text.endswith("+00") else text  # as its date functions read it
    if column.kind is Kind.FLOAT:
        if text.lower() == "nan":
            raise MisfitError("would become NULL", text, cell, row)
    elif NUMERAL.fullmatch(text.strip()) and not WHOLE.fullmatch(text):
        raise MisfitError("would be turned into a number", text, cell, row)
    return text
