"""How a declared type such as `decimal(10, 2) unsigned` is taken apart, and what fits in one."""

import re
from dataclasses import replace

from headrace.sqltext.dialect import Dialect
from headrace_executor.rows.columns import Kind, Type

LIMITS = re.compile(r"\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\)")
TIMED = (Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT, Kind.INTERVAL)
SIZED = (Kind.TEXT, Kind.BYTES, Kind.BITS)


def name_of(declared: str) -> str:
    """In lower case, and without its limits."""
    return " ".join(LIMITS.sub(" ", declared).lower().split())


def limited(known: Type, declared: str, dialect: str) -> Type:
    """The type that has the limits in `declared`, where it gives any."""
    known = replace(known, declared=declared, dialect=dialect)
    if (limits := LIMITS.search(declared)) is None:
        return known
    if known.kind is Kind.DECIMAL:
        return replace(known, size=int(limits[1]), scale=int(limits[2] or 0))
    if known.kind is Kind.FLOAT and limits[2]:
        return replace(known, scale=int(limits[2]))
    if known.kind in TIMED:
        return replace(known, scale=int(limits[1]))
    return replace(known, size=int(limits[1])) if known.kind in SIZED else known


def signed_bits(integer: Type) -> int:
    return (integer.size or 64) + integer.unsigned


def integer_for(integer: Type, names: dict[int, str], widest: str) -> str:
    """The smallest that holds it, of signed types by their bits."""
    return next((name for bits, name in names.items() if signed_bits(integer) <= bits), widest)


def decimal_for(decimal: Type, most_digits: int, most_scale: int, usual_scale: int) -> str:
    if decimal.size is None or decimal.scale is None:
        return f"({most_digits},{usual_scale})"
    whole = max(decimal.size - decimal.scale, 0)
    # Where not all digits fit, the decimals must leave room for those before the point.
    scale = min(max(decimal.scale, 0), most_scale, max(most_digits - whole, usual_scale))
    return f"({min(whole + scale, most_digits)},{scale})"


def portable(source: Type, target: Dialect) -> Type:
    """A TIME that may hold a span of time needs an interval, where the target's TIME may not."""
    is_span = source.kind is Kind.TIME and source.database.time_is_span
    return Type(Kind.INTERVAL) if is_span and not target.time_is_span else source


def is_native(source: Type, dialect: str) -> bool:
    """Whether `create` can declare it in its own words."""
    return source.dialect == dialect and source.standard and not source.loose
