"""Which parts of a template are references, and which are plain text?"""

import re
from collections.abc import Container, Iterator

from headrace.definitions.fields import LETTERS, Language
from headrace.definitions.workspace import VariableFormat
from headrace.templates import forms
from headrace.templates.pieces import Piece, Reference

# The languages whose values are inserted as they are.
UNQUOTED = frozenset({Language.TEXT, Language.CONDITION, Language.JSON})

_OPENER = re.compile(r"\$\$\{|\$\{|\$\[|#\{|#\[\[|\$job_id|\$instance_id")
_OF_THE_LANGUAGE = re.compile(
    rf"\$\{{|(?<![{LETTERS}.])(?:(?:{'|'.join(forms.OBJECTS)})\s*+\."
    r"|(?:now|add_day|add_month|date_to_str|date_before|date_after|if_then|concat"
    r"|get_(?:json|regex|table)_(?:default_)?value)\s*+\()"
)


def is_plain(text: str) -> bool:
    """Whether the text is its own rendering, in any language."""
    return _OPENER.search(text) is None


def scan(
    text: str,
    language: Language,
    declared: Container[str],
    variable_format: VariableFormat,
    *,
    in_parameter: bool = False,
) -> list[Piece]:
    """Never raises: a malformed reference fails when it is parsed, and in a comment it never is."""
    pieces: list[Piece] = []
    plain: list[str] = []
    position = 0
    for start, end in _spans(text, language, declared, variable_format, in_parameter):
        plain.append(text[position:start])
        position = end
        if text.startswith("$${", start):
            plain.append("${")
        else:
            pieces += ["".join(plain), Reference(text[start:end], start)]
            plain = []
    pieces.append("".join(plain) + text[position:])
    return [piece for piece in pieces if piece != ""]


def _spans(
    text: str,
    language: Language,
    declared: Container[str],
    variable_format: VariableFormat,
    in_parameter: bool,
) -> Iterator[tuple[int, int]]:
    in_script = language in (Language.BASH, Language.PYTHON)
    position = 0
    while opener := _OPENER.search(text, position):
        start, end = opener.start(), None
        if opener[0] == "$${":
            end = opener.end()
        elif opener[0] == "${":
            name, end = forms.braced(text, start, variable_format) or ("", None)
            if in_script and name not in declared and not name.startswith(forms.PREFIXES):
                end = None
        elif opener[0] in ("#{", "#[["):
            end = _expression_end(text, opener, in_script)
        elif not in_script and (opener[0] == "$[" or in_parameter):
            found = forms.PLAN_TIME.match(text, start) or forms.RUN_IDS.match(text, start)
            end = found.end() if found else None
        if end is not None:
            yield start, end
        position = end or opener.end()


def _expression_end(text: str, opener: re.Match[str], in_script: bool) -> int | None:
    end, closed = forms.expression_end(text, opener.start())
    if in_script:
        inside = text[opener.end() : end]
        if not _OF_THE_LANGUAGE.search(inside if closed else inside.partition("\n")[0]):
            return None
    # An unclosed one is its opener alone, so that in a comment it swallows no code.
    return end if closed else opener.end()


def scan_value(
    text: str, variable_format: VariableFormat, *, number: bool
) -> tuple[list[Piece], bool]:
    """The pieces of a parameter's value, and whether they are one piece of arithmetic."""
    pieces = scan(text, Language.TEXT, (), variable_format, in_parameter=True)
    if number and not (len(pieces) == 1 and isinstance(pieces[0], Reference)):
        return [Reference(text, 0)], True
    return pieces, False
