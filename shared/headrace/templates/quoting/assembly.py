"""Joins a template's text and values into one script, URL, header or name.

Authors' bare values are code, and may open a quote or a comment. So they are put in first, and
the places of all other values are judged on the text that results.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from headrace.definitions.fields import SEALED_PREFIX, Language
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import DIALECTS, POSTGRES
from headrace.templates.pieces import Piece, Reference, Resolve, TemplateError
from headrace.templates.quoting.fields import file, header, name, pattern, requirement, table
from headrace.templates.quoting.holes import (
    DEEPEST,
    HOLE,
    Filling,
    Syntax,
    TooDeepError,
    join_code,
    skeleton,
)

CODE = (Language.BASH, Language.PYTHON, Language.SQL, Language.PRQL, Language.URL)
WRITERS = {
    Language.HEADER: header,
    Language.NAME: name,
    Language.TABLE: table,
    Language.FILE: file,
    Language.PATTERN: pattern,
    Language.PROGRAM: name,
    Language.REQUIREMENT: requirement,
}
COMMENT = re.compile(r"--|/[*/]|#")
SURROGATE = re.compile("[\ud800-\udfff]")


def join(
    pieces: Sequence[Piece], language: Language, resolve: Resolve, dialect: Dialect = POSTGRES
) -> str:
    """Raises TemplateError if a value cannot arrive exactly where its reference stands."""
    if language is Language.SECRET_URL:
        return join([_unsealed(piece, resolve) for piece in pieces], Language.URL, resolve)
    text, references = skeleton(pieces)
    if not references:
        return "".join(piece for piece in pieces if isinstance(piece, str))
    if any(HOLE in (piece if isinstance(piece, str) else piece.source) for piece in pieces):
        raise TemplateError("the text holds a NUL character. Remove it")

    @cache
    def fill(reference: Reference) -> Filling:
        filling = Filling(reference, resolve(reference))
        if SURROGATE.search(filling.value.text):
            raise filling.refusal("holds half of a surrogate pair, so it is not valid text")
        return filling

    if write := WRITERS.get(language):
        return write(text, [fill(reference) for reference in references])
    try:
        return join_code(text, references, syntax_of(language, dialect), fill)
    except TooDeepError:
        message = f"quotes and brackets nest more than {DEEPEST} deep. Use variables for the parts"
        raise TemplateError(message, references[0].offset) from None


def _unsealed(piece: Piece, resolve: Resolve) -> Piece:
    if isinstance(piece, Reference) and piece.source.startswith(f"${{secret.{SEALED_PREFIX}"):
        return resolve(piece).text
    return piece


def live(pieces: Sequence[Piece], language: Language) -> list[Reference]:
    """The references that are not in comments: for SQL, in those of any dialect."""
    text, references = skeleton(pieces)
    if not references or language not in CODE:
        return references
    try:
        dialects = DIALECTS if language is Language.SQL and COMMENT.search(text) else (POSTGRES,)
        readings = [syntax_of(language, dialect).places(text) for dialect in dialects]
    except TooDeepError:
        return references
    judged = zip(references, *readings, strict=True)
    return [each for each, *places in judged if not any(place.comment for place in places)]


def spellings(text: str) -> set[str]:
    """How a value may look once it is escaped. Errors quote scripts, so mask these too."""
    syntaxes = [syntax_of(language) for language in CODE]
    syntaxes += (syntax_of(Language.SQL, each) for each in DIALECTS)
    return {form for syntax in syntaxes for form in syntax.spellings(text)}


def syntax_of(language: Language, dialect: Dialect = POSTGRES) -> Syntax[Any]:
    """Imported on use, since compiling a language's patterns takes time."""
    if language is Language.BASH:
        from headrace.templates.quoting import bash

        return bash.SYNTAX
    if language is Language.PYTHON:
        from headrace.templates.quoting import python

        return python.SYNTAX
    if language is Language.SQL:
        from headrace.templates.quoting import sql

        return sql.sql_syntax(dialect)
    if language is Language.PRQL:
        from headrace.templates.quoting import prql

        return prql.syntax_for(dialect)
    from headrace.templates.quoting import url

    return url.SYNTAX
