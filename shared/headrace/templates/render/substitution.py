"""Substitutes values for the references of one template."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import JsonValue

from headrace.definitions.fields import Language
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import POSTGRES
from headrace.templates.errors import ExpressionError, place
from headrace.templates.limits import check_length
from headrace.templates.parameter_layers import Declared
from headrace.templates.pieces import Piece, Reference, Resolve, TemplateError, Value
from headrace.templates.render.resolver import Resolver
from headrace.templates.scanner import UNQUOTED, scan
from headrace.templates.scope_reader import Result
from headrace.templates.values.conversions import Datum
from headrace.templates.values.text_and_json import to_json


class Substitution:
    """One rendering. It notes whether anything that it read is outside or masked."""

    def __init__(self, resolver: Resolver, dialect: Dialect = POSTGRES) -> None:
        resolver.begin()
        self.dialect = dialect
        self.resolver = resolver
        self.work = resolver.work
        self.declared = Declared(resolver.scope.params, in_loop=resolver.scope.loop is not None)
        self.outside = False
        self.masked = False

    def scan(self, text: str, language: Language, in_parameter: bool = False) -> list[Piece]:
        variable_format = self.resolver.scope.variable_format
        return scan(text, language, self.declared, variable_format, in_parameter=in_parameter)

    def join(self, pieces: list[Piece], language: Language, resolve: Resolve | None = None) -> str:
        resolve = resolve or self.value
        length = sum(len(piece) for piece in pieces if isinstance(piece, str))

        def within_the_limit(reference: Reference) -> Value:
            nonlocal length
            value = resolve(reference)
            length += len(value.text)
            with _at(reference):
                check_length(length)
            return value

        if language in UNQUOTED or all(isinstance(piece, str) for piece in pieces):
            return "".join(
                piece if isinstance(piece, str) else within_the_limit(piece).text
                for piece in pieces
            )
        from headrace.templates.quoting.assembly import join

        return join(pieces, language, within_the_limit, self.dialect)

    def value(self, reference: Reference) -> Value:
        with _at(reference):
            return self.as_value(self._read(reference))

    def as_value(self, result: Result) -> Value:
        text, data = self.resolver.text(result), to_json(result.datum, self.work)
        return Value(text, data, result.type, result.outside, result.chosen, result.masked)

    def data(self, reference: Reference) -> JsonValue:
        """As JSON, where null is a value like any other, and a list needs no text."""
        with _at(reference):
            result = self._read(reference)
            if result.masked and result.datum is not None:
                self.resolver.text(result)
            return to_json(result.datum, self.work)

    def datum(self, reference: Reference) -> Datum:
        with _at(reference):
            return self._read(reference).datum

    def _read(self, reference: Reference) -> Result:
        result = self.resolver.reference(reference.source)
        self.outside |= result.outside
        self.masked |= result.masked
        return result


def whole_reference(pieces: list[Piece]) -> Reference | None:
    return pieces[0] if len(pieces) == 1 and isinstance(pieces[0], Reference) else None


@contextmanager
def _at(reference: Reference) -> Iterator[None]:
    try:
        yield
    except ExpressionError as mistake:
        raise mistake.at(reference) from None


@contextmanager
def in_field(path: str, template: str) -> Iterator[None]:
    """Puts the field, line and column before an error, if there is a field to name."""
    try:
        yield
    except TemplateError as error:
        if not path:
            raise
        where = place(template, error.offset)
        raise TemplateError(f"{path}, {where}: {error}", error.offset) from None
