"""Turns JSON values into cells, and gives a column the type that all of its values fit."""

from typing import Any

from headrace_executor.http import exact_json
from headrace_executor.rows.columns import Kind, Type

BOOLEANS = {"true": "t", "false": "f"}


def kind_of(value: Any) -> Kind:
    """Of a value that is not null."""
    if isinstance(value, str):
        return Kind.TEXT
    if isinstance(value, bool):
        return Kind.BOOLEAN
    if isinstance(value, int):
        return Kind.INTEGER if -(2**63) <= value < 2**63 else Kind.DECIMAL
    return Kind.JSON if isinstance(value, list | dict) else Kind.DECIMAL


def type_for(kinds: set[Kind]) -> Type:
    if Kind.JSON in kinds:
        kind = Kind.JSON
    elif kinds == {Kind.INTEGER, Kind.DECIMAL}:
        kind = Kind.DECIMAL
    else:
        kind = next(iter(kinds)) if len(kinds) == 1 else Kind.TEXT
    return Type(kind, 64 if kind is Kind.INTEGER else None, loose=True)


def kept(value: Any) -> str:
    """A string after a quote, and any other value as JSON, so that the two stay apart."""
    return f'"{value}' if isinstance(value, str) else exact_json.written(value)


def cell_of(text: str, source: Kind, target: Kind) -> str:
    """`text` is as it was `kept`."""
    as_json = Kind.JSON in (source, target)
    if text.startswith('"'):
        return exact_json.written(text[1:]) if as_json else text[1:]
    return BOOLEANS[text] if source is Kind.BOOLEAN and not as_json else text
