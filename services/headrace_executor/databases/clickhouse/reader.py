"""Reads ClickHouse, with no setting changed, since a read-only user may change none."""

from decimal import Decimal

from headrace_executor.databases.clickhouse import types
from headrace_executor.databases.generic.reader import Reader
from headrace_executor.errors import JobError
from headrace_executor.rows.columns import NUMBERS, Column, Kind, Type
from headrace_executor.rows.source import Pair
from headrace_executor.rows.values.texts import travels_as_bytes

CUTTING = """SELECT name, value FROM system.settings
    WHERE name LIKE '%overflow_mode%' AND value IN ('break', 'any')
    OR name IN ('limit', 'offset') AND value != '0'"""
NOT_STORED = ("ALIAS", "EPHEMERAL")
NANOSECONDS_START = "1678-01-01 00:00:00"


class ClickhouseReader(Reader):
    is_nan = "isNaN({})"
    # Its sums wrap around, which is exact too.
    text_checksum = number_checksum = "cityHash64(toString({}))"

    async def columns(self, rows: str, table: list[str] | None) -> list[Column]:
        for name, value in await self.session.rows_of(CUTTING):
            raise JobError(
                f"cannot read the source: its user has the setting {name} = {value}, by which "
                "ClickHouse leaves out rows without an error. Reset it for that user"
            )
        # `SELECT *` would leave out a table's MATERIALIZED columns.
        described = rows if table else f"(SELECT * FROM {rows})"
        return [
            Column(str(name), types.type_of(str(declared)))
            for name, declared, source, *_ in await self.session.rows_of(f"DESCRIBE {described}")
            if source not in NOT_STORED
        ]

    def name_of(self, column: Column) -> str:
        """An Enum would be compared by its numbers, and a FixedString with its padding."""
        name = super().name_of(column)
        is_text = column.type.kind is Kind.TEXT and types.bare(column.type.declared)[0] != "String"
        return f"toString({name})" if is_text else name

    def characters_in(self, text: str) -> str:
        return f"toNullable({super().characters_in(text)})"  # or the greatest of no rows is 0

    def extreme_of(self, column: Column, function: str) -> str:
        """Of no rows, `max` gives the type's default."""
        name = self.name_of(column)
        is_float = column.type.kind is Kind.FLOAT
        return f"{function}OrNull({f'if(isFinite({name}), {name}, NULL)' if is_float else name})"

    def literal(self, kind: Type, value: str) -> str:
        quote = self.session.dialect.quote_text
        if kind.kind is Kind.INSTANT:
            # A bare string is read in the column's zone, and only from 26.5 may it have an offset.
            moment = value.removesuffix("+00")
            moment = max(moment, NANOSECONDS_START) if kind.scale == 9 else moment
            return f"toDateTime64({quote(moment)}, {min(len(moment[20:]), 9)}, 'UTC')"
        if kind.kind is Kind.DATE:
            return f"toDate32({quote(value)})"
        if kind.kind not in NUMBERS or kind.kind is Kind.FLOAT:
            return super().literal(kind, value)
        # A bare number with a point, or past 64 bits, is read as a float.
        whole, _, fraction = f"{Decimal(value):f}".partition(".")
        if kind.scale:
            return f"toDecimal256('{whole}.{fraction or 0}', {kind.scale})"
        if abs(int(whole)) < 2**63:
            return whole
        return f"to{'U' * (int(whole) >= 2**255)}Int256('{whole}')"

    def _selected(self, pairs: list[Pair]) -> str:
        cells = []
        for pair in pairs:
            name = super().name_of(pair.source)
            if travels_as_bytes(pair.source.type, pair.target.type):
                is_enum = types.bare(pair.source.type.declared)[0].startswith("Enum")
                name = rf"concat('\\x', lower(hex({f'toString({name})' if is_enum else name})))"
            cells.append(name)
        return ", ".join(cells)
