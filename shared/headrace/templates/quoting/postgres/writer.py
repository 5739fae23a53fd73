"""Writes a value at each kind of place in a Postgres script."""

import re
from collections.abc import Iterator, Sequence
from hashlib import blake2b

from headrace.definitions.name_characters import LETTERS
from headrace.sqltext.postgres_lexer import content, dollar_tag
from headrace.sqltext.tokens import Kind
from headrace.templates.quoting.holes import HOLE, NUMBER, Edit, Filling, edited, filled
from headrace.templates.quoting.postgres.reader import Place, Use, holders

LONGEST_NAME = 63
TIME = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?"
MOMENT = re.compile(rf"\d{{4}}-\d\d-\d\d(?:[T ]{TIME})?|{TIME}", re.ASCII)
IDENTIFIER = re.compile(rf"[^\W\d][{LETTERS}$]*(?:\.[^\W\d][{LETTERS}$]*)*")
WORD = re.compile(rf"[{LETTERS}]*")
DIGITS = re.compile(r"[0-9]+")
INERT = re.compile(rf"\w[{LETTERS}.:-]*")
ESCAPES = str.maketrans({"'": "''", "\\": "\\\\", "\n": "\\n", "\r": "\\r"})
# Whole escapes are matched too, so that the second backslash of a pair starts nothing.
ESCAPE = re.compile(
    r"(\\(?:[0-7]{0,2}|x[0-9a-f]?|(?-i:u)[0-9a-f]{0,3}|(?-i:U)[0-9a-f]{0,7})\x00)|\x00|\\.",
    re.DOTALL | re.IGNORECASE,
)
UNICODE_ESCAPE = re.compile(r"(\\(?:[0-9a-fA-F]{0,3}|\+[0-9a-fA-F]{0,5})\x00)|\x00|\\.", re.DOTALL)
OLD_STRINGS = re.compile(
    r"\bstandard_conforming_strings\W+(?:to\W+)?(?:off?|f|false|no?|0)\b", re.IGNORECASE
)


def as_code(place: Place, filling: Filling) -> str | None:
    value = filling.value
    if place.token.kind is not Kind.WORD or (filling.guarded and not value.chosen):
        return None
    if place.token.text == HOLE and MOMENT.fullmatch(value.text):
        return place.quote + value.text + place.quote
    code = value.text.replace("'", place.quote)
    # Otherwise `1-${n}` would open a comment, and `a!=${n}` would name the operator `!=-`.
    if value.text.startswith("-") and place.before and place.before in "-~!@#%^&|?":
        return f" {code}"
    return code


def write(text: str, found: Sequence[Place], fillings: Sequence[Filling]) -> str:
    if OLD_STRINGS.search(text) and "\\" in text:
        raise fillings[0].refusal(
            "stands in a script that turns standard_conforming_strings off, which changes where "
            "strings end. Leave it on, and write strings with escapes as E'…'"
        )
    return written(text, iter(fillings))


def written(text: str, fillings: Iterator[Filling]) -> str:
    edits = []
    for place in holders(text):
        token = place.token
        if place.use is Use.SQL:
            new = dollar_quoted(place, written(content(token), fillings))
        else:
            new = token_with(place, [next(fillings) for _ in range(token.text.count(HOLE))])
        edits.append(Edit(token.start, token.end, new))
    return edited(text, edits)


def token_with(place: Place, fillings: list[Filling]) -> str:
    token = place.token
    texts = [filling.without_nul("Postgres") for filling in fillings]
    if place.use is Use.FOREIGN:
        check_inert(fillings)
    match token.kind:
        case Kind.WORD:
            return bare(place, fillings)
        case Kind.STRING:
            return string(place, texts)
        case Kind.DOLLAR_STRING:
            return dollar_quoted(place, filled(content(token), texts))
        case Kind.ESCAPE_STRING:
            check_escapes(ESCAPE, token.text, fillings)
            return filled(token.text, (text.translate(ESCAPES) for text in texts))
        case Kind.QUOTED_NAME:
            check_length(filled(token.text[1:-1].replace('""', '"'), texts), fillings[0])
            return filled(token.text, (text.replace('"', '""') for text in texts))
        case Kind.UNICODE_STRING | Kind.UNICODE_NAME:
            return unicode_quoted(place, fillings)
    raise fillings[0].refusal("stands in a quote or comment that is never closed. Close it")


def bare(place: Place, fillings: list[Filling], *, limited: bool = True) -> str:
    """`limited` is for Postgres, which cuts a long name where others refuse it."""
    first, word = fillings[0], place.token.text
    if {place.before, place.after} & {"'", '"', "$"} or place.after == "&":
        raise first.refusal("touches a quote, $ or &, which it could change. Put a space between")
    if word == HOLE:
        return alone(first, limited)
    allowed = WORD if re.search(r"[^0-9\x00]", word) else DIGITS
    for filling in fillings:
        if not (is_identifier(filling) or allowed.fullmatch(filling.value.text)):
            raise filling.refusal(
                f"{filling.origin} and is joined to other text: a name takes only letters, "
                'digits and _, a number only digits. Else quote the whole name, as in "sales_REF"'
            )
    result = filled(word, (filling.value.text for filling in fillings))
    if not (IDENTIFIER.fullmatch(result) or NUMBER.fullmatch(result)):
        raise first.refusal('does not make a valid name here. Quote it, as in "REF_sales"')
    for part in result.split(".") if limited else ():
        check_length(part, first)
    return result


def alone(filling: Filling, limited: bool) -> str:
    text = filling.value.text
    if NUMBER.fullmatch(text):
        return f"({text})" if text.startswith("-") else text
    if MOMENT.fullmatch(text):
        return f"'{text}'"
    if is_identifier(filling):
        for part in text.split(".") if limited else ():
            check_length(part, filling)
        return text
    raise filling.refusal(
        f"{filling.origin} and stands bare in SQL, but is not a number or a date. Write 'REF' for "
        "a string; for a name or a keyword, give the parameter `type: identifier` or `choices`"
    )


def is_identifier(filling: Filling) -> bool:
    return filling.value.type == "identifier" and bool(IDENTIFIER.fullmatch(filling.value.text))


def string(place: Place, texts: list[str]) -> str:
    """With a backslash it becomes E'…', which no setting changes; so a line break takes no line."""
    prefix, quote, rest = place.token.text.partition("'")
    if prefix.upper() in ("B", "X") or not any("\\" in text or "\n" in text for text in texts):
        return filled(place.token.text, (text.replace("'", "''") for text in texts))
    opener = "NCHAR E" if prefix else "E"
    literal = opener + quote + rest.replace("\\", "\\\\")
    return apart(place) + filled(literal, (text.translate(ESCAPES) for text in texts))


def unicode_quoted(place: Place, fillings: list[Filling]) -> str:
    text, texts = place.token.text, [filling.value.text for filling in fillings]
    quote = text[-1]
    check_escapes(UNICODE_ESCAPE, text, fillings)
    if place.token.kind is Kind.UNICODE_NAME:
        check_length(filled(text[3:-1], texts), fillings[0])
    return filled(text, (each.replace("\\", "\\\\").replace(quote, quote * 2) for each in texts))


def dollar_quoted(place: Place, body: str) -> str:
    tag = dollar_tag(place.token) if place.token.kind is Kind.DOLLAR_STRING else "$$"
    if tag in body + "$":
        # No text holds its own hash.
        tag = f"$q{blake2b(body.encode(), digest_size=16).hexdigest()}$"
    return apart(place) + tag + body + tag


def apart(place: Place) -> str:
    return " " if place.before.strip(" \t\r\n(,=") else ""


def check_escapes(pattern: re.Pattern[str], text: str, fillings: list[Filling]) -> None:
    holes = (match for match in pattern.finditer(text) if match[0].endswith(HOLE))
    for match, filling in zip(holes, fillings, strict=True):
        if match[1]:
            raise filling.refusal(
                "follows a backslash or an unfinished escape, which would change it. "
                "Write a backslash as \\\\"
            )


def check_inert(fillings: list[Filling]) -> None:
    for filling in fillings:
        if filling.guarded and not filling.value.chosen and not INERT.fullmatch(filling.value.text):
            raise filling.refusal(
                f"{filling.origin} and stands in text that is read again, by other rules than "
                "SQL's, so it may only be one plain word. Pass it as an argument: f('REF')"
            )


def check_length(name: str, filling: Filling) -> None:
    if not 0 < len(name.encode()) <= LONGEST_NAME:
        raise filling.refusal(
            f"makes a name that is empty or longer than {LONGEST_NAME} bytes, which Postgres "
            "would refuse or cut. If a string is meant, write 'REF'"
        )


def spellings(text: str) -> list[str]:
    return [text.replace("'", "''"), text.replace('"', '""'), text.translate(ESCAPES)]
