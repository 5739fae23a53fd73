"""What is a template's text in one scope, written for its language?"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, JsonValue

from headrace.definitions.fields import Language
from headrace.definitions.jobs.job import MOST_ITEMS, Job
from headrace.definitions.templated import marked_fields
from headrace.templates.expressions.data import Datum, kind_of, parsed_if_json
from headrace.templates.expressions.texts import parse_json, to_json, write_json
from headrace.templates.layering import Declared, unknown_name
from headrace.templates.limits import DEEPEST, check_length, too_deep
from headrace.templates.mistakes import Mistake, place, shortened
from headrace.templates.pieces import MASK, Piece, Reference, TemplateError, Value
from headrace.templates.reading import Result
from headrace.templates.resolving import Resolver
from headrace.templates.scanning import UNQUOTED, is_plain, scan
from headrace.templates.scope import Scope

# The supervisor renders these, each at its own moment.
CONTROL_FIELDS = frozenset(
    {"if", "fail_if", "for_each", "pool", "params", "connection", "connections", "poll"}
)

M = TypeVar("M", bound=BaseModel)


class Renderer:
    """Every method raises TemplateError, and nothing else, for a template that it cannot render."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self._scope)

    @property
    def hidden(self) -> set[str]:
        """The text of each secret and masked value that has been produced so far."""
        return self._resolver.hidden

    def render(self, template: str, language: Language) -> str:
        if is_plain(template):
            return template
        with self._rendering():
            return self._joined(self._scan(template, language), language, self._resolve)

    def shown(self, template: str, language: Language) -> str:
        """The same text with masked values hidden, for a log."""

        def resolve(reference: Reference) -> Value:
            value = self._resolve(reference)
            return Value(MASK, MASK) if value.masked else value

        with self._rendering():
            return self._joined(self._scan(template, language), language, resolve)

    def value(self, template: str, *, in_parameter: bool = False) -> Value:
        """With nothing quoted. One whole reference keeps its type."""
        with self._rendering():
            return self._value(self._scan(template, Language.TEXT, in_parameter), self._resolve)

    def parameter(self, name: str) -> Value:
        with self._rendering():
            if name not in self._declared:
                raise unknown_name(name, self._declared)
            return self._as_value(self._resolver.parameter(name))

    def condition(self, template: str) -> bool:
        hidden = set(self.hidden)
        value = self.value(template)
        if value.text.strip() not in ("true", "false"):
            given = "" if value.masked else f', not "{shortened(value.text)}"'
            raise TemplateError(f"a condition must give true or false{given}")
        # The verdict is no secret, and hiding it would hide every "true" in the log.
        self.hidden.difference_update({"true", "false"} - hidden)
        return value.text.strip() == "true"

    def json(self, data: JsonValue) -> JsonValue:
        with self._rendering():
            return self._json(data, [])

    def items(self, for_each: list[JsonValue] | str) -> Value:
        """The list is its `data`. It has no text, which could pass the limit of a string."""
        read: list[Result] = []
        with self._rendering():
            items = self._listed(for_each, read)
        if any(result.masked for result in read):
            raise TemplateError(
                "items are stored and shown, so they cannot come from a secret or a masked"
                " parameter. Refer to it in the job instead"
            )
        if not isinstance(items, list):
            raise TemplateError(f"for_each must give a JSON list, not {kind_of(items)}")
        if len(items) > MOST_ITEMS:
            raise TemplateError(f"for_each has {len(items):,} items; the most is {MOST_ITEMS:,}")
        return Value("", items, outside=any(result.outside for result in read))

    def fields(self, model: M) -> M:
        """A copy with its templates rendered, but for a job's control fields."""
        with self._rendering():
            return self._fields(model, "")

    def _fields(self, model: M, path: str) -> M:
        changes = {}
        for attribute, key, language in marked_fields(type(model)):
            value = getattr(model, attribute)
            if value and not (key in CONTROL_FIELDS and isinstance(model, Job)):
                if isinstance(value, BaseModel):
                    changes[attribute] = self._fields(value, f"{path}{key}.")
                elif language:
                    changes[attribute] = self._field(value, language, path + key)
        return model.model_copy(update=changes)

    def _field(self, value: Any, language: Language, path: str) -> Any:
        if language is Language.JSON:
            return self._json(value, [], path)
        if isinstance(value, list):
            return [self._field(each, language, f"{path}[{n}]") for n, each in enumerate(value)]
        if isinstance(value, dict):
            return {key: self._field(value[key], language, f"{path}.{key}") for key in value}
        if is_plain(value):
            return value
        with _in_field(path, value):
            return self._joined(self._scan(value, language), language, self._resolve)

    def _json(self, data: Any, read: list[Result], path: str = "", depth: int = 0) -> JsonValue:
        if isinstance(data, list | dict) and depth == DEEPEST:
            raise too_deep("the JSON is")
        if isinstance(data, list):
            return [
                self._json(each, read, path and f"{path}[{index}]", depth + 1)
                for index, each in enumerate(data)
            ]
        if isinstance(data, dict):
            return self._json_object(data, read, path, depth)
        if not isinstance(data, str) or is_plain(data):
            plain: JsonValue = data
            return plain
        with _in_field(path, data):
            pieces = self._scan(data, Language.JSON)
            if len(pieces) == 1 and isinstance(pieces[0], Reference):
                return self._typed(pieces[0], read)
            return self._value(pieces, lambda reference: self._resolve(reference, read)).text

    def _json_object(
        self, data: dict[str, Any], read: list[Result], path: str, depth: int
    ) -> JsonValue:
        members: dict[str, JsonValue] = {}
        for key, member in data.items():
            here = path and f"{path}.{key}"
            with _in_field(here, key):
                pieces = self._scan(key, Language.JSON)
                name = self._value(pieces, lambda reference: self._resolve(reference, read)).text
                if name in members:
                    raise TemplateError(f'the key "{shortened(key)}" becomes the same as another')
            members[name] = self._json(member, read, here, depth + 1)
        return members

    def _listed(self, for_each: list[JsonValue] | str, read: list[Result]) -> JsonValue:
        if not isinstance(for_each, str):
            return self._json(for_each, read)
        pieces = self._scan(for_each.strip(), Language.JSON)
        if len(pieces) == 1 and isinstance(pieces[0], Reference):
            items = self._typed(pieces[0], read)
        else:
            items = self._joined(pieces, Language.JSON, self._escaping(pieces, read))
        if not isinstance(items, str) or any(result.masked for result in read):
            return items
        work = self._resolver.work
        try:
            return to_json(parse_json(items, work), work)
        except Mistake as mistake:
            mistake.problem = f"for_each must give a JSON list: {mistake.problem}"
            raise

    def _escaping(self, pieces: list[Piece], read: list[Result]) -> Callable[[Reference], Value]:
        """In JSON written as text, a value inside a string stays inside it."""
        in_strings, quotes = set(), 0
        for piece in pieces:
            if isinstance(piece, str):
                quotes += re.findall(r'\\.|"', piece).count('"')
            elif quotes % 2:
                in_strings.add(piece)

        def resolve(reference: Reference) -> Value:
            value = self._resolve(reference, read)
            if reference not in in_strings:
                return value
            return replace(value, text=write_json(value.text, self._resolver.work)[1:-1])

        return resolve

    @contextmanager
    def _rendering(self) -> Iterator[None]:
        self._resolver.begin()
        try:
            yield
        except Mistake as mistake:
            raise TemplateError(mistake.problem + mistake.detail) from None

    @cached_property
    def _declared(self) -> Declared:
        return Declared(self._scope.params, in_loop=self._scope.loop is not None)

    def _scan(self, text: str, language: Language, in_parameter: bool = False) -> list[Piece]:
        variable_format = self._scope.variable_format
        return scan(text, language, self._declared, variable_format, in_parameter=in_parameter)

    def _joined(
        self, pieces: list[Piece], language: Language, resolve: Callable[[Reference], Value]
    ) -> str:
        length = sum(len(piece) for piece in pieces if isinstance(piece, str))

        def within_the_limit(reference: Reference) -> Value:
            nonlocal length
            with _at(reference):
                value = resolve(reference)
                length += len(value.text)
                check_length(length)
                return value

        if language in UNQUOTED or all(isinstance(piece, str) for piece in pieces):
            texts = (
                each if isinstance(each, str) else within_the_limit(each).text for each in pieces
            )
            return "".join(texts)
        from headrace.templates.quoting.joining import join

        return join(pieces, language, within_the_limit)

    def _value(self, pieces: list[Piece], resolve: Callable[[Reference], Value]) -> Value:
        values: list[Value] = []

        def noted(reference: Reference) -> Value:
            values.append(resolve(reference))
            return values[-1]

        text = self._joined(pieces, Language.TEXT, noted)
        if len(pieces) == len(values) == 1:
            return values[0]
        outside, masked = any(each.outside for each in values), any(each.masked for each in values)
        return Value(text, text, outside=outside, masked=masked)

    def _resolve(self, reference: Reference, read: list[Result] | None = None) -> Value:
        result = self._resolver.reference(reference.source)
        if read is not None:
            read.append(result)
        return self._as_value(result)

    def _as_value(self, result: Result) -> Value:
        text = self._resolver.text(result)
        data = to_json(result.datum, self._resolver.work)
        return Value(text, data, result.type, result.outside, result.chosen, result.masked)

    def _typed(self, reference: Reference, read: list[Result]) -> JsonValue:
        """A whole reference as JSON, where null is a value like any other."""
        with _at(reference):
            result = self._resolver.reference(reference.source)
            read.append(result)
            datum: Datum = parsed_if_json(result.datum)
            if result.masked and datum is not None:
                self._resolver.text(result)
            return to_json(datum, self._resolver.work)


@contextmanager
def _at(reference: Reference) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise mistake.at(reference) from None


@contextmanager
def _in_field(path: str, template: str) -> Iterator[None]:
    try:
        yield
    except TemplateError as error:
        if not path:
            raise
        where = place(template, error.offset)
        raise TemplateError(f"{path}, {where}: {error}", error.offset) from None
