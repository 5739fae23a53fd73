"""Turns a value, as Postgres prints it, into a JSON cell without losing anything."""

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal

import orjson
from pydantic import JsonValue

from headrace_executor.output.result_columns import ResultKind

DEEPEST_JSON = 64
ARRAY_TOKEN = re.compile(r'[{}]|"((?:[^"\\]++|\\.|(?!))*+)"|[^,{}"]+', re.DOTALL)
ESCAPE = re.compile(r"\\(.)", re.DOTALL)
MAY_BE_INEXACT = re.compile(r"[0-9.]{16}|[eE][+-]?[0-9]{3}|NaN|Infinity")
TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d) ([\d:.]+)(?:([+-]\d\d)(:\d\d)?)?")

CellParser = Callable[[str], JsonValue]


class RepeatedKeyError(Exception):
    """A JSON object has a key twice, so a mapping would lose a value."""


def cell_reader(kind: ResultKind) -> CellParser:
    match kind:
        case ResultKind.BOOLEAN:
            return "t".__eq__
        case ResultKind.INTEGER:
            return exact_int
        case ResultKind.FLOAT:
            return read_float
        case ResultKind.JSON:
            return read_json
        case ResultKind.TIMESTAMP | ResultKind.ZONED_TIMESTAMP:
            return read_timestamp
    return lambda value: value


def reader_for(type_name: str) -> CellParser:
    """Types that JSON lacks, decimals among them, stay as Postgres prints them."""
    element = type_name.removesuffix("[]")
    if element != type_name and element != "box":  # boxes alone are not separated by commas
        read = reader_for(element)
        return lambda text: read_array(text, read)
    match type_name:
        case "bool":
            return "t".__eq__
        case "int2" | "int4" | "int8" | "oid":
            return int
        case "float4" | "float8":
            return read_float
        case "json" | "jsonb":
            return read_json
        case "timestamp" | "timestamptz":
            return read_timestamp
    return str


def read_float(text: str) -> JsonValue:
    return number if math.isfinite(number := float(text)) else text


def read_timestamp(text: str) -> str:
    if (match := TIMESTAMP.fullmatch(text)) is None:
        return text  # infinity, and times that RFC 3339 cannot write
    day, time, hours, minutes = match.groups()
    return f"{day}T{time}" + (f"{hours}{minutes or ':00'}" if hours else "")


def read_json(text: str) -> JsonValue:
    """What no JSON column or parser downstream could hold stays text."""
    try:
        value: JsonValue = json.loads(
            text, parse_float=exact_float, parse_int=exact_int, object_pairs_hook=object_of
        )
        if "\\u" in text and b"\\u0000" in orjson.dumps(value).replace(b"\\\\", b""):
            return text
    except (RecursionError, ArithmeticError, RepeatedKeyError, orjson.JSONEncodeError):
        return text
    return text if len(text) > DEEPEST_JSON and deeper_than(value, DEEPEST_JSON) else value


def is_same_json(cell: JsonValue, text: str) -> bool:
    """Whether the cell that `read_json` gave can be written back as the same document."""
    if cell is None or cell is text:  # JSON's null and NULL are one cell
        return False
    if not MAY_BE_INEXACT.search(text):
        return True
    ours, theirs = (json.loads(each, parse_float=Decimal) for each in (orjson.dumps(cell), text))
    return bool(ours == theirs)


def object_of(pairs: list[tuple[str, JsonValue]]) -> JsonValue:
    if len(found := dict(pairs)) < len(pairs):
        raise RepeatedKeyError
    return found


def exact_float(text: str) -> float | str:
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else text


def exact_int(text: str) -> int | str:
    return int(text) if len(text) <= 20 and -(2**63) <= int(text) < 2**63 else text


def deeper_than(value: JsonValue, depth: int) -> bool:
    if not isinstance(value, list | dict):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(deeper_than(each, depth - 1) for each in inner)


def read_array(text: str, read: CellParser) -> JsonValue:
    if "{" not in text:
        return text  # such as int2vector, which calls itself an array
    open_lists: list[list[JsonValue]] = [[]]
    for token in ARRAY_TOKEN.finditer(text, text.index("{")):
        if token[0] == "{":
            open_lists.append([])
        elif token[0] == "}":
            finished = open_lists.pop()
            open_lists[-1].append(finished)
        elif token[1] is not None:
            open_lists[-1].append(read(ESCAPE.sub(r"\1", token[1])))
        else:
            open_lists[-1].append(None if token[0] == "NULL" else read(token[0]))
    return open_lists[0][0]
