"""What a target's column can hold, as far as its JDBC driver tells, and where that is not all."""

import re
from dataclasses import replace
from typing import NamedTuple

from headrace_executor.databases.generic import result_columns as told
from headrace_executor.databases.generic.declared_types import TIMED
from headrace_executor.databases.generic.types import column_of
from headrace_executor.rows.columns import Kind, Type

SINGLE_FLOATS = ("real", "binary_float", "float4")
PADDED = ("char", "nchar", "character", "binary")


class Change(NamedTuple):
    """That a database makes to a value without an error."""

    kept: re.Pattern[str]
    """The values that it leaves alone."""
    why: str


NOT_EMPTY = "is empty, which Oracle stores as NULL"
OF_ORACLE = {
    Kind.TEXT: Change(re.compile(".+", re.DOTALL), NOT_EMPTY),
    Kind.BYTES: Change(re.compile(r"\\x.+"), NOT_EMPTY),
}
OF_SQLSERVER = {
    "datetime": Change(
        re.compile(r"[^.]*(?:\.[0-9]{1,2}|\.[0-9]{2}[037])?"),
        "would be rounded to 1/300 of a second",
    ),
    "smalldatetime": Change(re.compile(".*:00"), "would be rounded to whole minutes"),
    "bit": Change(re.compile("[01]|true|false", re.IGNORECASE), "is not 1 or 0, true or false"),
    "money": Change(
        re.compile(r"[-+]?[0-9]+(?:\.[0-9]{1,4}0*)?"), "is not a number with at most 4 decimals"
    ),
    **dict.fromkeys(
        ("char", "varchar", "text"),
        Change(
            re.compile("[\0-\x7f]*"),
            "is not ASCII, and only an nvarchar is sure to keep other characters",
        ),
    ),
}


def type_of(column: told.Column) -> Type:
    """A time whose precision is not known is taken to keep whole seconds."""
    found, name = replace(column_of(column).type, loose=False, finite=True), column.type.lower()
    if found.kind in TIMED:
        return replace(found, scale=column.scale or 0)
    if found.kind is Kind.FLOAT:
        return replace(found, size=32 if name in SINGLE_FLOATS else 64)
    if found.kind in (Kind.TEXT, Kind.BYTES):
        return replace(found, size=column.precision, padded=name in PADDED)
    return found


def change_in(dialect: str, column: Type) -> Change | None:
    if dialect == "oracle":
        return OF_ORACLE.get(column.kind)
    return OF_SQLSERVER.get(column.declared.lower()) if dialect == "sqlserver" else None
