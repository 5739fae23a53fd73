r"""A column in Spark, as a typed value and as the text in which it travels (`t`, `\x00ff`)."""

import re
from dataclasses import dataclass
from typing import Any

from pyspark.sql import types

Shape = dict[str, Any]
"""The executor's `Type`, with its kind by name."""

ORDER = "headrace_order"
SHAPES: dict[str, Shape] = {
    "boolean": {"kind": "BOOLEAN"},
    "byte": {"kind": "INTEGER", "size": 8},
    "short": {"kind": "INTEGER", "size": 16},
    "integer": {"kind": "INTEGER", "size": 32},
    "long": {"kind": "INTEGER", "size": 64},
    "float": {"kind": "FLOAT", "size": 32},
    "double": {"kind": "FLOAT", "size": 64},
    "binary": {"kind": "BYTES"},
    "date": {"kind": "DATE"},
    "time": {"kind": "TIME", "scale": 6},
    "timestamp": {"kind": "INSTANT", "scale": 6},
    "timestamp_ntz": {"kind": "TIMESTAMP", "scale": 6},
    **{name: {"kind": "JSON"} for name in ("struct", "map", "variant")},
    **{f"{of}interval": {"kind": "INTERVAL"} for of in ("", "daytime", "yearmonth")},
}
JSON_FORMS = """map('ignoreNullFields', 'false',
    'timestampFormat', "yyyy-MM-dd'T'HH:mm:ss.SSSSSSxxx",
    'timestampNTZFormat', "yyyy-MM-dd'T'HH:mm:ss.SSSSSS")"""
TEXTS = {
    "boolean": "left(cast({} AS string), 1)",
    "float": "replace(cast({} AS string), 'E', 'e')",
    "double": "replace(cast({} AS string), 'E', 'e')",
    "string": "validate_utf8({})",
    "binary": r"concat(r'\x', lower(hex({})))",
    "timestamp": "concat(cast({} AS string), '+00')",
    "daytimeinterval": "concat(cast(cast({} AS interval second) AS decimal(38, 6)), ' seconds')",
    "yearmonthinterval": "concat(cast(cast({} AS interval month) AS int), ' months')",
}
LIMITED = re.compile(r"(var)?char\((\d+)\)")


@dataclass(frozen=True)
class Cell:
    name: str
    shape: Shape
    text: str
    """SQL over the columns of its frame, as `value` is."""
    value: str = ""
    """Empty where it has only come as text."""
    type: str = ""
    """The Spark type of `value`."""


def shape_of(kind: Any) -> Shape:
    shape = SHAPES.get(kind.typeName(), {"kind": "TEXT"})
    if isinstance(kind, types.DecimalType):
        shape = {"kind": "DECIMAL", "size": kind.precision, "scale": kind.scale, "finite": True}
    elif isinstance(kind, types.ArrayType):
        element = shape_of(kind.elementType)
        is_plain = element["kind"] != "JSON"
        shape = {"kind": "ARRAY", "element": element} if is_plain else {"kind": "JSON"}
    return {**shape, "declared": kind.simpleString(), "dialect": "spark"}


def shape_of_field(field: Any) -> Shape:
    """Spark calls a table's `varchar(3)` a string, and notes the rest aside."""
    shape = shape_of(field.dataType)
    if limit := LIMITED.fullmatch(field.metadata.get("__CHAR_VARCHAR_TYPE_STRING", "")):
        return {**shape, "size": int(limit[2]), "padded": not limit[1], "declared": limit[0]}
    return shape


def text_of(value: str, kind: Any) -> str:
    shape = shape_of(kind)["kind"]
    if shape == "ARRAY":
        return f"to_json({texts_of(value, kind)})"
    if shape == "JSON":
        return f"to_json({value}, {JSON_FORMS})"
    return TEXTS.get(kind.typeName(), "cast({} AS string)").format(value)


def texts_of(value: str, kind: Any) -> str:
    if isinstance(kind, types.ArrayType):
        return f"transform({value}, item -> {texts_of('item', kind.elementType)})"
    return text_of(value, kind)


def typed(name: str, column: str, field: Any) -> Cell:
    kind = field.dataType
    return Cell(name, shape_of_field(field), text_of(column, kind), column, kind.simpleString())
