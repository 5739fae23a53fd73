"""Splits an expression into tokens."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from headrace.definitions.fields import WORD
from headrace.definitions.kinds.workspace import VariableFormat
from headrace.templates import reference_forms
from headrace.templates.errors import ExpressionError

_TOKEN = re.compile(
    rf"(?P<space>\s+)|(?P<number>[0-9]+(?:\.[0-9]+)?)|(?P<word>{WORD})|(?P<string>{reference_forms.STRING})"
    r"|(?P<symbol><=|>=|==|!=|&&|\|\||[-+*/%<>!?:.,()\[\]])"
)
_SPELT_OUT = {
    "div": "/",
    "mod": "%",
    "lt": "<",
    "gt": ">",
    "le": "<=",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
    "and": "&&",
    "or": "||",
    "not": "!",
    "empty": "empty",
}
_ESCAPES = {
    "\\\\": "\\",
    "\\'": "'",
    '\\"': '"',
    "\\n": "\n",
    "\\t": "\t",
    "\\r": "\r",
    "$${": "${",
}
_IN_STRING = re.compile(r"\\[\s\S]|\$\$\{|\$\{")
_ADVICE = {
    "=": "compare with ==",
    "&": "write && or and",
    "|": "write || or or",
    "'": "the string is not closed",
    '"': "the string is not closed",
    "$": "write a parameter as ${name}, or as ${dlf.name} if the workspace's format is that",
    **dict.fromkeys("‘’“”", "write strings in straight quotes"),
}


class Token(NamedTuple):
    kind: str
    """`number`, `word`, `string`, `braced`, `nested`, `end`, or the operator itself."""
    text: str
    offset: int


def tokens(
    source: str, start: int, end: int, variable_format: VariableFormat, nesting: bool
) -> Iterator[Token]:
    """With `nesting`, for a number parameter, `#{…}` and `$[…]` are operands too."""
    position = start
    while position < end:
        if found := _TOKEN.match(source, position, end):
            kind, text = found.lastgroup or "", found[0]
            if kind != "space":
                yield Token(
                    text if kind == "symbol" else _SPELT_OUT.get(text, kind), text, position
                )
            position = found.end()
        elif braced := reference_forms.braced(source, position, variable_format):
            yield Token("braced", braced[0], position)
            position = braced[1]
        elif nesting and (nested := _nested(source, position)):
            yield Token("nested", nested, position)
            position += len(nested)
        else:
            character = source[position]
            advice = _ADVICE.get(character, "it has no meaning in an expression")
            raise ExpressionError(f"unexpected {character}: {advice}", offset=position)
    yield Token("end", "", end)


def _nested(source: str, position: int) -> str | None:
    if source.startswith(("#{", "#[["), position):
        end, closed = reference_forms.expression_end(source, position)
        return source[position:end] if closed else None
    found = reference_forms.PLAN_TIME.match(source, position)
    return found and found[0]


def string_parts(token: Token, variable_format: VariableFormat) -> Iterator[str | Token]:
    """The text of a string, with a token for each `${…}` in it."""
    if token.text == reference_forms.QUOTE_IDIOM:
        yield '"'
        return
    text, position, plain = token.text[:-1], 1, []
    while found := _IN_STRING.search(text, position):
        plain.append(text[position : found.start()])
        if braced := reference_forms.braced(text, found.start(), variable_format):
            yield "".join(plain)
            yield Token("braced", braced[0], token.offset + found.start())
            position, plain = braced[1], []
        else:
            plain.append(_ESCAPES.get(found[0], found[0]))
            position = found.end()
    yield "".join(plain) + text[position:]
