"""The types of Trino, as a source."""

import re
from dataclasses import replace

from headrace_executor.databases.generic.declared_types import limited, name_of
from headrace_executor.rows.columns import Kind, Type

INTEGERS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64}
KNOWN = {
    "boolean": Type(Kind.BOOLEAN),
    **{name: Type(Kind.INTEGER, bits) for name, bits in INTEGERS.items()},
    "decimal": Type(Kind.DECIMAL, finite=True),
    "real": Type(Kind.FLOAT, 32),
    "double": Type(Kind.FLOAT, 64),
    "varchar": Type(Kind.TEXT),
    "char": Type(Kind.TEXT, padded=True),
    "varbinary": Type(Kind.BYTES),
    "date": Type(Kind.DATE),
    "time": Type(Kind.TIME),
    "timestamp": Type(Kind.TIMESTAMP),
    "timestamp with time zone": Type(Kind.INSTANT),
    "interval day to second": Type(Kind.INTERVAL, scale=3),
    "interval year to month": Type(Kind.INTERVAL, scale=0),
    "uuid": Type(Kind.UUID),
    "json": Type(Kind.JSON),
}
ARRAY = re.compile(r"array\((.*)\)", re.DOTALL)
LONGEST_VARCHAR = 65_535
"""A greater length is a connector's way to say that there is none."""


def type_of(declared: str, *, of_table: bool) -> Type:
    """The length of a query's text is only that of its present literals."""
    found = Type(Kind.JSON, declared=declared, dialect="trino")
    if array := ARRAY.fullmatch(declared):
        element = type_of(array[1], of_table=of_table)
        # The arrays within one may differ in length, which those of Postgres may not.
        is_plain = element.kind not in (Kind.ARRAY, Kind.JSON)
        return replace(found, kind=Kind.ARRAY, element=element) if is_plain else found
    if declared.startswith(("map(", "row(")):
        return found
    found = limited(KNOWN.get(name_of(declared), Type(Kind.OTHER)), declared, "trino")
    has_no_length = not of_table or (found.size or 0) > LONGEST_VARCHAR
    return replace(found, size=None) if found.kind is Kind.TEXT and has_no_length else found
