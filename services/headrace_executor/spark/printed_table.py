"""Reads the table that an application prints between result markers."""

import json
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from pydantic import JsonValue

from headrace_executor.errors import JobError
from headrace_executor.output.cells import exact_int
from headrace_executor.output.masking import Masker
from headrace_executor.output.tables import TableWriter

MOST_ROWS = 100_000
SHAPE = "a JSON array of rows, with the header first"
TYPES = {bool: "boolean", int: "bigint", float: "double", str: "string"}


def printed_table(printed: bytes, masker: Masker) -> TableWriter:
    header, *rows = rows_of(printed)
    for number, row in enumerate(rows, 1):
        if len(row) != len(header):
            raise JobError(
                f"it ran, but row {number} of its result has {len(row)} values, "
                f"and the header {len(header)}"
            )
    table = TableWriter(MOST_ROWS, masker)
    table.begin([(str(name), type_of(row[at] for row in rows)) for at, name in enumerate(header)])
    try:
        table.add(rows)
    except (TypeError, UnicodeError, RecursionError) as error:
        raise JobError(f"it ran, but its result cannot be stored: {error}") from None
    return table


def rows_of(printed: bytes) -> list[list[Any]]:
    try:
        # What JSON cannot carry on becomes text, as decimals do in every table.
        rows = json.loads(printed, parse_constant=str, parse_int=exact_int, parse_float=fraction)
    except (ValueError, RecursionError) as error:
        raise JobError(f"it ran, but its result is not {SHAPE}: {error}") from None
    if not (isinstance(rows, list) and all(isinstance(row, list) for row in rows)):
        raise JobError(f"it ran, but its result is not {SHAPE}")
    return rows or [[]]


def fraction(text: str) -> float | str:
    with suppress(InvalidOperation):  # an exponent of twenty digits
        if Decimal(repr(float(text))) == Decimal(text):
            return float(text)
    return text


def type_of(values: Iterable[JsonValue]) -> str:
    kinds = {TYPES.get(type(value), "json") for value in values if value is not None}
    if kinds == {"bigint", "double"}:
        return "double"
    return kinds.pop() if len(kinds) == 1 else "json" if kinds else "string"
