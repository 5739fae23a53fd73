"""Writes definitions as YAML, and makes them fit to be applied in another workspace."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from io import StringIO
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.tag import Tag

from headrace.checks.templates.parameters import NUMERAL
from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import NAME, SEALED_PREFIX
from headrace.definitions.kinds.registry import WithParameters, from_body, to_body
from headrace.definitions.parsing.yaml_reader import FORBIDDEN
from headrace.definitions.sections.parameters import Parameter
from headrace.portability.credentials import SEALED, D, credentials_of, replaced
from headrace.portability.inline_secrets import seal
from headrace.templates.pieces import Reference
from headrace.templates.scanner import scan_value

# Text that no reader of YAML, 1.1 included, takes for anything else.
SURELY_TEXT = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)([^\W\d]|[$/]|\d+[dhms])")
TEXT_TAG = Tag(suffix="tag:yaml.org,2002:str")
CODE_KEYS = ("script", "sql", "prql", "text")
SHORT_LISTS = ("after", "tags", "choices", "expect", "weekdays", "days", "when", "notify")


def to_yaml(bodies: Iterable[Mapping[str, Any]]) -> str:
    """A document for each stored body, with its keys in the order of the reference."""
    texts = []
    for body in bodies:
        yaml, text = YAML(typ="safe", pure=True), StringIO()
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.width = 2**30
        start = [events.StreamStartEvent(), events.DocumentStartEvent()]
        end = [events.DocumentEndEvent(), events.StreamEndEvent()]
        yaml.emit([*start, *_events(_in_short_forms(body)), *end], text)
        texts.append(text.getvalue())
    return "---\n".join(texts)


def portable(definition: D, catalog: Catalog | None = None) -> D:
    """Without the values of its variables, or of secrets that were written in place.

    Each leaves a mark that `check` refuses: `unset: true`, or `${unset.LABEL}` within other text.
    """
    catalog = catalog or Catalog()
    definition, _ = seal(definition, lambda label, value: SEALED_PREFIX + "dropped", catalog)
    marks = [
        (credential, f"${{unset.{credential.label}}}")
        for credential in credentials_of(definition, catalog)
        if SEALED.search(credential.text) and credential.path[0] != "params"
    ]
    definition = replaced(definition, marks)
    if not isinstance(definition, WithParameters):
        return definition
    params = {
        name: parameter.model_copy(update={"value": None, "unset": True})
        if _is_dropped(parameter, catalog)
        else parameter
        for name, parameter in definition.params.items()
    }
    return definition.model_copy(update={"params": params})  # type: ignore[return-value]


def without_tokens(definition: D, catalog: Catalog) -> D:
    """With `${unset.LABEL}` for the logins in `requirements` that 0.1.0 stored as they were."""
    marks = [
        (credential, f"${{unset.{credential.label}}}")
        for credential in credentials_of(definition, catalog)
        if credential.path[2:3] == ("requirements",)
        and not any(isinstance(p, Reference) for p in credential.pieces(catalog.variable_format))
    ]
    return replaced(definition, marks)


def _is_dropped(parameter: Parameter, catalog: Catalog) -> bool:
    if parameter.value is None:
        return False
    if SEALED.search(parameter.value):
        return True
    pieces, _ = scan_value(parameter.value, catalog.variable_format, number=False)
    is_arithmetic = parameter.type == "number" and not NUMERAL.fullmatch(parameter.value.strip())
    is_expression = is_arithmetic or any(isinstance(piece, Reference) for piece in pieces)
    return not parameter.constant and not is_expression


def _in_short_forms(body: Mapping[str, Any]) -> dict[str, Any]:
    ordered = to_body(from_body(dict(body)))
    for name, parameter in ordered.get("params", {}).items():
        if list(parameter) == ["value"]:
            ordered["params"][name] = parameter["value"]
    return ordered


def _events(value: Any, key: str = "") -> Iterator[events.Event]:
    if isinstance(value, dict):
        yield events.MappingStartEvent(None, None, True, flow_style=False)
        for name, item in value.items():
            yield _text(name, '"' if "\n" in name else None)
            yield from _events(item, name)
        yield events.MappingEndEvent()
    elif isinstance(value, list):
        inline = key in SHORT_LISTS and all(NAME.fullmatch(str(item)) for item in value)
        yield events.SequenceStartEvent(None, None, True, flow_style=inline)
        for item in value:
            yield from _events(item)
        yield events.SequenceEndEvent()
    elif isinstance(value, str):
        yield _text(value, _block_style(value, key))
    else:
        yield events.ScalarEvent(None, None, (True, True, True), json.dumps(value))


def _block_style(text: str, key: str) -> str | None:
    wants_block = "\n" in text or (key in CODE_KEYS and re.search("['#]|: ", text))
    if not wants_block:
        return None
    # A block that starts with white space, or ends in blank lines, is easily spoilt by editing.
    return '"' if text[0].isspace() or text.endswith("\n\n") else "|"


def _text(text: str, style: str | None) -> events.ScalarEvent:
    if FORBIDDEN.search(text) or "\r" in text or "\ufeff" in text:
        style = '"'
    plain = bool(SURELY_TEXT.match(text))
    return events.ScalarEvent(None, TEXT_TAG, (plain, True, True), text, style=style)
