"""Says what to do about broken YAML. It never quotes the line, which may hold a password."""

import re
from typing import Any

LOST_EXPRESSION = (
    "YAML drops an unquoted #{ or #[[ and all after it as a comment. Put the whole value in "
    'quotes, as in if: "#{…}", or in a | block. If it is a comment, put a space after the #'
)
LOST_VALUE = (
    "this key has no value, because YAML drops what starts with # as a comment. "
    "Put the value in quotes. If it is a comment, put a space after the #"
)
NO_BREAK_SPACE = "this line is indented with no-break spaces (U+00A0). Use ordinary spaces"
NO_BREAK_AFTER_KEY = "a no-break space (U+00A0) follows the colon. Use an ordinary space"
NO_COLON_IN_BRACES = (
    "inside { } each entry is key: value, with a space after the colon. "
    "Put text that starts with {, or holds a comma, in quotes"
)
TAB = "YAML does not allow a tab here. Indent with spaces, and put a space after : and -"
COLON = (
    'a value that holds ": " or ends with ":" must be in quotes, or in a | block. '
    "If this is a new key, give it a line of its own, indented like the keys beside it"
)
REFERENCE_IN_FLOW = 'inside [ ] or { }, put a value that holds ${…} in quotes, as in ["${day}"]'
INDENTATION = "this line is not indented like those beside it. Line up the keys, and the dashes"
NO_COLON = 'this line is not "key: value". Add the colon and a space after it, or indent the line'
ESCAPE = "in double quotes a backslash starts an escape. Write \\\\, or use single quotes"
AFTER_QUOTE = (
    "text follows a closing quote. Put the whole value in the other kind of quotes, or in a | block"
)
BLOCK = "the text of a | or > block starts on the next line. Put a value that starts so in quotes"

GLUED_KEY = re.compile(r" *(?:- +)*[\w.-]+:\xa0")
VALUE_START = re.compile(r"""\s*(?:- +)*(?:[\w.-]+: +)?([-@`%*&!{\[,"'?])""")


def for_start(character: str) -> str:
    return f"a value that starts with {character} must be in quotes, or in a | block"


def for_character(character: str) -> str:
    if character == "\0":
        return "this line holds a NUL character. Remove it, and save the file as UTF-8"
    code = f"{ord(character):04X}"
    if "\ud800" <= character <= "\udfff":
        return f"this line holds half of a surrogate pair (U+{code}). Save the file as UTF-8"
    return (
        f"this line holds the invisible character U+{code}. "
        f"Remove it, or write it as \\u{code} in double quotes"
    )


def for_error(error: Any, text: str) -> tuple[int, str]:
    """The line at fault, counted from 0, and the message."""
    problem, context = error.problem or "", error.context or ""
    mark = error.problem_mark or error.context_mark
    opening = error.context_mark or mark
    before, after = _line_around(text, mark.index)
    if "\xa0" in re.split(r"\S", before + after, maxsplit=1)[0]:
        return mark.line, NO_BREAK_SPACE
    # Such a key reads as plain text, so the parser stumbles only over the next one.
    for number, line in enumerate(text.split("\n", mark.line + 1)[: mark.line + 1]):
        if number >= min(opening.line, mark.line - 1) and GLUED_KEY.match(line):
            return number, NO_BREAK_AFTER_KEY
    if after.startswith("```") and not before:
        return mark.line, "this line is a Markdown fence. Remove it"
    if after.startswith("\t") or "\t" in before[: len(before) - len(before.lstrip())]:
        return mark.line, TAB
    if "quoted scalar" in context:
        if "escape" in problem:
            return mark.line, ESCAPE
        return opening.line, "the quote that opens on this line is never closed"
    if "simple key" in context:
        return opening.line, NO_COLON
    if "block scalar" in context and opening.line == mark.line:
        return mark.line, BLOCK
    if "flow" in context:
        return _for_flow(text, opening, mark)
    return mark.line, _for_block(problem, before, after)


def _for_flow(text: str, opening: Any, mark: Any) -> tuple[int, str]:
    start, line = opening.index, opening.line
    if start == mark.index and text[start : start + 1] not in ("[", "{"):
        # The parser wanted a value, and does not say in which brackets: take the last to open.
        start = max(text.rfind(" [", 0, start), text.rfind(" {", 0, start)) + 1
        line -= text.count("\n", start, mark.index)
    inside = text[start : mark.index + 1]
    if lost := re.search(r"[\s\[{,]#(\{|\[\[)", inside):
        return line + inside.count("\n", 0, lost.end()), LOST_EXPRESSION
    if inside.endswith(("${", "$[")):
        return mark.line, REFERENCE_IN_FLOW
    bracket = inside[:1] if inside.startswith(("[", "{")) else "bracket"
    return line, (
        f"the {bracket} on this line is not closed, or a comma is missing after it. "
        "Put text that starts with a bracket, or holds one inside brackets, in quotes"
    )


def _for_block(problem: str, before: str, after: str) -> str:
    if "mapping values" in problem:
        return COLON
    if not before.strip(" -") and "cannot start" not in problem:
        return INDENTATION
    start = VALUE_START.match(before + after)
    if start and start.group(1) in "\"'":
        return AFTER_QUOTE
    if start and (start.group(1) != "-" or "sequence entries" in problem):
        return for_start(start.group(1))
    if after.startswith(("@", "`", "%")):
        return for_start(after[0])
    return f"this is not valid YAML at column {len(before) + 1}. Put the value in quotes"


def _line_around(text: str, index: int) -> tuple[str, str]:
    return text[text.rfind("\n", 0, index) + 1 : index], text[index:].partition("\n")[0]
