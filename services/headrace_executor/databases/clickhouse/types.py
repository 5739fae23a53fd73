"""The types of ClickHouse."""

from dataclasses import replace

from headrace_executor.databases.clickhouse.type_names import parts_of
from headrace_executor.rows.columns import Kind, Type

KNOWN = {
    "Bool": Type(Kind.BOOLEAN),
    **{f"Int{bits}": Type(Kind.INTEGER, bits) for bits in (8, 16, 32, 64, 128)},
    **{f"UInt{bits}": Type(Kind.INTEGER, bits, unsigned=True) for bits in (8, 16, 32, 64, 128)},
    **dict.fromkeys(("Int256", "UInt256"), Type(Kind.DECIMAL, 78, 0, finite=True)),
    **dict.fromkeys(("BFloat16", "Float32"), Type(Kind.FLOAT, 32)),
    "Float64": Type(Kind.FLOAT, 64),
    **dict.fromkeys(("String", "FixedString", "Enum8", "Enum16"), Type(Kind.TEXT)),
    **dict.fromkeys(("Date", "Date32"), Type(Kind.DATE)),
    "DateTime": Type(Kind.INSTANT, scale=0),
    "Time": Type(Kind.INTERVAL, scale=0),  # which may be negative, or longer than a day
    "UUID": Type(Kind.UUID),
    **dict.fromkeys(("Tuple", "Nested", "Map", "Variant", "Dynamic", "JSON"), Type(Kind.JSON)),
    **dict.fromkeys(("Point", "Ring", "LineString", "Polygon"), Type(Kind.JSON)),
    **dict.fromkeys(("MultiPoint", "MultiLineString", "MultiPolygon"), Type(Kind.JSON)),
}


def bare(declared: str) -> tuple[str, list[str]]:
    """The name and arguments of the type that its values have."""
    name, arguments = parts_of(declared)
    is_wrapper = name in ("Nullable", "LowCardinality", "SimpleAggregateFunction")
    return bare(arguments[-1]) if is_wrapper else (name, arguments)


def type_of(declared: str) -> Type:
    return replace(held_by(declared), declared=" ".join(declared.split()), dialect="clickhouse")


def held_by(declared: str) -> Type:
    name, arguments = bare(declared)
    match name:
        case "Decimal":
            return Type(Kind.DECIMAL, int(arguments[0]), int(arguments[1]), finite=True)
        case "DateTime64":
            return Type(Kind.INSTANT, scale=int(arguments[0]))
        case "Time64":
            return Type(Kind.INTERVAL, scale=int(arguments[0]))
        case "Array":
            element = held_by(arguments[0])
            # The arrays within one may differ in length, which those of Postgres may not.
            is_plain = element.kind not in (Kind.ARRAY, Kind.JSON)
            return Type(Kind.ARRAY, element=element) if is_plain else Type(Kind.JSON)
    return KNOWN.get(name, Type(Kind.OTHER))
