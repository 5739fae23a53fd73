"""Finds a syntax error in a script whose references have no values yet."""

from collections.abc import Mapping
from typing import NamedTuple

from headrace.definitions.fields import Language
from headrace.templates.pieces import Piece, Reference, Value
from headrace.templates.quoting.assembly import syntax_of
from headrace.templates.quoting.holes import HOLE, Filling, TooDeepError, filled, skeleton
from headrace_cli.validation.bash_syntax import bash_fault
from headrace_cli.validation.python_syntax import python_fault

# A value that stands bare is most often a name or a number.
STAND_INS = ("x", "1")
NEVER_CODE = ("${jobs.", "${secret.")


class Fault(NamedTuple):
    offset: int
    told: str
    """It follows the script's name."""
    is_certain: bool


def fault_in(
    template: str, pieces: list[Piece], language: Language, values: Mapping[str, str]
) -> Fault | None:
    """None if it parses with the `values` that its references have, or with any likely others."""
    text, references = skeleton(pieces)
    syntax = syntax_of(language)
    try:
        bare = {
            each
            for each, place in zip(
                references, syntax.places(text) if references else (), strict=True
            )
            if not place.comment and syntax.as_code(place, Filling(each, Value("x", "x")))
        }
    except TooDeepError:
        return None
    known = {each: values[each.source] for each in bare if each.source in values}
    drafts = {
        tuple(given.get(each, stand_in) for each in references): None
        for given in (known, {})
        for stand_in in STAND_INS
    }
    faults = []
    for fillings in drafts:
        draft = filled(text, fillings)
        if not (found := (bash_fault if language is Language.BASH else python_fault)(draft)):
            return None
        faults.append(found._replace(line=line_before_filling(text, fillings, found.line)))
    fault = max(faults, key=lambda each: each.line)  # an earlier one may be a stand-in's
    starts = [0, *(at + 1 for at, char in enumerate(template) if char == "\n")]
    line = min(line_in_template(text, references, fault.line), len(starts))
    start, end = starts[line - 1], [*starts, len(template)][line]
    may_be_code = [
        each
        for each in bare
        if start <= each.offset < end and each not in known
        if not each.source.startswith(NEVER_CODE)
    ]
    indent = end - start - len(template[start:end].lstrip(" \t"))
    offset = min(start + indent, len(template.rstrip()) - 1)
    if fault.doubt:
        return Fault(offset, f"was not checked: {fault.doubt}", is_certain=False)
    if may_be_code:
        told = (
            f"may have a syntax error, unless {min(each.source for each in may_be_code)} mends it"
        )
        return Fault(offset, f"{told}: {fault.message}", is_certain=False)
    return Fault(offset, f"has a syntax error: {fault.message}", is_certain=True)


def line_before_filling(text: str, fillings: tuple[str, ...], line: int) -> int:
    """A value may have several lines."""
    before, after = 1, 1
    for part, filling in zip(text.split(HOLE), fillings, strict=False):
        if after + part.count("\n") >= line:
            break
        before, after = before + part.count("\n"), after + part.count("\n") + filling.count("\n")
    return before + max(line - after, 0)


def line_in_template(text: str, references: list[Reference], line: int) -> int:
    """An expression may have several lines."""
    above = "".join(text.split("\n")[: line - 1]).count(HOLE)
    return line + sum(each.source.count("\n") for each in references[:above])
