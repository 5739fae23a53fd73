"""Fills in templates as far as definitions allow. What only a run has is left open."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from pydantic import JsonValue

from headrace.definitions.fields import Language
from headrace.definitions.kinds.workspace import VariableFormat
from headrace.definitions.template_fields import is_plain
from headrace.sql_lineage.namespace import OPEN
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.tokens import Kind
from headrace.templates.parameter_layers import Declared, View, bind
from headrace.templates.pieces import Reference
from headrace.templates.quoting.holes import filled, skeleton
from headrace.templates.quoting.sql import sql_syntax
from headrace.templates.reference_forms import braced
from headrace.templates.scanner import scan
from headrace.templates.scope import Layers

T = TypeVar("T")

DEEPEST = 8
LONGEST = 100_000
INERT = re.compile(r"""[^'"`\\$\]]*""")


class Varies(Exception):
    """A name has several values, and each is to be tried."""

    def __init__(self, name: str, options: Sequence[JsonValue]) -> None:
        self.name, self.options = name, options


@dataclass(frozen=True, slots=True)
class Values:
    """A parameter has its own value, though a run's input may give it another."""

    layers: Layers
    variable_format: VariableFormat
    for_each: list[JsonValue] | str | None = None
    room: int = 1
    """How many variants may still be tried."""
    chosen: Mapping[str, JsonValue] = field(default_factory=dict)
    _known: dict[tuple[str, View], str] = field(default_factory=dict)

    def variants(self, work: Callable[["Values"], T]) -> Iterator[T]:
        """One for each item, and each choice, that `work` turns out to depend on."""
        try:
            yield work(self)
        except Varies as each:
            room = self.room // len(each.options)
            for option in each.options:
                chosen = {**self.chosen, each.name: option}
                yield from replace(self, room=room, chosen=chosen, _known={}).variants(work)

    def text(self, template: str, language: Language = Language.TEXT) -> str:
        return self._text(template, language, View.JOB, 0)

    def sql(self, template: str, dialect: Dialect) -> str:
        """A value in a string matters only as a file's path, so it is not worth a variant."""
        text, references = self._skeleton(template, Language.SQL, View.JOB)
        if not references:
            return text
        fixed = replace(self, room=1, _known={})
        values = []
        for reference, place in zip(references, sql_syntax(dialect).places(text), strict=True):
            is_name = place.token.kind in (Kind.WORD, Kind.QUOTED_NAME)
            value = (
                OPEN
                if place.comment
                else (self if is_name else fixed)._value(reference, View.JOB, 0)
            )
            values.append(
                value if place.token.kind is Kind.WORD or INERT.fullmatch(value) else OPEN
            )
        return filled(text, values)

    def _skeleton(
        self, template: str, language: Language, view: View
    ) -> tuple[str, list[Reference]]:
        declared = Declared(self.layers, view, in_loop=self.for_each is not None)
        return skeleton(
            scan(
                template,
                language,
                declared,
                self.variable_format,
                in_parameter=view is not View.JOB,
            )
        )

    def _text(self, template: str, language: Language, view: View, depth: int) -> str:
        if is_plain(template):
            return template
        text, references = self._skeleton(template, language, view)
        return filled(text, (self._value(each, view, depth) for each in references))

    def _value(self, reference: Reference, view: View, depth: int) -> str:
        name, _ = braced(reference.source, 0, self.variable_format) or ("", 0)
        name = name.removeprefix("dlf.")
        declared = Declared(self.layers, view, in_loop=self.for_each is not None and view.of_a_job)
        if name not in declared or depth > DEEPEST:
            return OPEN
        if declared.is_item(name):
            return self._item(name.partition(".")[2], depth)
        if (name, view) not in self._known:
            value = self._parameter(name, view, depth)
            self._known[name, view] = value if len(value) <= LONGEST else OPEN
        return self._known[name, view]

    def _parameter(self, name: str, view: View, depth: int) -> str:
        binding = bind(self.layers, name, view)
        choices = next((each.choices for each in binding.declarations if each.choices), None)
        if binding.masked:
            return OPEN
        if (
            choices
            and not binding.constant
            and (name not in self.layers.job or view is not View.JOB)
        ):
            return str(self._one_of(name, list(choices)))
        if binding.template is None:
            return OPEN
        return self._text(binding.template, Language.TEXT, binding.view, depth + 1)

    def _item(self, key: str, depth: int) -> str:
        items = self.for_each
        if isinstance(items, str):
            try:
                items = json.loads(self._text(items, Language.TEXT, View.RUN, depth + 1))
            except (ValueError, RecursionError):
                return OPEN
        item = self._one_of("item", items) if isinstance(items, list) else OPEN
        item = item.get(key) if key and isinstance(item, dict) else item
        if isinstance(item, str):
            return self._text(item, Language.TEXT, View.RUN, depth + 1)
        return json.dumps(item) if isinstance(item, int | float) else OPEN

    def _one_of(self, name: str, options: Sequence[JsonValue]) -> JsonValue:
        if name in self.chosen:
            return self.chosen[name]
        if 0 < len(options) <= self.room:
            raise Varies(name, options)
        return OPEN
