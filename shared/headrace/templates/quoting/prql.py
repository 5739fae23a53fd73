"""Values in PRQL. Its strings are written for the database when it is compiled."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial

from headrace.definitions.name_characters import LETTERS
from headrace.sqltext.dialect import Dialect
from headrace.templates.quoting.holes import (
    HOLE,
    NUMBER,
    Edit,
    Filling,
    Syntax,
    decimal,
    edited,
    filled,
    join_code,
)
from headrace.templates.quoting.postgres.writer import MOMENT, WORD, is_identifier
from headrace.templates.quoting.sql import sql_syntax

# An even run of quotes is an empty string. An odd one opens a string that the same run closes.
TOKEN = re.compile(
    rf"""(?P<comment>\#[^\n\r]*+)
    | (?P<raw>r["'][^"'\n\r]*+["'])
    | (?P<empty>[sf]?(?:(?:""|(?!))++(?!")|(?:''|(?!))++(?!')))
    | (?P<string>(?P<prefix>[sf]?)(?P<quotes>"++|'++)
        (?P<body>(?:(?!(?P=quotes))(?:[^\\]|\\.)|(?!))*+)(?P=quotes))
    | (?P<name>`[^`]*+`)
    | (?P<unclosed>["'`].*)
    | (?P<word>[{LETTERS}\x00]++)""",
    re.VERBOSE | re.DOTALL,
)
ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
UNFINISHED = re.compile(r"(\\(?:x[0-9a-fA-F]?|u(?:\{[0-9a-fA-F]*)?)?\x00)|\\.", re.DOTALL)
NAMED_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
ESCAPES = str.maketrans({"\\": "\\\\", '"': "\\u{22}", "'": "\\u{27}", "\n": "\\n", "\r": "\\r"})
BRACES = str.maketrans({"{": "{{", "}": "}}"})
INTERPOLATION = re.compile(r"\{\{|\}\}|(\{[^}]*\x00)")
PLAIN_NAME = re.compile(rf"[{LETTERS} -]*")


@dataclass(frozen=True, slots=True)
class Place:
    token: re.Match[str]

    @property
    def kind(self) -> str:
        return str(self.token.lastgroup)

    @property
    def comment(self) -> bool:
        return self.kind == "comment"

    @property
    def before(self) -> str:
        return self.token.string[self.token.start() - 1 : self.token.start()]

    @property
    def after(self) -> str:
        return self.token.string[self.token.end() : self.token.end() + 1]


@cache
def syntax_for(dialect: Dialect) -> Syntax[Place]:
    return Syntax(places, as_code, self_contained, partial(write, dialect), spellings)


def holders(text: str) -> Iterator[Place]:
    return (Place(token) for token in TOKEN.finditer(text) if HOLE in token[0])


def places(text: str) -> list[Place]:
    return [place for place in holders(text) for _ in range(place.token[0].count(HOLE))]


def self_contained(code: str) -> bool:
    return places(f"{code} {HOLE}")[-1].kind == "word"


def as_code(place: Place, filling: Filling) -> str | None:
    value = filling.value
    if place.kind != "word" or (filling.guarded and not value.chosen):
        return None
    return moment(place, value.text) if MOMENT.fullmatch(value.text) else value.text


def moment(place: Place, text: str) -> str:
    if place.token[0] != HOLE:
        return text
    return ("" if place.before == "@" else "@") + text.replace(" ", "T")


def write(dialect: Dialect, text: str, _: Sequence[Place], fillings: Sequence[Filling]) -> str:
    edits, remaining = [], iter(fillings)
    for place in holders(text):
        own = [next(remaining) for _ in range(place.token[0].count(HOLE))]
        edits.append(Edit(*place.token.span(), token_with(dialect, place, own)))
    return edited(text, edits)


def token_with(dialect: Dialect, place: Place, fillings: list[Filling]) -> str:
    token, texts = place.token, [filling.without_nul("PRQL") for filling in fillings]
    match place.kind:
        case "word":
            return bare(place, fillings)
        case "raw":
            return f"{' ' * place.before.isalnum()}{literal(filled(token[0][2:-1], texts))}"
        case "string":
            return token["prefix"] + literal(body_with(dialect, token, fillings))
        case "name":
            for filling in fillings:
                if filling.guarded and not PLAIN_NAME.fullmatch(filling.value.text):
                    raise filling.refusal(
                        f"{filling.origin} and stands in a name, which PRQL cannot escape: it may "
                        "hold only letters, digits, spaces, - and _"
                    )
            return filled(token[0], texts)
    raise fillings[0].refusal("stands in a quote that is never closed. Close it")


def literal(text: str) -> str:
    return f'"{text.translate(ESCAPES)}"'


def body_with(dialect: Dialect, token: re.Match[str], fillings: list[Filling]) -> str:
    first, texts = fillings[0], [filling.value.text for filling in fillings]
    if any(match[1] for match in UNFINISHED.finditer(token["body"])):
        raise first.refusal("follows a backslash, which would change it. Write one as \\\\")
    body = ESCAPE.sub(unescaped, token["body"])
    if body.count(HOLE) != len(fillings):
        raise first.refusal("stands in a string with a NUL character. Remove that")
    if not token["prefix"]:
        return filled(body, texts)
    if any(match[1] for match in INTERPOLATION.finditer(body)):
        raise first.refusal("stands within the { } of a string. Write it outside them")
    if token["prefix"] == "f":
        return filled(body, (text.translate(BRACES) for text in texts))
    return in_sql(dialect, body, fillings)


def in_sql(dialect: Dialect, body: str, fillings: list[Filling]) -> str:
    """An s-string holds the database's own SQL."""
    for filling in fillings:
        if {"{", "}"} & set(filling.value.text):
            raise filling.refusal('holds { or }, which an s-string would read. Use a plain "REF"')
    by_reference = {filling.reference: filling for filling in fillings}
    return join_code(body, list(by_reference), sql_syntax(dialect), by_reference.__getitem__)


def unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else NAMED_ESCAPES.get(escape[3], escape[3])


def bare(place: Place, fillings: list[Filling]) -> str:
    first, word = fillings[0], place.token[0]
    if {place.before, place.after} & {"'", '"', "`", "$"}:
        raise first.refusal("touches a quote or $, which it could change. Put a space between")
    if word != HOLE:
        for filling in fillings:
            if not WORD.fullmatch(filling.value.text) or not re.search(r"[^0-9\x00]", word):
                raise filling.refusal(
                    f"{filling.origin} and is joined to other text, so it must make a name of "
                    "letters, digits and _"
                )
        return filled(word, (filling.value.text for filling in fillings))
    text = first.value.text
    if MOMENT.fullmatch(text):
        return moment(place, text)
    if NUMBER.fullmatch(text):
        return number(first)
    if is_identifier(first):
        return ".".join(f"`{part}`" for part in text.split("."))
    raise first.refusal(
        f'{first.origin} and stands bare in PRQL, but is not a number or a date. Write "REF" for '
        "a string; for a name, give the parameter `type: identifier` or `choices`"
    )


def number(filling: Filling) -> str:
    text = decimal(filling.value.text)
    whole = text.lstrip("-").isdigit()
    exact = len(text) < 40 and (
        abs(int(text)) < 2**63 if whole else Decimal(repr(float(text))) == Decimal(text)
    )
    if not exact:
        raise filling.refusal('has more digits than PRQL keeps. Write it as s"REF"')
    return f"({text})" if text.startswith("-") else text


def spellings(text: str) -> list[str]:
    return [text.translate(ESCAPES), text.translate(BRACES).translate(ESCAPES)]
