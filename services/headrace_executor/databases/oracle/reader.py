"""Reads Oracle, each of whose statements sees one snapshot."""

from dataclasses import replace

from headrace_executor.databases.generic.reader import Reader
from headrace_executor.databases.generic.types import column_of
from headrace_executor.output.result_columns import ResultColumn
from headrace_executor.rows.columns import Column, Kind, Type

DIGITS_IN_64_BITS = 18


class OracleReader(Reader):
    async def columns(self, rows: str, table: list[str] | None) -> list[Column]:
        async with self.session.query(f"SELECT * FROM {rows} WHERE 1 = 0") as found:
            return [Column(column.name, type_of(column)) for column in found.columns]


def type_of(column: ResultColumn) -> Type:
    found = column_of(column).type
    if found.kind is Kind.INTEGER and (column.precision or 0) > DIGITS_IN_64_BITS:
        return replace(found, kind=Kind.DECIMAL, size=column.precision, scale=0)
    if column.type in ("INTERVAL_DS", "INTERVAL_YM"):
        return replace(found, kind=Kind.INTERVAL)
    return replace(found, size=32) if column.type == "BINARY_FLOAT" else found
