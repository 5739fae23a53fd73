"""Reads MySQL's descriptions of result columns, and converts their values to text."""

from collections.abc import Callable
from typing import Any

from asyncmy.constants import FIELD_TYPE, FLAG
from asyncmy.protocol import FieldDescriptorPacket

from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.output.result_columns import ResultColumn, ResultKind

BINARY = 63  # the character set of bytes
ANY_DECIMALS = 31  # the scale of a float that is declared without one
BINARY_FLAG = 128
TYPES = {
    FIELD_TYPE.TINY: ("tinyint", ResultKind.INTEGER),
    FIELD_TYPE.SHORT: ("smallint", ResultKind.INTEGER),
    FIELD_TYPE.INT24: ("mediumint", ResultKind.INTEGER),
    FIELD_TYPE.LONG: ("int", ResultKind.INTEGER),
    FIELD_TYPE.LONGLONG: ("bigint", ResultKind.INTEGER),
    FIELD_TYPE.YEAR: ("year", ResultKind.INTEGER),
    FIELD_TYPE.BIT: ("bit", ResultKind.INTEGER),
    FIELD_TYPE.NEWDECIMAL: ("decimal", ResultKind.DECIMAL),
    FIELD_TYPE.FLOAT: ("float", ResultKind.FLOAT),
    FIELD_TYPE.DOUBLE: ("double", ResultKind.FLOAT),
    FIELD_TYPE.DATE: ("date", ResultKind.DATE),
    FIELD_TYPE.TIME: ("time", ResultKind.TIME),
    FIELD_TYPE.DATETIME: ("datetime", ResultKind.TIMESTAMP),
    FIELD_TYPE.TIMESTAMP: ("timestamp", ResultKind.TIMESTAMP),  # in the session's `time_zone`
    FIELD_TYPE.JSON: ("json", ResultKind.JSON),
    FIELD_TYPE.GEOMETRY: ("geometry", ResultKind.BYTES),
    FIELD_TYPE.NULL: ("null", ResultKind.TEXT),
}
STRINGS = {FIELD_TYPE.STRING: ("char", "binary"), FIELD_TYPE.VAR_STRING: ("varchar", "varbinary")}


def column_of(field: FieldDescriptorPacket) -> ResultColumn:
    if field.type_code not in TYPES:
        text, binary = STRINGS.get(field.type_code, ("text", "blob"))
        if field.charsetnr == BINARY:
            return ResultColumn(field.name, binary, ResultKind.BYTES)
        return ResultColumn(field.name, text, ResultKind.TEXT)
    name, kind = TYPES[field.type_code]
    unsigned = bool(field.flags & FLAG.UNSIGNED)
    if kind is ResultKind.DECIMAL:  # its length counts the sign and the point
        digits = field.length - (not unsigned) - (field.scale > 0)
        return ResultColumn(field.name, name, kind, digits, field.scale)
    if kind is ResultKind.FLOAT and field.scale < ANY_DECIMALS:
        return ResultColumn(field.name, name, kind, None, field.scale)
    return ResultColumn(
        field.name, f"{name} unsigned" if unsigned and "int" in name else name, kind
    )


def converter_for(field: FieldDescriptorPacket) -> Callable[[Any], str] | None:
    """None where the driver's undecoded value is the text already."""
    if field.type_code == FIELD_TYPE.BIT:
        return lambda data: number_in_bits(data, field)
    if column_of(field).kind is ResultKind.BYTES:
        return lambda data: f"\\x{data.hex()}"
    return None


def number_in_bits(data: bytes, field: FieldDescriptorPacket) -> str:
    """A column gives its bits. An expression gives those or decimal digits, and tells not which."""
    number = int.from_bytes(data)
    could_be_bits = len(data) == (field.length + 7) // 8 and number.bit_length() <= field.length
    if not (data.isdigit() and b"%d" % int(data) == data):
        return str(number)
    if could_be_bits and not field.org_table:
        raise DatabaseError(
            f'the column "{field.name}" is a computed BIT, whose {int(data)} and {number} the '
            "server sends alike. Add `+ 0` to it"
        )
    return str(number) if could_be_bits and not field.flags & BINARY_FLAG else data.decode()
