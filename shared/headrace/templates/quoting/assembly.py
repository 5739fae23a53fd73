"""How do a template's text and values become one script, URL, header or name?

Authors' bare values are code, and may open a quote or a comment. So they are put in first, and
the places of all other values are judged on the text that results.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from headrace.definitions.fields import SEALED_PREFIX, Language
from headrace.sqltext.dialects import (
    CLICKHOUSE,
    DIALECTS,
    MYSQL,
    POSTGRES,
    SPARK,
    SQLSERVER,
    Dialect,
)
from headrace.templates.pieces import Piece, Reference, Resolve, TemplateError
from headrace.templates.quoting.fields import file, header, name, requirement, table
from headrace.templates.quoting.holes import (
    DEEPEST,
    HOLE,
    Filling,
    P,
    Syntax,
    TooDeepError,
    filled,
    skeleton,
)

MODULES = {
    Language.BASH: "bash",
    Language.PYTHON: "python",
    Language.SQL: "postgres",
    Language.PRQL: "prql",
    Language.URL: "url",
}
WRITERS = {
    Language.HEADER: header,
    Language.NAME: name,
    Language.TABLE: table,
    Language.FILE: file,
    Language.PROGRAM: name,
    Language.REQUIREMENT: requirement,
}
MOST_READINGS = 32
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
    if not references or language not in MODULES:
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
    syntaxes = [*map(syntax_of, MODULES), *map(sql_syntax, (MYSQL, CLICKHOUSE, SQLSERVER, SPARK))]
    return {form for syntax in syntaxes for form in syntax.spellings(text)}


def syntax_of(language: Language, dialect: Dialect = POSTGRES) -> Syntax[Any]:
    """Loaded on use, so that nobody compiles the patterns of a language that they do not write."""
    other_sql = language is Language.SQL and dialect.name != "postgres"
    module = import_module(f"{__package__}.{'sql' if other_sql else MODULES[language]}")
    by_dialect = other_sql or language is Language.PRQL
    syntax: Syntax[Any] = module.syntax_for(dialect) if by_dialect else module.SYNTAX
    return syntax


def sql_syntax(dialect: Dialect) -> Syntax[Any]:
    return syntax_of(Language.SQL, dialect)


def join_code(
    text: str, references: list[Reference], syntax: Syntax[P], fill: Callable[[Reference], Filling]
) -> str:
    self_contained = cache(syntax.self_contained)
    for _ in range(MOST_READINGS):
        places = syntax.places(text)
        codes = [HOLE] * len(references)
        for index, (reference, place) in enumerate(zip(references, places, strict=True)):
            if place.comment:
                codes[index] = reference.source
            elif (code := syntax.as_code(place, fill(reference))) is not None:
                fill(reference).without_nul("a script or URL")
                codes[index] = code
                if not self_contained(code):
                    break
        remaining = [each for each, code in zip(references, codes, strict=True) if code == HOLE]
        if len(remaining) == len(references):
            return syntax.write(text, places, [fill(reference) for reference in references])
        text, references = filled(text, codes), remaining
        if not references:
            return text
    raise TemplateError(
        f"{references[0].source} follows more than {MOST_READINGS - 1} values that each leave a "
        "quote or comment open. Write those quotes in the text itself",
        references[0].offset,
    )
