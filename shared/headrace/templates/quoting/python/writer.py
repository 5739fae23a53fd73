"""Writes a value at each kind of place in a Python script."""

import re
from collections.abc import Iterator, Sequence

from headrace.definitions.name_characters import LETTERS
from headrace.templates.quoting.holes import HOLE, NUMBER, Edit, Filling, decimal, edited, filled
from headrace.templates.quoting.python.reader import Place, String

# Once these are escaped, a value can end no string and open no field.
MARKS = str.maketrans({char: f"\\x{ord(char):02x}" for char in "'\"{}"})
JOINS_A_NUMBER = re.compile(rf"[{LETTERS}.\x00]")


def as_code(place: Place, filling: Filling) -> str | None:
    return None if place.string or filling.guarded else filling.value.text


def write(text: str, places: Sequence[Place], fillings: Sequence[Filling]) -> str:
    values = [
        in_string(text, place, place.string, filling)
        if place.string
        else number(text, place, filling)
        for place, filling in zip(places, fillings, strict=True)
    ]
    strings = {place.string for place in places if place.string and not place.string.nested}
    edits = (edit for string in strings if "r" in string.prefix for edit in cooked(text, string))
    return filled(edited(text, edits), values)


def number(text: str, place: Place, filling: Filling) -> str:
    if not NUMBER.fullmatch(filling.value.text):
        raise filling.refusal(
            f"{filling.origin} and stands bare in Python, but is not a number. "
            'Write "REF" for a string, or json.loads("REF") for a list or a map'
        )
    if JOINS_A_NUMBER.search(text[place.at - 1 : place.at] + text[place.at + 1 : place.at + 2]):
        raise filling.refusal(
            f"{filling.origin} and is joined to a name or a number. "
            'Set it apart, as in (REF), or write it in a string: "REF"'
        )
    numeral = decimal(filling.value.text)
    return f"({numeral})" if numeral.startswith("-") else numeral


def in_string(text: str, place: Place, string: String, filling: Filling) -> str:
    value = filling.value.text
    if not string.closed:
        raise filling.refusal("stands in a string that is never closed. Close it")
    if place.in_escape:
        raise filling.refusal(
            "follows a backslash or an unfinished escape, which would change it. "
            "Write a backslash as \\\\"
        )
    needs_filler = not value and touches_quotes(text, place, string)
    if not (string.nested or place.in_format):
        return "\\\n" if needs_filler else escaped(value, as_bytes="b" in string.prefix)
    # Before Python 3.12 no backslash may stand between an f-string's braces.
    if (
        not value.isprintable()
        or set(value) & set("\\'\"{}")
        or ("b" in string.prefix and not value.isascii())
        or needs_filler
        or (not value and text[place.at - 1] == "\\")
    ):
        raise filling.refusal(
            "stands between the braces of an f-string, where its value cannot be escaped. "
            'Assign it first, as in value = "REF", and use that name in the braces'
        )
    return value


def touches_quotes(text: str, place: Place, string: String) -> bool:
    """Whether, if the value is empty, the quotes around it could run together as a triple one."""
    before, after = text[max(place.at - 2, 0) : place.at], text[place.at + 1 : place.at + 3]
    quote = string.quote[0]
    if len(string.quote) == 1:
        return before.endswith((quote, HOLE)) and after == quote * 2
    opens = place.at == string.start + len(string.prefix) + 3
    return not opens and before.endswith(quote) and after.startswith((quote, HOLE))


def escaped(text: str, *, as_bytes: bool) -> str:
    """In ASCII alone, so that the script's declared encoding cannot change it."""
    if as_bytes:
        text = text.encode().decode("latin-1")
    return text.encode("unicode_escape").decode().translate(MARKS)


def cooked(text: str, string: String) -> Iterator[Edit]:
    """Rewrites a raw string, in which nothing can be escaped, as an ordinary one."""
    prefix = string.prefix.replace("r", "") or "u"  # it may be all that parts two quotes
    yield Edit(string.start, string.start + len(string.prefix), prefix)
    for start, end in string.escapes:
        held = text[start + 1 : end]
        if held.endswith(("\n", "\r")):
            yield Edit(start, end, "\\\\\\n\\" + held)
        else:
            yield Edit(start, end, "\\\\" + ("\\" + held if held in ("\\", "'", '"') else held))


def spellings(text: str) -> list[str]:
    return [escaped(text, as_bytes=False), escaped(text, as_bytes=True)]
