"""Finds a type that holds every value of two others, for a column whose source has grown."""

from collections.abc import Callable
from dataclasses import replace

from headrace_executor.rows.columns import TEMPORAL, Kind, Type
from headrace_executor.rows.values.numbers import range_of

EXACT_IN_A_DOUBLE = 53
STRINGS = (Kind.TEXT, Kind.BYTES, Kind.BITS)


def widened(column: Type, source: Type, made_of: Callable[[Type], Type]) -> Type | None:
    """The column's new type, if it needs one and its database has one that keeps the old values.

    `made_of` gives the type that `create` makes of another there. Nothing becomes text.
    """
    made = made_of(source)
    is_guess = source.loose and not source.declared  # whose limits say nothing
    if (is_guess and source.kind is column.kind) or not column.standard:
        return None
    if column.kind is Kind.FLOAT and made.kind is not Kind.FLOAT:
        return None
    both = union(column, made)
    if both is None or covers(column, both):
        return None
    if column.padded and column.kind is not Kind.TEXT:  # its values would get longer
        return None
    as_source = made.kind in TEMPORAL or (made.padded and column.padded)
    new = made if as_source else made_of(both)
    return new if covers(new, column) and not covers(column, new) else None


def covers(wide: Type, narrow: Type) -> bool:
    both = union(wide, narrow)
    return both is not None and both == union(wide, wide)


def union(first: Type, second: Type) -> Type | None:
    """In no database's words. None if the two are not of one family."""
    kinds, kind = {first.kind, second.kind}, first.kind
    if first.choices or second.choices:
        return None
    if kinds <= {Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT}:
        return union_of_numbers(first, second)
    if kinds == {Kind.DATE, Kind.TIMESTAMP}:
        return Type(Kind.TIMESTAMP, scale=(first if kind is Kind.TIMESTAMP else second).scale)
    if len(kinds) > 1:
        return None
    if first.element and second.element:
        element = union(first.element, second.element)
        return element and Type(Kind.ARRAY, element=element)
    if kind in STRINGS:
        return Type(kind, greater(first.size, second.size))
    return Type(kind, scale=greater(first.scale, second.scale)) if kind in TEMPORAL else None


def union_of_numbers(first: Type, second: Type) -> Type | None:
    ends = (first, second)
    kinds = {end.kind for end in ends}
    if kinds == {Kind.INTEGER}:
        unsigned = first.unsigned and second.unsigned
        bits = max((end.size or 64) + (end.unsigned and not unsigned) for end in ends)
        return Type(Kind.INTEGER, bits, unsigned=unsigned)
    if Kind.FLOAT not in kinds:
        first, second = map(as_decimal, ends)
        if None in (first.size, second.size):
            return Type(Kind.DECIMAL)
        scale = max(end.scale or 0 for end in (first, second))
        whole = max((end.size or 0) - (end.scale or 0) for end in (first, second))
        return Type(Kind.DECIMAL, whole + scale, scale)
    if Kind.DECIMAL in kinds or any(end.scale is not None for end in ends):
        return None
    if kinds == {Kind.FLOAT}:
        return Type(Kind.FLOAT, max(end.size or 64 for end in ends))
    integer = first if first.kind is Kind.INTEGER else second
    return Type(Kind.FLOAT, 64) if (integer.size or 64) < EXACT_IN_A_DOUBLE else Type(Kind.DECIMAL)


def as_decimal(number: Type) -> Type:
    if number.kind is Kind.DECIMAL:
        return number
    return Type(Kind.DECIMAL, len(str(range_of(replace(number, size=number.size or 64)).stop)), 0)


def greater(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else max(first, second)
