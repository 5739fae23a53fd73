"""How ClickHouse names a type: in words, or in bytes before each value of Dynamic and JSON."""

import re
from collections.abc import Callable

Read = Callable[[int], bytes]

QUOTED = r"""'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`"""
SIGN = re.compile(rf"{QUOTED}|[(),]", re.DOTALL)
FIELD = re.compile(rf"({QUOTED}|[\w.]+) +(.+)", re.DOTALL)
ESCAPES = {"0": "\0", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
WIDTHS = (8, 16, 32, 64, 128, 256)
UNITS = ["Nanosecond", "Microsecond", "Millisecond", "Second", "Minute", "Hour", "Day", "Week"]
UNITS += ["Month", "Quarter", "Year"]
PLAIN = {
    0x00: "Nothing",
    **{0x01 + n: f"UInt{bits}" for n, bits in enumerate(WIDTHS)},
    **{0x07 + n: f"Int{bits}" for n, bits in enumerate(WIDTHS)},
    **dict(enumerate(("Float32", "Float64", "Date", "Date32", "DateTime"), 0x0D)),
    0x15: "String",
    0x1D: "UUID",
    0x28: "IPv4",
    0x29: "IPv6",
    0x2D: "Bool",
    0x31: "BFloat16",
    0x32: "Time",
}
SHAPES = {
    0x12: "DateTime({quoted})",
    0x13: "DateTime64({byte})",
    0x14: "DateTime64({byte}, {quoted})",
    0x16: "FixedString({count})",
    0x17: "Enum8({labels8})",
    0x18: "Enum16({labels16})",
    **dict.fromkeys(range(0x19, 0x1D), "Decimal({byte}, {byte})"),
    0x1E: "Array({type})",
    0x1F: "Tuple({types})",
    0x20: "Tuple({fields})",
    0x22: "Interval{unit}",
    0x23: "Nullable({type})",
    0x26: "LowCardinality({type})",
    0x27: "Map({type}, {type})",
    0x2A: "Variant({types})",
    0x2B: "Dynamic(max_types={byte})",
    0x2C: "{text}",
    0x2F: "Nested({fields})",
    0x30: "JSON(version={byte}, paths={count}, types={byte}, {fields}, {skipped}, {skipped})",
    0x34: "Time64({byte})",
}
"""What follows each code, in order."""


def parts_of(type_name: str) -> tuple[str, list[str]]:
    """Of `Map(String, Array(Int8))`: `Map`, and the two within."""
    name, _, inner = type_name.partition("(")
    arguments, depth, start = [], 0, 0
    for sign in SIGN.finditer(inner):
        depth += (sign[0] == "(") - (sign[0] == ")")
        if depth < 0 or (depth == 0 and sign[0] == ","):
            arguments.append(inner[start : sign.start()].strip())
            start = sign.end()
    return name, list(filter(None, arguments))


def fields_in(arguments: list[str]) -> dict[str, str]:
    """The types of those that have a name."""
    found = filter(None, map(FIELD.fullmatch, arguments))
    return {unquoted(field[1]): field[2] for field in found}


def unquoted(text: str) -> str:
    if text[0] not in "'`":
        return text
    return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), text[1:-1])


def read_count(read: Read) -> int:
    """Seven bits to a byte, the lowest first."""
    count = shift = 0
    while (byte := read(1)[0]) > 127:
        count |= (byte & 127) << shift
        shift += 7
    return count | byte << shift


def read_bytes(read: Read, size: int) -> bytes:
    if len(data := read(size)) < size:
        raise EOFError
    return data


def read_text(read: Read) -> str:
    return read_bytes(read, read_count(read)).decode()


def read_type(read: Read) -> str:
    code = read(1)[0]
    shape = PLAIN.get(code) or SHAPES.get(code, f"Unknown{code}")
    return re.sub(r"\{(\w+)\}", lambda part: read_part(read, part[1]), shape)


def read_part(read: Read, part: str) -> str:
    def quoted() -> str:
        return "'" + re.sub(r"['\\]", r"\\\g<0>", read_text(read)) + "'"

    def several(one: Callable[[], str]) -> str:
        return ", ".join([one() for _ in range(read_count(read))])

    def label(size: int) -> str:
        return f"{quoted()} = {int.from_bytes(read(size), 'little', signed=True)}"

    parts: dict[str, Callable[[], object]] = {
        "byte": lambda: read(1)[0],
        "count": lambda: read_count(read),
        "text": lambda: read_text(read),
        "quoted": quoted,
        "unit": lambda: UNITS[read(1)[0]],
        "type": lambda: read_type(read),
        "types": lambda: several(lambda: read_type(read)),
        "fields": lambda: several(lambda: f"{quoted()} {read_type(read)}"),
        "labels8": lambda: several(lambda: label(1)),
        "labels16": lambda: several(lambda: label(2)),
        "skipped": lambda: several(lambda: f"SKIP {quoted()}"),
    }
    return str(parts[part]())
