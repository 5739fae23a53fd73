"""Finds a template's errors, and the names that it uses, before there is any run."""

from dataclasses import dataclass, field
from typing import NamedTuple

from headrace.definitions.fields import Language
from headrace.definitions.kinds.workspace import VariableFormat
from headrace.templates.errors import ExpressionError
from headrace.templates.expressions.parser import parse
from headrace.templates.expressions.syntax_tree import Parsed, Secret, literal_name, unknown
from headrace.templates.parameter_layers import Declared
from headrace.templates.pieces import Piece, Reference, TemplateError
from headrace.templates.scanner import UNQUOTED, scan, scan_value
from headrace.templates.scope import Layers
from headrace.templates.scope_reader import NO_PAGE, NO_RESPONSE


class Mention(NamedTuple):
    name: str
    offset: int


@dataclass
class Lint:
    errors: list[TemplateError] = field(default_factory=list)
    unknown: list[Mention] = field(default_factory=list)
    """Names that are not parameters in the layers. A workspace may yet supply them."""
    params: list[Mention] = field(default_factory=list)
    """Names that are."""
    secrets: list[Mention] = field(default_factory=list)
    jobs: list[Mention] = field(default_factory=list)
    calendars: list[Mention] = field(default_factory=list)
    asked: list[Mention] = field(default_factory=list)
    """Names given to `Job.getParam` and `Env.get`, which need not be parameters."""


def lint(
    template: str,
    language: Language,
    layers: Layers,
    variable_format: VariableFormat,
    *,
    in_loop: bool = False,
    has_response: bool = False,
    has_page: bool = False,
    in_parameter: bool = False,
    number: bool = False,
) -> Lint:
    """`number` is for the value of a `number` parameter, which is an expression."""
    declared = Declared(layers, in_loop=in_loop)
    if in_parameter or number:
        pieces, arithmetic = scan_value(template, variable_format, number=number, declared=declared)
    else:
        pieces, arithmetic = scan(template, language, declared, variable_format), False
    found = Lint()
    for reference in _live(pieces, language, found):
        try:
            parsed = parse(reference.source, variable_format, arithmetic)
        except ExpressionError as mistake:
            found.errors.append(mistake.at(reference))
            continue
        _note_names(parsed, reference.offset, declared, found)
        _note_reads(parsed, reference, in_loop, has_response, has_page, found)
    if language is Language.CONDITION and not found.errors and not _may_be_boolean(pieces):
        advice = "Put the whole of it in one expression, as in #{${count} > 0}"
        found.errors.append(TemplateError(f"a condition must give true or false. {advice}"))
    return found


def _live(pieces: list[Piece], language: Language, found: Lint) -> list[Reference]:
    references = [piece for piece in pieces if isinstance(piece, Reference)]
    if language in UNQUOTED or not references:
        return references
    from headrace.templates.quoting.assembly import live

    try:
        return live(pieces, language)
    except TemplateError as error:
        found.errors.append(error)
        return []


def _note_names(parsed: Parsed, offset: int, declared: Declared, found: Lint) -> None:
    if isinstance(parsed.root, Secret):
        found.secrets.append(Mention(parsed.root.name, offset))
    for variable in dict.fromkeys(unknown(parsed, declared)):
        found.unknown.append(Mention(variable.names[-1], offset + variable.offset))
    for variable in dict.fromkeys(parsed.variables):
        name = next((name for name in variable.names if name in declared), None)
        if name and not declared.is_item(name):
            found.params.append(Mention(name, offset + variable.offset))


def _note_reads(
    parsed: Parsed,
    reference: Reference,
    in_loop: bool,
    has_response: bool,
    has_page: bool,
    found: Lint,
) -> None:
    for call in {call.offset: call for call in parsed.reads}.values():
        reads = call.function.reads
        if reads in ("job", "table") and (name := literal_name(call)) is not None:
            found.jobs.append(Mention(name, reference.offset + call.offset))
        elif reads == "calendar" and (name := literal_name(call)) is not None:
            found.calendars.append(Mention(name, reference.offset + call.offset))
        elif reads == "parameter" and (name := literal_name(call)) is not None:
            found.asked.append(Mention(name, reference.offset + call.offset))
        elif reads in ("loop", "items") and not in_loop:
            problem = "Loop is known only in a job with for_each"
            found.errors.append(ExpressionError(problem, offset=call.offset).at(reference))
        elif (reads == "response" and not has_response) or (reads == "page" and not has_page):
            problem = NO_PAGE if reads == "page" else NO_RESPONSE
            found.errors.append(ExpressionError(problem, offset=call.offset).at(reference))


def _may_be_boolean(pieces: list[Piece]) -> bool:
    texts = [piece.strip() for piece in pieces if isinstance(piece, str)]
    if len(texts) == len(pieces):
        return texts in (["true"], ["false"])
    return all(text in "true" or text in "false" for text in texts)
