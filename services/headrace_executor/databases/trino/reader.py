"""Reads Trino, which casts no literal by itself."""

from decimal import Decimal

from headrace_executor.databases.generic.reader import Reader
from headrace_executor.databases.trino import types
from headrace_executor.rows.columns import NUMBERS, Column, Kind, Type
from headrace_executor.rows.source import Pair

# A named zone's clock shows some times twice.
IN_UTC = "{} AT TIME ZONE 'UTC'"
# The sign of Trino's interval is that of all its parts, and Postgres reads one for each.
INTERVAL = (
    r"regexp_replace(regexp_replace(CAST({} AS varchar), '^(-?)(\d+) ', '$1$2 days $1'), "
    r"'^(-?)(\d+)-(\d+)$', '$1$2 years $1$3 months')"
)
TEXTS = {Kind.INSTANT: IN_UTC, Kind.INTERVAL: INTERVAL}


class TrinoReader(Reader):
    is_nan = "is_nan({})"
    # As a decimal, whose sum does not overflow.
    text_checksum = number_checksum = (
        "CAST(from_big_endian_64(xxhash64(to_utf8(CAST({} AS varchar)))) AS decimal(38))"
    )

    async def columns(self, rows: str, table: list[str] | None) -> list[Column]:
        async with self.session.query(f"SELECT * FROM {rows} LIMIT 0") as found:
            return [
                Column(column.name, types.type_of(column.type, of_table=bool(table)))
                for column in found.columns
            ]

    def extreme_of(self, column: Column, function: str) -> str:
        name = self.name_of(column)
        only = f" FILTER (WHERE is_finite({name}))" if column.type.kind is Kind.FLOAT else ""
        return f"{function}({name}){only}"

    def literal(self, kind: Type, value: str) -> str:
        if kind.kind is Kind.FLOAT:
            return f"DOUBLE '{float(value)}'"
        if kind.kind in NUMBERS and len(value) > 18:  # a bare one may have no more than 63 bits
            return f"DECIMAL '{Decimal(value):f}'"
        return super().literal(kind, value)

    def _selected(self, pairs: list[Pair]) -> str:
        return ", ".join(text_of(self.name_of(pair.source), pair.source.type) for pair in pairs)


def text_of(value: str, kind: Type) -> str:
    if kind.element and kind.element.kind in TEXTS:
        return f"transform({value}, element -> {text_of('element', kind.element)})"
    return TEXTS.get(kind.kind, "{}").format(value)
