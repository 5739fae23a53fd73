"""Arrays, which are Postgres's literals or JSON. Each element is judged as a value of its own."""

import json
import re
from collections.abc import Callable

from pydantic import JsonValue

from headrace_executor.output.cells import read_array
from headrace_executor.rows.columns import NUMBERS, Kind, Type
from headrace_executor.rows.source import MisfitError

JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?")
OWN_BOUNDS = re.compile(r"\[-?[0-9]++:")


def leaf_of(array: Type) -> Type:
    """The type of its elements, however deep they are."""
    if array.kind is not Kind.ARRAY:
        return Type(Kind.TEXT, loose=True)
    element = array.element or Type(Kind.TEXT)
    return leaf_of(element) if element.kind is Kind.ARRAY else element


def items_in(text: str, source: Type) -> list[JsonValue]:
    """Lists of lists, of texts and None."""
    if OWN_BOUNDS.match(text):
        raise MisfitError("does not start at index 1, which the column would forget")
    try:
        if source.kind is Kind.ARRAY and text.startswith("{"):
            items = read_array(text, str)
        else:
            items = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except (ValueError, IndexError, RecursionError):
        items = None
    if not isinstance(items, list):
        raise MisfitError(f"is not {Kind.ARRAY.value}")
    return items


def written(item: JsonValue, write: Callable[[str], str], null: str, brackets: str) -> str:
    if isinstance(item, list):
        inner = ",".join(written(each, write, null, brackets) for each in item)
        return brackets[0] + inner + brackets[1]
    if isinstance(item, dict):
        raise MisfitError("holds an object, and the column holds plain values")
    if item is None:
        return null
    return write(item if isinstance(item, str) else str(item).lower())


def as_json(text: str, source: Type) -> str:
    kind = leaf_of(source).kind

    def write(item: str) -> str:
        if kind is Kind.BOOLEAN:
            return "true" if item in ("t", "true") else "false"
        is_number = kind in NUMBERS and JSON_NUMBER.fullmatch(item)
        return item if is_number else json.dumps(item, ensure_ascii=False)

    return written(items_in(text, source), write, "null", "[]")


def as_array(text: str, source: Type, target: Type, rule: Callable[[str], str]) -> str:
    def fitted(item: str) -> str:
        try:
            return rule(item)
        except MisfitError as misfit:
            raise MisfitError(f"has an element that {misfit.why}") from None

    def in_literal(item: str) -> str:
        return '"' + fitted(item).replace("\\", "\\\\").replace('"', '\\"') + '"'

    if target.database.array_literals:
        return written(items_in(text, source), in_literal, "NULL", "{}")
    if not has_shape(items := items_in(text, source), target):
        raise MisfitError("has another number of dimensions than the column")
    return written(items, lambda item: json.dumps(fitted(item)), "null", "[]")


def has_shape(item: JsonValue, column: Type) -> bool:
    if column.element is None or not isinstance(item, list):
        return item is None or (column.element is None and not isinstance(item, list))
    return all(has_shape(each, column.element) for each in item)
