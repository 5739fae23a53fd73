"""Reads ClickHouse's RowBinary as text.

Its text formats lose NaN and a time's zone unless settings are changed, which a read-only user may
not do.
"""

import json
import math
import socket
import struct
import uuid
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from headrace_executor.databases.clickhouse.type_names import (
    UNITS,
    WIDTHS,
    Read,
    fields_in,
    parts_of,
    read_bytes,
    read_count,
    read_text,
    read_type,
    unquoted,
)
from headrace_executor.databases.generic.floats import text_of_single
from headrace_executor.output.result_columns import ResultKind

EPOCH = date(1970, 1, 1).toordinal()
DAYS_IN_400_YEARS = 146_097
DECIMAL_BITS = {9: 32, 18: 64, 38: 128, 76: 256}
NO_VARIANT = 255
GEOMETRIES = {
    "Point": "Tuple(Float64, Float64)",
    **dict.fromkeys(("Ring", "LineString", "MultiPoint"), "Array(Point)"),
    **dict.fromkeys(("Polygon", "MultiLineString"), "Array(Ring)"),
    "MultiPolygon": "Array(Polygon)",
}

Decode = Callable[[Read], str | None]


class Decoder(NamedTuple):
    kind: ResultKind
    decode: Decode


class UnreadableError(Exception):
    """Its text follows the column's name."""


@lru_cache(maxsize=1024)
def decoder_for(type_name: str) -> Decoder:
    name, arguments = parts_of(GEOMETRIES.get(type_name, type_name))
    if name in ("LowCardinality", "SimpleAggregateFunction"):
        return decoder_for(arguments[-1])
    if name == "Nullable":
        kind, decode = decoder_for(arguments[0])
        return Decoder(kind, lambda read: None if read(1)[0] else decode(read))
    if name in NESTED:
        return Decoder(ResultKind.JSON, NESTED[name](arguments))
    return PLAIN.get(name) or with_arguments(name, arguments)


def takes_no_bytes(type_name: str) -> bool:
    name, arguments = parts_of(type_name)
    return name == "Tuple" and all(map(takes_no_bytes, fields_in(arguments).values() or arguments))


def with_arguments(name: str, arguments: list[str]) -> Decoder:
    match name:
        case "Decimal":
            digits, scale = map(int, arguments)
            bits = next(bits for most, bits in DECIMAL_BITS.items() if digits <= most)
            return whole(ResultKind.DECIMAL, bits, lambda number: decimal_text(number, scale))
        case "DateTime64":
            scale = int(arguments[0])
            return whole(ResultKind.ZONED_TIMESTAMP, 64, lambda ticks: instant_text(ticks, scale))
        case "Time64":
            scale = int(arguments[0])
            return whole(ResultKind.TIME, 64, lambda ticks: time_text(ticks, scale))
        case "FixedString":
            size = int(arguments[0])
            return Decoder(
                ResultKind.TEXT, lambda read: read_bytes(read, size).rstrip(b"\0").decode()
            )
        case "Enum8" | "Enum16":
            pairs = (argument.rpartition(" = ") for argument in arguments)
            labels = {int(number): unquoted(label) for label, _, number in pairs}
            return whole(ResultKind.TEXT, int(name[4:]), labels.__getitem__)

    def refuse(read: Read) -> str:
        function = "finalizeAggregation" if name == "AggregateFunction" else "toString"
        raise UnreadableError(f"holds {name}, which cannot be read. Select it with {function}()")

    return Decoder(ResultKind.OTHER, refuse)


def whole(
    kind: ResultKind, bits: int, write: Callable[[int], str], *, signed: bool = True
) -> Decoder:
    size, number_in = bits // 8, int.from_bytes
    return Decoder(
        kind, lambda read: write(number_in(read_bytes(read, size), "little", signed=signed))
    )


def packed(kind: ResultKind, size: int, write: Callable[[bytes], str]) -> Decoder:
    return Decoder(kind, lambda read: write(read_bytes(read, size)))


def decimal_text(number: int, scale: int) -> str:
    units, fraction = divmod(abs(number), 10**scale)
    return f"{'-' * (number < 0)}{units}" + (f".{fraction:0{scale}}" if scale else "")


def double_text(data: bytes) -> str:
    [number] = struct.unpack("<d", data)
    return repr(number) if math.isfinite(number) else json.dumps(number)


def single_text(data: bytes) -> str:
    return text_of_single(*struct.unpack("<f", data))


@lru_cache(maxsize=4096)
def day_text(days: int) -> str:
    """The calendar repeats, so years that Python lacks can be written too."""
    cycles, ordinal = divmod(EPOCH + days - 1, DAYS_IN_400_YEARS)
    day = date.fromordinal(ordinal + 1)
    return f"{day.year + 400 * cycles:04}-{day.month:02}-{day.day:02}"


def time_text(ticks: int, scale: int = 0) -> str:
    seconds, fraction = divmod(abs(ticks), 10**scale)
    clock = f"{'-' * (ticks < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{fraction:0{scale}}" if scale else clock


def instant_text(ticks: int, scale: int = 0) -> str:
    days, rest = divmod(ticks, 86_400 * 10**scale)
    return f"{day_text(days)} {time_text(rest, scale)}+00:00"


def json_decoder(type_name: str) -> Callable[[Read], str]:
    """For a value within another."""
    kind, decode = decoder_for(type_name)

    def as_json(read: Read) -> str:
        if (text := decode(read)) is None:
            return "null"
        if kind is ResultKind.BOOLEAN:
            return "true" if text == "t" else "false"
        if kind in (ResultKind.INTEGER, ResultKind.JSON) or (
            kind is ResultKind.FLOAT and text[-1].isdigit()
        ):
            return text
        return string(text.replace(" ", "T") if kind is ResultKind.ZONED_TIMESTAMP else text)

    return as_json


def string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def array_of(arguments: list[str]) -> Decode:
    element = json_decoder(arguments[0])
    return lambda read: f"[{','.join([element(read) for _ in range(read_count(read))])}]"


def tuple_of(arguments: list[str]) -> Decode:
    fields = fields_in(arguments)
    keys = [f"{string(name)}:" for name in fields] or [""] * len(arguments)
    elements = list(zip(keys, map(json_decoder, fields.values() or arguments), strict=True))
    start, end = "{}" if fields else "[]"
    return lambda read: start + ",".join([key + each(read) for key, each in elements]) + end


def map_of(arguments: list[str]) -> Decode:
    key, value = map(json_decoder, arguments)

    def entry(read: Read) -> str:
        name = key(read)
        return f"{name if name[0] == chr(34) else string(name)}:{value(read)}"

    return lambda read: "{" + ",".join([entry(read) for _ in range(read_count(read))]) + "}"


def variant_of(arguments: list[str]) -> Decode:
    variants = list(map(json_decoder, arguments))
    return lambda read: None if (which := read(1)[0]) == NO_VARIANT else variants[which](read)


def dynamic(read: Read) -> str | None:
    return None if (held := read_type(read)) == "Nothing" else json_decoder(held)(read)


def object_of(arguments: list[str]) -> Decode:
    """It comes as paths such as `a.b`, each with its value."""
    fields = fields_in([each for each in arguments if not each.startswith("SKIP ")])
    typed = {path: json_decoder(held) for path, held in fields.items()}
    other = json_decoder("Dynamic")

    def decode(read: Read) -> str:
        values = {}
        for _ in range(read_count(read)):
            path = read_text(read)
            values[path] = typed.get(path, other)(read)
        tree: dict[str, Any] = {}
        for path in sorted(values):
            branch, keys = tree, path.split(".")
            # Where `a` has a value of its own, `a.b` stays beside it.
            while len(keys) > 1 and isinstance(branch.setdefault(keys[0], {}), dict):
                branch = branch[keys.pop(0)]
            branch[".".join(keys)] = values[path]
        return object_text(tree)

    return decode


def object_text(tree: dict[str, Any] | str) -> str:
    if isinstance(tree, str):
        return tree
    return "{" + ",".join(f"{string(key)}:{object_text(tree[key])}" for key in tree) + "}"


NESTED: dict[str, Callable[[list[str]], Decode]] = {
    "Array": array_of,
    "Tuple": tuple_of,
    "Nested": lambda fields: array_of([f"Tuple({', '.join(fields)})"]),
    "Map": map_of,
    "Variant": variant_of,
    "Dynamic": lambda _: dynamic,
    "JSON": object_of,
}
PLAIN = {
    "Bool": whole(ResultKind.BOOLEAN, 8, lambda number: "t" if number else "f"),
    **{f"Int{bits}": whole(ResultKind.INTEGER, bits, str) for bits in WIDTHS},
    **{f"UInt{bits}": whole(ResultKind.INTEGER, bits, str, signed=False) for bits in WIDTHS},
    "Float64": packed(ResultKind.FLOAT, 8, double_text),
    "Float32": packed(ResultKind.FLOAT, 4, single_text),
    "BFloat16": packed(ResultKind.FLOAT, 2, lambda data: single_text(bytes(2) + data)),
    "String": Decoder(ResultKind.TEXT, read_text),
    "Date": whole(ResultKind.DATE, 16, day_text, signed=False),
    "Date32": whole(ResultKind.DATE, 32, day_text),
    "DateTime": whole(ResultKind.ZONED_TIMESTAMP, 32, instant_text, signed=False),
    "Time": whole(ResultKind.TIME, 32, time_text),
    "UUID": packed(
        ResultKind.UUID, 16, lambda data: str(uuid.UUID(bytes=data[7::-1] + data[:7:-1]))
    ),
    "IPv4": packed(ResultKind.OTHER, 4, lambda data: socket.inet_ntoa(data[::-1])),
    "IPv6": packed(ResultKind.OTHER, 16, lambda data: socket.inet_ntop(socket.AF_INET6, data)),
    **{
        f"Interval{unit}": whole(ResultKind.OTHER, 64, f"{{}} {unit.lower()}".format)
        for unit in UNITS
    },
}
