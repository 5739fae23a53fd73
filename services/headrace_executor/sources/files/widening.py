"""The type that holds a column's values when two files give it different types."""

from dataclasses import replace

from headrace_executor.databases.generic.declared_types import signed_bits
from headrace_executor.rows.columns import DATED, NUMBERS, Kind, Type
from headrace_executor.rows.file_reader import UNTYPED
from headrace_executor.rows.values.numbers import range_of
from headrace_executor.rows.values.texts import REWORDED

FROM_JSON = "json"
"""The `dialect` of a JSON file's types. Any of their values can be sent as JSON."""
NESTED = (Kind.JSON, Kind.ARRAY)


def widened(one: Type, other: Type) -> Type | None:
    """None if no type holds the values of both."""
    if UNTYPED in (one, other) or one == other:
        return other if one == UNTYPED else one
    if (found := holding(one, other)) is None:
        return None
    if one.dialect == other.dialect == FROM_JSON:
        found = replace(found, dialect=FROM_JSON)
    return replace(found, loose=found.loose or one.loose or other.loose)


def holding(one: Type, other: Type) -> Type | None:
    kinds = {one.kind, other.kind}
    if one.element and other.element:
        element = widened(one.element, other.element)
        if not element or is_reworded(one.element, element) or is_reworded(other.element, element):
            return Type(Kind.JSON)
        return Type(Kind.ARRAY, element=element)
    if kinds & {*NESTED}:
        are_json = all(each.kind in NESTED or each.dialect == FROM_JSON for each in (one, other))
        return Type(Kind.JSON) if are_json else None
    if kinds <= {*NUMBERS}:
        return number_holding(one, other)
    if len(kinds) == 1 or kinds <= {*DATED}:
        kind = one.kind if len(kinds) == 1 else max(kinds, key=DATED.index)
        scales = [each.scale for each in (one, other) if each.scale is not None]
        return Type(kind, scale=max(scales, default=None), loose=len(kinds) > 1)
    return Type(Kind.TEXT) if Kind.TEXT in kinds or (one.loose and other.loose) else None


def number_holding(one: Type, other: Type) -> Type:
    both = (one, other)
    if one.kind is other.kind is Kind.FLOAT:
        return Type(Kind.FLOAT, 64)
    if one.kind is other.kind is Kind.INTEGER:
        if one.unsigned == other.unsigned:
            return Type(Kind.INTEGER, max(each.size or 64 for each in both), unsigned=one.unsigned)
        if (bits := max(map(signed_bits, both))) <= 64:
            return Type(Kind.INTEGER, next(size for size in (16, 32, 64) if bits <= size))
    if any(each.kind is Kind.FLOAT or each.size is None for each in both):
        return Type(Kind.DECIMAL, loose=True)
    scale = max(each.scale or 0 for each in both)
    return Type(Kind.DECIMAL, max(map(whole_digits, both)) + scale, scale, finite=True)


def whole_digits(number: Type) -> int:
    if number.kind is Kind.INTEGER:
        return len(str(range_of(number).stop))
    return (number.size or 0) - (number.scale or 0)


def is_reworded(own: Type, wider: Type) -> bool:
    """Whether its values must be rewritten to be of the wider type, as `t` becomes `true`."""
    return own.kind in REWORDED and wider.kind in (Kind.TEXT, Kind.JSON) and not own.loose
