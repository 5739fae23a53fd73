"""The columns of a query's result, described the same way for every database."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple


class ResultKind(StrEnum):
    """Values travel as text, which loses nothing. Each kind's is what Postgres prints and reads."""

    BOOLEAN = "boolean"
    """`t` or `f`."""
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    """Also `NaN`, `Infinity` and `-Infinity`."""
    TEXT = "text"
    BYTES = "bytes"
    r"""`\x00ff`."""
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    """`2027-01-04 02:30:00.123456`."""
    ZONED_TIMESTAMP = "zoned_timestamp"
    """The same, and then `+01` or `+01:00`."""
    JSON = "json"
    """Also the lists, maps and structs of databases other than Postgres."""
    UUID = "uuid"
    ARRAY = "array"
    """One of Postgres: `{1,2}`."""
    OTHER = "other"
    """As its database prints it."""
    ANY = "any"
    """SQLite's, where each value has a type of its own: numbers stay `int` and `float` there."""


class ResultColumn(NamedTuple):
    name: str
    type: str
    """The database's own name for it."""
    kind: ResultKind
    precision: int | None = None
    """Of a decimal, where the driver tells."""
    scale: int | None = None


Row = Sequence[str | None]


def column_by_pattern(name: str, type_name: str, kinds: Mapping[str, ResultKind]) -> ResultColumn:
    """The groups of the pattern that matches are its precision and scale."""
    for pattern, kind in kinds.items():
        if match := re.fullmatch(pattern, type_name, re.DOTALL):
            return ResultColumn(name, type_name, kind, *map(int, match.groups()))
    return ResultColumn(name, type_name, ResultKind.OTHER)
