"""The types and values of SQL Server's results.

pymssql tells only five sorts of column apart, and drops the seventh digit of a second. FreeTDS's
DB-Library, which it is linked with, knows both, so that is asked.
"""

import ctypes
import functools
from collections.abc import Callable, Iterator
from ctypes import CFUNCTYPE, POINTER, c_int, c_int32, c_uint64, c_void_p
from datetime import datetime, time
from typing import Any

from pymssql import _mssql

from headrace_executor.databases.child.driver import text_of
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.floats import text_of_single
from headrace_executor.output.result_columns import ResultColumn, ResultKind, Row

# By DB-Library's numbers.
TYPES = {
    50: ("bit", ResultKind.BOOLEAN),
    48: ("tinyint", ResultKind.INTEGER),
    52: ("smallint", ResultKind.INTEGER),
    56: ("int", ResultKind.INTEGER),
    127: ("bigint", ResultKind.INTEGER),
    106: ("decimal", ResultKind.DECIMAL),
    108: ("numeric", ResultKind.DECIMAL),
    60: ("money", ResultKind.DECIMAL),
    122: ("smallmoney", ResultKind.DECIMAL),
    59: ("real", ResultKind.FLOAT),
    62: ("float", ResultKind.FLOAT),
    **dict.fromkeys((35, 39, 47), ("varchar", ResultKind.TEXT)),
    241: ("xml", ResultKind.TEXT),
    **dict.fromkeys((34, 37, 45), ("varbinary", ResultKind.BYTES)),
    240: ("udt", ResultKind.BYTES),
    36: ("uniqueidentifier", ResultKind.UUID),
    40: ("date", ResultKind.DATE),
    41: ("time", ResultKind.TIME),
    58: ("smalldatetime", ResultKind.TIMESTAMP),
    61: ("datetime", ResultKind.TIMESTAMP),
    42: ("datetime2", ResultKind.TIMESTAMP),
    43: ("datetimeoffset", ResultKind.ZONED_TIMESTAMP),
}
VARIANT = ("sql_variant", ResultKind.OTHER)
MONEY = {"money": (19, 4), "smallmoney": (10, 4)}

LIBRARY = ctypes.CDLL(_mssql.__file__)
LIBRARY.dbmsghandle.restype = c_void_p
LIBRARY.dbcoltypeinfo.restype = POINTER(c_int32 * 2)  # the precision and the scale
LIBRARY.dbdata.restype = POINTER(c_uint64)  # a time begins with its count of 100 ns
# The process; the message's number, state and severity; its text, server and procedure; its line.
HANDLER = CFUNCTYPE(c_int, c_void_p, c_int32, c_int, c_int, c_void_p, c_void_p, c_void_p, c_int)
INFORMATIONAL = 10
"""The greatest severity of a server's message that is no error."""


class Results:
    """Of one connection. Each method is about the result that pymssql has got to."""

    def __init__(self, link: Any) -> None:
        self._link = link
        self._process = process_of(link)

    def columns(self) -> list[ResultColumn]:
        columns = []
        for number, (name, *_) in enumerate(self._link.get_header() or (), 1):
            type_name, kind = TYPES.get(LIBRARY.dbcoltype(self._process, number), VARIANT)
            limits: tuple[int, ...] = MONEY.get(type_name, ())
            if kind is ResultKind.DECIMAL and not limits:
                limits = tuple(LIBRARY.dbcoltypeinfo(self._process, number).contents)
            columns.append(ResultColumn(name, type_name, kind, *limits))
        return columns

    def rows(self) -> Iterator[Row]:
        """A generator, since pymssql's own iterator goes on into the next result."""
        readers = [self._reader(n, column) for n, column in enumerate(self.columns(), 1)]
        for values in self._link.get_iterator(_mssql.ROW_FORMAT_TUPLE):
            pairs = zip(readers, values, strict=True)
            yield [None if value is None else read(value) for read, value in pairs]

    def _reader(self, number: int, column: ResultColumn) -> Callable[[Any], str | None]:
        def in_ticks(value: datetime | time) -> str:
            return with_seventh_digit(value, LIBRARY.dbdata(self._process, number)[0] % 10)

        def refuse(_: bytes) -> str:
            raise DatabaseError(
                f'column {number}, "{column.name}", is a {column.type}, whose values the driver '
                "cannot read. Cast it to the type that it holds"
            )

        if column.type in ("time", "datetime2", "datetimeoffset"):
            return in_ticks
        readers: dict[str, Callable[[Any], str | None]]
        readers = {"real": text_of_single, "xml": bytes.decode, VARIANT[0]: refuse}
        return readers.get(column.type, text_of)


def with_seventh_digit(value: datetime | time, digit: int) -> str:
    if not digit:
        return str(value)
    whole, _, rest = value.isoformat(timespec="microseconds").replace("T", " ").partition(".")
    return f"{whole}.{rest[:6]}{digit}{rest[6:]}"


@functools.cache
def pass_information() -> object:
    """pymssql has one threshold for the server's severities and for FreeTDS's own, which are lower.

    The cache keeps the new handler alive.
    """

    def hear(process: int, number: int, state: int, severity: int, *rest: int) -> int:
        return int(usual(process, number, state, severity * (severity > INFORMATIONAL), *rest))

    handler = HANDLER(hear)
    usual = HANDLER(LIBRARY.dbmsghandle(handler))
    return handler


def process_of(link: Any) -> c_void_p:
    """The DBPROCESS that pymssql keeps to itself, but which a handler of messages is given."""
    given: list[int] = []

    def note(process: int) -> int:
        given.append(process)
        return 0

    handler = CFUNCTYPE(c_int, c_void_p)(note)
    usual = LIBRARY.dbmsghandle(handler)
    try:
        link.execute_non_query("PRINT 'Headrace'")
    finally:
        LIBRARY.dbmsghandle(c_void_p(usual))
    return c_void_p(given[0])
