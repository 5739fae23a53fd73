"""What the languages share: a text with a hole for each value, and the ways to fill it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Generic, NamedTuple, Protocol, TypeVar

from headrace.templates.pieces import Piece, Reference, TemplateError, Value

HOLE = "\0"
"""Stands for a value while a text is read. No script or URL may hold it."""
DEEPEST = 64
MOST_READINGS = 32
NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
LEADING_ZEROS = re.compile(r"^(-?)0+(?=[0-9])")


class TooDeepError(Exception):
    """Quotes and brackets nest beyond `DEEPEST`."""


@dataclass(frozen=True, slots=True)
class Filling:
    reference: Reference
    value: Value

    @property
    def guarded(self) -> bool:
        """It is never written as code: it comes from outside, or is a secret."""
        return self.value.outside or self.value.masked

    def refusal(self, why: str) -> TemplateError:
        """`why` follows the reference, and REF in it stands for it. No value is ever quoted."""
        source = self.reference.source
        return TemplateError(f"{source} {why.replace('REF', source)}", self.reference.offset)

    def without_nul(self, language: str) -> str:
        if HOLE in self.value.text:
            raise self.refusal(
                f"holds a NUL character, which {language} cannot take. "
                "Encode the value where it is made, for example in Base64"
            )
        return self.value.text

    @property
    def origin(self) -> str:
        return "comes from outside" if self.value.outside else "is secret"


class Place(Protocol):
    @property
    def comment(self) -> bool: ...


P = TypeVar("P", bound=Place)


@dataclass(frozen=True, slots=True)
class Syntax(Generic[P]):
    """All that `join_code` needs to know about a language, or a dialect of one."""

    places: Callable[[str], Sequence[P]]
    """Where each hole of a text stands."""
    as_code: Callable[[P, Filling], str | None]
    """The text of a value that becomes part of the code, or None for one that is data."""
    self_contained: Callable[[str], bool]
    """Whether such code leaves what follows it as it was: it opens no quote or comment."""
    write: Callable[[str, Sequence[P], Sequence[Filling]], str]
    """The text with every hole filled as data."""
    spellings: Callable[[str], Iterable[str]]
    """The escaped forms in which `write` may put a text."""


class Edit(NamedTuple):
    """A change to the author's text that keeps its meaning and its holes."""

    start: int
    end: int
    text: str


def skeleton(pieces: Sequence[Piece]) -> tuple[str, list[Reference]]:
    text = "".join(piece.replace(HOLE, " ") if isinstance(piece, str) else HOLE for piece in pieces)
    return text, [piece for piece in pieces if isinstance(piece, Reference)]


def edited(text: str, edits: Iterable[Edit]) -> str:
    parts, at = [], 0
    for edit in sorted(edits):
        parts += [text[at : edit.start], edit.text]
        at = edit.end
    return "".join([*parts, text[at:]])


def filled(text: str, values: Iterable[str]) -> str:
    first, *rest = text.split(HOLE)
    return first + "".join(value + part for value, part in zip(values, rest, strict=True))


def decimal(numeral: str) -> str:
    """Without leading zeros, which bash reads as octal and Python refuses."""
    return LEADING_ZEROS.sub(r"\1", numeral)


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
