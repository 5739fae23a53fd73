"""Reads DuckDB, which writes each row's line itself."""

from collections.abc import Sequence

from headrace_executor.databases.duckdb import types
from headrace_executor.databases.generic.reader import LONG, Reader
from headrace_executor.output.result_columns import Row
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.source import Pair

TEXTS = {
    Kind.BOOLEAN: "left({0}::VARCHAR, 1)",
    Kind.FLOAT: "CASE WHEN isfinite({0}) THEN {0}::VARCHAR WHEN isnan({0}) THEN 'NaN' "
    "ELSE replace({0}::VARCHAR, 'inf', 'Infinity') END",
    Kind.BYTES: r"'\x' || lower(hex({0}))",
    Kind.INSTANT: "CASE WHEN isfinite({0}) THEN make_timestamp(epoch_us({0}))::VARCHAR || '+00' "
    "ELSE {0}::VARCHAR END",
}
ESCAPED = (
    r"replace(replace(replace(replace({}, '\', '\\'), chr(9), '\t'), chr(10), '\n'), chr(13), '\r')"
)


class DuckdbReader(Reader):
    length = "strlen({}::VARCHAR)"
    text_checksum = number_checksum = "hash({})"

    async def columns(self, rows: str, table: list[str] | None) -> list[Column]:
        return await types.columns_of(self.session, f"SELECT * FROM {rows}")

    def _selected(self, pairs: list[Pair]) -> str:
        cells = []
        for pair in pairs:
            kind = pair.source.type
            text = text_of(self.name_of(pair.source), kind, as_is=kind.is_same(pair.target.type))
            if kind.kind is Kind.ARRAY:
                text = f"to_json({text})::VARCHAR"
            cell = ESCAPED.format(text) if kind.kind in LONG else text
            cells.append(rf"coalesce({cell}, '\N')")
        return f"concat_ws(chr(9), {', '.join(cells)})"

    def _lines(self, rows: Sequence[Row]) -> bytes:
        return ("\n".join([row[0] or "" for row in rows]) + "\n").encode()


def text_of(value: str, kind: Type, *, as_is: bool) -> str:
    """For a list: the list of its elements' texts."""
    if kind.element:
        return f"[{text_of('e', kind.element, as_is=as_is)} FOR e IN {value}]"
    if types.is_tagged(kind) or (types.is_nested(kind) and not as_is):
        return f"to_json({value})::VARCHAR"
    if kind.kind is Kind.INSTANT and kind.scale == 9:
        return f"make_timestamp_ns(epoch_ns({value}))::VARCHAR || '+00'"
    return TEXTS.get(kind.kind, "{0}::VARCHAR").format(value)
