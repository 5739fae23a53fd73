"""How JDBC's types and values become Headrace's, and back."""

from typing import Any

import jpype

from headrace_executor.output.result_columns import ResultColumn, ResultKind

# By the numbers of java.sql.Types.
NULL, OTHER = 0, 1111
KINDS = {
    16: ResultKind.BOOLEAN,
    **dict.fromkeys((-6, 5, 4, -5), ResultKind.INTEGER),
    **dict.fromkeys((2, 3), ResultKind.DECIMAL),
    **dict.fromkeys((6, 7, 8), ResultKind.FLOAT),
    **dict.fromkeys((1, 12, -1, -9, -15, -16, 2005, 2011), ResultKind.TEXT),
    **dict.fromkeys((-2, -3, -4, 2004), ResultKind.BYTES),
    91: ResultKind.DATE,
    92: ResultKind.TIME,
    93: ResultKind.TIMESTAMP,
    2014: ResultKind.ZONED_TIMESTAMP,
    # Oracle's and Microsoft's own.
    **dict.fromkeys((-101, -102, -155), ResultKind.ZONED_TIMESTAMP),
    **dict.fromkeys((100, 101), ResultKind.FLOAT),
}
UNSCALED = -127
"""Oracle's scale of a number that has none."""
# Where drivers give a number that says too little, or is wrong.
NAMED = {
    "bool": ResultKind.BOOLEAN,
    "timestamptz": ResultKind.ZONED_TIMESTAMP,
    "timetz": ResultKind.OTHER,
    "money": ResultKind.OTHER,
    "json": ResultKind.JSON,
    "jsonb": ResultKind.JSON,
    "uuid": ResultKind.UUID,
    "year": ResultKind.OTHER,
}
BOOLEANS = {"true": "t", "1": "t", "false": "f", "0": "f"}


def column_of(about: Any, number: int) -> ResultColumn:
    name, type_name = str(about.getColumnLabel(number)), str(about.getColumnTypeName(number))
    kind = NAMED.get(type_name.lower()) or KINDS.get(
        int(about.getColumnType(number)), ResultKind.OTHER
    )
    if kind is ResultKind.BOOLEAN and not type_name.lower().startswith("bool"):
        kind = ResultKind.OTHER  # such as a TINYINT(1), which may hold 7
    precision, scale = int(about.getPrecision(number)), int(about.getScale(number))
    if precision <= 0 or scale == UNSCALED:
        return ResultColumn(name, type_name, kind, None, max(scale, 0))
    return ResultColumn(name, type_name, kind, precision, scale)


def read(result: Any, number: int, column: ResultColumn) -> str | None:
    """As the driver prints it, which goes through no zone and no float."""
    kind = column.kind
    if (
        kind is ResultKind.ZONED_TIMESTAMP and column.type != "timestamptz"
    ):  # each prints its own way
        java = jpype.JPackage("java").time
        moment = result.getObject(number, java.OffsetDateTime)
        iso = None if moment is None else java.format.DateTimeFormatter.ISO_DATE_TIME.format(moment)
        return iso and str(iso).replace("T", " ").replace("Z", "+00:00")
    if kind is ResultKind.BYTES:
        stream = result.getBinaryStream(number)  # which more drivers have than getBytes
        return None if stream is None else f"\\x{bytes(stream.readAllBytes()).hex()}"
    text: str | None = result.getString(number)
    return BOOLEANS.get(text.lower(), text) if text and kind is ResultKind.BOOLEAN else text


def bind(statement: Any, number: int, kind: ResultKind, text: str | None) -> None:
    java = jpype.JPackage("java")
    if text is None:
        statement.setNull(number, next((code for code in KINDS if KINDS[code] is kind), NULL))
    elif kind is ResultKind.BYTES:
        statement.setBytes(number, bytes.fromhex(text[2:]))
    elif kind is ResultKind.BOOLEAN:
        statement.setBoolean(number, text == "t")
    elif kind in (ResultKind.INTEGER, ResultKind.DECIMAL):
        statement.setBigDecimal(number, java.math.BigDecimal(text))
    elif kind is ResultKind.FLOAT:
        statement.setDouble(number, float(text))
    elif kind is ResultKind.DATE:
        statement.setDate(number, java.sql.Date.valueOf(text))
    elif kind is ResultKind.TIMESTAMP:
        statement.setTimestamp(number, java.sql.Timestamp.valueOf(text))
    elif kind is ResultKind.ZONED_TIMESTAMP:
        moment = text.replace(" ", "T").removesuffix("+00") + "Z"
        statement.setObject(number, java.time.OffsetDateTime.parse(moment))
    else:
        statement.setString(number, text)
