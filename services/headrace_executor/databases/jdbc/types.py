"""What a target's column can hold, as far as its JDBC driver tells, and where that is not all."""

import re
from dataclasses import replace
from typing import NamedTuple

from headrace_executor.databases.generic.declared_types import TIMED
from headrace_executor.databases.generic.types import column_of
from headrace_executor.output.result_columns import ResultColumn
from headrace_executor.rows.columns import Kind, Type

SINGLE_FLOATS = ("real", "binary_float", "float4")
PADDED = ("char", "nchar", "character", "binary")


class Change(NamedTuple):
    """That a database makes to a value without an error."""

    kept: re.Pattern[str]
    """The values that it leaves alone."""
    why: str


def type_of(column: ResultColumn) -> Type:
    """A time whose precision is not known is taken to keep whole seconds."""
    found, name = replace(column_of(column).type, loose=False, finite=True), column.type.lower()
    if found.kind in TIMED:
        return replace(found, scale=column.scale or 0)
    if found.kind is Kind.FLOAT:
        return replace(found, size=32 if name in SINGLE_FLOATS else 64)
    if found.kind in (Kind.TEXT, Kind.BYTES):
        return replace(found, size=column.precision, padded=name in PADDED)
    return found
