"""Rows in MySQL's binary protocol, the only one that gives all the digits of a FLOAT.

The driver reads such a result only as a whole, and into Python's types, which lack zero dates.
"""

import re
import struct
from collections.abc import Sequence
from typing import Any

from asyncmy.constants import COMMAND, ER, FIELD_TYPE, FLAG
from asyncmy.errors import MySQLError
from asyncmy.protocol import FieldDescriptorPacket, MysqlPacket

from headrace_executor.databases.generic.floats import text_of_single
from headrace_executor.databases.mysql.result_columns import ANY_DECIMALS, BINARY

INTEGERS = {
    FIELD_TYPE.TINY: 1,
    FIELD_TYPE.SHORT: 2,
    FIELD_TYPE.YEAR: 2,
    FIELD_TYPE.INT24: 4,
    FIELD_TYPE.LONG: 4,
    FIELD_TYPE.LONGLONG: 8,
}
MOMENTS = (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP)
ALWAYS_TEXT = (FIELD_TYPE.NEWDECIMAL, FIELD_TYPE.JSON)
# The server tells their columns only once they run.
UNTOLD = re.compile(r"\ACALL\b|\bRETURNING\b", re.IGNORECASE)
ENDS_THE_STATEMENT = (ER.LOCK_DEADLOCK, ER.LOCK_WAIT_TIMEOUT, ER.QUERY_INTERRUPTED)
NO_CURSOR_ONCE = b"\0\1\0\0\0"


async def prepared_for_floats(link: Any, sql: str) -> bytes | None:
    """The id of the statement, if it may give a FLOAT. It lasts as long as the session."""
    await link._execute_command(COMMAND.COM_STMT_PREPARE, sql)
    try:
        answer = await link.read_packet()
    except MySQLError as error:
        if error.args[0] in ENDS_THE_STATEMENT or not link.connected:
            raise
        return None  # not every statement can be prepared, and a wrong one fails again as text
    statement, width, parameters = struct.unpack_from("<x4sHH", answer.get_all_data())
    await _fields(link, parameters)
    has_float = any(field.type_code == FIELD_TYPE.FLOAT for field in await _fields(link, width))
    wanted = has_float or (not width and UNTOLD.search(sql))
    return bytes(statement) if wanted and not parameters else None


async def _fields(link: Any, count: int) -> list[FieldDescriptorPacket]:
    fields = [await link.read_packet(FieldDescriptorPacket) for _ in range(count)]
    if count and not link._deprecate_eof:
        await link.read_packet()
    return fields


async def start(link: Any, statement: bytes) -> None:
    await link._execute_command(COMMAND.COM_STMT_EXECUTE, statement + NO_CURSOR_ONCE)
    await link._read_query_result(unbuffered=True)


async def fetch(link: Any, count: int) -> list[Any]:
    """Each value is what the text protocol would give, but for a FLOAT."""
    result, rows = link._result, list[Any]()
    while result.unbuffered_active and len(rows) < count:
        packet = await link.read_packet()
        if result._check_packet_is_eof(packet):
            result.unbuffered_active = False
        else:
            rows.append(row_in(packet, result.fields))
    return rows


def row_in(packet: MysqlPacket, fields: Sequence[FieldDescriptorPacket]) -> list[object]:
    packet.advance(1)
    nulls = int.from_bytes(packet.read((len(fields) + 9) // 8), "little") >> 2
    return [None if nulls >> n & 1 else value_in(packet, field) for n, field in enumerate(fields)]


def value_in(packet: MysqlPacket, field: FieldDescriptorPacket) -> str | bytes:
    kind = field.type_code
    if kind in INTEGERS:
        signed = not field.flags & FLAG.UNSIGNED
        return str(int.from_bytes(packet.read(INTEGERS[kind]), "little", signed=signed))
    if kind in (FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE):
        form = struct.Struct("<f" if kind == FIELD_TYPE.FLOAT else "<d")
        [number] = form.unpack(packet.read(form.size))
        if field.scale < ANY_DECIMALS:
            return f"{number:.{field.scale}f}"
        return text_of_single(number) if kind == FIELD_TYPE.FLOAT else repr(number)
    data: bytes = packet.read_length_coded_string()  # type: ignore[no-untyped-call]
    # Parts that are zero are left off the end.
    if kind in MOMENTS:
        year, month, day, *clock = struct.unpack("<H5BI", data.ljust(11, b"\0"))
        date = f"{year:04}-{month:02}-{day:02}"
        return date if kind == FIELD_TYPE.DATE else f"{date} {clock_of(clock, field.scale)}"
    if kind == FIELD_TYPE.TIME:
        negative, days, hours, *rest = struct.unpack("<BI3BI", data.ljust(12, b"\0"))
        return f"{'-' if negative else ''}{clock_of([days * 24 + hours, *rest], field.scale)}"
    return data.decode() if field.charsetnr != BINARY or kind in ALWAYS_TEXT else data


def clock_of(parts: Sequence[int], decimals: int) -> str:
    hours, minutes, seconds, microseconds = parts
    fraction = f".{microseconds:06}"[: decimals + 1] if decimals else ""
    return f"{hours:02}:{minutes:02}:{seconds:02}{fraction}"
