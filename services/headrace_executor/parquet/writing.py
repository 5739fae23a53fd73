"""Writes rows that are at hand as a Parquet file, in types that change none of their values."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from headrace.definitions.problems import quoted
from headrace.results.parquet_columns import WIDEST_DECIMAL
from headrace.sqltext.dialects import DUCKDB
from headrace_executor.databases.child.session import ChildSession
from headrace_executor.databases.duckdb.types import declaration
from headrace_executor.errors import JobError
from headrace_executor.output.result_columns import ResultKind, Row
from headrace_executor.rows.columns import DATED, Column, Kind, Type
from headrace_executor.rows.lines import BATCH_BYTES
from headrace_executor.rows.values.arrays import items_in

AS_DECLARED = (Kind.BOOLEAN, Kind.INTEGER, Kind.FLOAT)
PLAIN_DECIMAL = re.compile(r"-?0*([0-9]*)(?:\.([0-9]+))?")
BEYOND_MICROSECONDS = re.compile(r"\.[0-9]{6}0*[1-9]")


async def write_parquet(
    session: ChildSession, columns: Sequence[Column], rows: Sequence[Row], path: Path
) -> None:
    """The cells are texts, as `rows.lines` describes them."""
    seen = set()
    for name in (column.name for column in columns):
        if not name or name.lower() in seen:
            raise JobError(
                f"a frame needs a name of its own for each column, unlike {quoted(name)}"
            )
        seen.add(name.lower())
    texts = ", ".join(f"c{index} VARCHAR" for index in range(len(columns)))
    await session.execute(f"CREATE OR REPLACE TABLE texts ({texts})")
    for batch in batches(rows):
        await session.insert("texts", [ResultKind.TEXT] * len(columns), batch)
    values = (
        f"{value_of(f'c{index}', column.type, [text for row in rows if (text := row[index])])} "
        f"AS {DUCKDB.quote_name(column.name)}"
        for index, column in enumerate(columns)
    )
    file = DUCKDB.quote_text(str(path))
    await session.execute(
        f"COPY (SELECT {', '.join(values)} FROM texts) TO {file} (FORMAT parquet)"
    )


def batches(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    start = size = 0
    for end, row in enumerate(rows, 1):
        size += sum(len(cell or "") + 1 for cell in row)
        if size >= BATCH_BYTES or end == len(rows):
            yield rows[start:end]
            start, size = end, 0


def value_of(text: str, kind: Type, cells: list[str]) -> str:
    """SQL that gives the text its type."""
    if kind.kind is Kind.BYTES:
        return f"unhex({text}[3:])"
    if kind.element is None:
        return f"{text}::{type_for(kind, cells)}"
    items = [item for cell in cells for item in items_in(cell, kind) if item is not None]
    if any(isinstance(item, list) for item in items):
        return text
    element = type_for(kind.element, list(map(str, items)))
    return f"""from_json({text}, '["VARCHAR"]')::{element}[]"""


def type_for(kind: Type, cells: list[str]) -> str:
    """Text, for what no type that pandas and Polars read would hold."""
    if kind.kind in AS_DECLARED:
        return declaration(kind)
    if kind.kind is Kind.DECIMAL:
        return decimal_for(kind, cells)
    if kind.kind not in (*DATED, Kind.TIME) or any(cell.endswith("infinity") for cell in cells):
        return "varchar"
    if any(map(BEYOND_MICROSECONDS.search, cells)):
        fits = kind.kind is Kind.TIMESTAMP and all("1678" < cell < "2262" for cell in cells)
        return "timestamp_ns" if fits else "varchar"
    return declaration(Type(kind.kind))


def decimal_for(kind: Type, cells: list[str]) -> str:
    whole, scale = 0, kind.scale or 0
    for cell in cells:
        if not (match := PLAIN_DECIMAL.fullmatch(cell)):
            return "varchar"
        whole, scale = max(whole, len(match[1])), max(scale, len(match[2] or ""))
    return f"decimal({WIDEST_DECIMAL},{scale})" if whole + scale <= WIDEST_DECIMAL else "varchar"
