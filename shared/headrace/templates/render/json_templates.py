"""Renders a JSON template so that no value can change its structure."""

import re
from dataclasses import replace
from decimal import Decimal

from pydantic import JsonValue

from headrace.definitions.fields import Language
from headrace.definitions.template_fields import is_plain
from headrace.templates.errors import ExpressionError, shortened
from headrace.templates.limits import DEEPEST, too_deep
from headrace.templates.pieces import Piece, Reference, TemplateError, Value
from headrace.templates.render.substitution import Substitution, in_field, whole_reference
from headrace.templates.values.conversions import Datum
from headrace.templates.values.text_and_json import parse_json, to_json, write_json


def render_json(filler: Substitution, data: JsonValue, path: str = "", depth: int = 0) -> JsonValue:
    if isinstance(data, list | dict) and depth == DEEPEST:
        raise too_deep("the JSON is")
    if isinstance(data, list):
        return [
            render_json(filler, member, path and f"{path}[{index}]", depth + 1)
            for index, member in enumerate(data)
        ]
    if isinstance(data, dict):
        return _render_object(filler, data, path, depth)
    if not isinstance(data, str) or is_plain(data):
        return data
    with in_field(path, data):
        pieces = filler.scan(data, Language.JSON)
        whole = whole_reference(pieces)
        return filler.data(whole) if whole else filler.join(pieces, Language.JSON)


def _render_object(
    filler: Substitution, data: dict[str, JsonValue], path: str, depth: int
) -> JsonValue:
    members: dict[str, JsonValue] = {}
    for key, member in data.items():
        here = path and f"{path}.{key}"
        with in_field(here, key):
            name = (
                key
                if is_plain(key)
                else filler.join(filler.scan(key, Language.JSON), Language.JSON)
            )
            if name in members:
                raise TemplateError(f'the key "{shortened(key)}" is the same as an earlier one')
        members[name] = render_json(filler, member, here, depth + 1)
    return members


def render_items(filler: Substitution, for_each: list[JsonValue] | str) -> JsonValue:
    if isinstance(for_each, list):
        items = render_json(filler, for_each)
    else:
        pieces = filler.scan(for_each, Language.JSON)
        whole = whole_reference(
            [each for each in pieces if isinstance(each, Reference) or each.strip()]
        )
        items = filler.data(whole) if whole else _json_text(filler, pieces)
    if filler.masked:
        raise TemplateError(
            "items are stored and shown, so they cannot come from a secret or a masked parameter."
            " Refer to it in the job instead"
        )
    if not isinstance(items, str):
        return items
    try:
        return to_json(_with_trailing_zeros(parse_json(items, filler.work)), filler.work)
    except ExpressionError as mistake:
        mistake.problem = f"for_each must give a JSON list: {mistake.problem}"
        raise


def _with_trailing_zeros(items: Datum) -> Datum:
    """As a number, the item `2026.10` would be written as `2026.1`."""

    def kept(item: Datum) -> Datum:
        has_zeros = isinstance(item, Decimal) and re.fullmatch(r"-?[0-9]+\.[0-9]*0", str(item))
        return str(item) if has_zeros else item

    return [kept(item) for item in items] if isinstance(items, list) else items


def _json_text(filler: Substitution, pieces: list[Piece]) -> str:
    """A value that stands inside a string stays inside it."""
    in_strings, quotes = set(), 0
    for piece in pieces:
        if isinstance(piece, str):
            quotes += re.findall(r'\\.|"', piece).count('"')
        elif quotes % 2:
            in_strings.add(piece)

    def escaped(reference: Reference) -> Value:
        value = filler.value(reference)
        if reference not in in_strings:
            return value
        return replace(value, text=write_json(value.text, filler.work)[1:-1])

    return filler.join(pieces, Language.JSON, escaped)
