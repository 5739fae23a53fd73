"""The SQL with which DuckDB writes a Parquet file's values as they travel."""

import json
from functools import lru_cache

from headrace.sqltext.dialects import DUCKDB
from headrace_executor.databases.duckdb import reader, types
from headrace_executor.databases.generic.reader import LONG
from headrace_executor.parquet.nested_types import element_of, key_and_value_of, members_of
from headrace_executor.rows.columns import Kind, Type

AS_LINES = (
    r"(FORMAT csv, HEADER false, DELIMITER E'\t', QUOTE '', ESCAPE '', NULLSTR '\N', "
    "USE_TMP_FILE false)"
)
"""The options of a COPY of such cells."""
NEEDS_ESCAPES = " OR ".join(f"contains({{0}}, chr({code}))" for code in b"\\\t\n\r")


@lru_cache(4096)
def cell_of(value: str, kind: Type, target: Type) -> str:
    """NULL for a NULL. Only DuckDB's own column of that type gets a struct that is not JSON."""
    stored = types.type_of(kind.declared)
    if kind.kind is Kind.JSON and kind.is_same(target) and stored.kind is target.kind:
        text = reader.text_of(value, stored, as_is=True)
        text = f"to_json({text})::VARCHAR" if stored.element else text
    elif kind.kind is Kind.JSON:
        text = json_of(value, kind.declared)
    elif kind.element:
        text = f"to_json([{text_of('e', kind.element)} FOR e IN {value}])::VARCHAR"
    else:
        text = text_of(value, kind)
    if kind.kind is Kind.TEXT:  # looking is quicker than replacing
        escaped = reader.ESCAPED.format(text)
        return f"CASE WHEN {NEEDS_ESCAPES.format(text)} THEN {escaped} ELSE {text} END"
    return reader.ESCAPED.format(text) if kind.kind in LONG else text


def text_of(value: str, kind: Type) -> str:
    if kind.kind is Kind.DECIMAL and kind.size == kind.scale:  # DuckDB would write `.5`
        return rf"regexp_replace({value}::VARCHAR, '^(-?)\.', '\10.')"
    if kind.kind is Kind.BOOLEAN:
        return f"CASE WHEN {value} THEN 't' WHEN NOT {value} THEN 'f' END"
    return reader.text_of(value, types.type_of(kind.declared), as_is=False)


def json_of(value: str, declared: str, depth: int = 0) -> str:
    """DuckDB's own `to_json` turns short decimals into floats, and writes NaN, which is no JSON."""
    item = f"item{depth}"

    def within(part: str, of: str) -> str:
        return f"coalesce({json_of(part, of, depth + 1)}, 'null')"

    if element := element_of(declared):
        parts = ["'['", f"array_to_string([{within(item, element)} FOR {item} IN {value}], ',')"]
        parts.append("']'")
    elif pair := key_and_value_of(declared):
        key = f"to_json({text_of(f'{item}.key', types.type_of(pair[0]))})::VARCHAR"
        entry = f"{key} || ':' || {within(f'{item}.value', pair[1])}"
        parts = ["'{'", f"array_to_string([{entry} FOR {item} IN map_entries({value})], ',')"]
        parts.append("'}'")
    elif members := members_of(declared):
        parts = []
        for at, (name, of) in enumerate(members, 1):
            start = f"{',' if parts else '{'}{json.dumps(name, ensure_ascii=False)}:"
            parts += [DUCKDB.quote_text(start), within(f"struct_extract_at({value}, {at})", of)]
        parts.append("'}'")
    else:
        return plain_json_of(value, types.type_of(declared))
    return f"CASE WHEN {value} IS NOT NULL THEN concat({', '.join(parts)}) END"


def plain_json_of(value: str, kind: Type) -> str:
    text = text_of(value, kind)
    if kind.kind is Kind.BOOLEAN:
        return f"{value}::VARCHAR"
    if kind.kind is Kind.FLOAT:
        return (
            f"""CASE WHEN isfinite({value}) THEN {value}::VARCHAR ELSE '"' || {text} || '"' END"""
        )
    is_bare = kind.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.JSON)
    return text if is_bare else f"to_json({text})::VARCHAR"
