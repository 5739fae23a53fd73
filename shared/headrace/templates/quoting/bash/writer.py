"""Writes a value at each kind of place in a bash script.

No character of a value that means anything to bash is ever put in the script: each is written as
a `\\xHH` escape in `$'…'`. So even a place that was misjudged gives wrong text, never a command.
Where `$'…'` does not work, a variable is set that way before the first command.
"""

import re
from collections.abc import Sequence

from headrace.templates.quoting.bash.findings import Place, Quoting
from headrace.templates.quoting.bash.roles import text_for_role
from headrace.templates.quoting.holes import Edit, Filling, edited, filled

AWKWARD = re.compile(r"[^\w@%+=:,./* -]")
# Bash reads a word with `$'…'` in time that grows with the square of its length.
LONGEST_WORD = 8192
COMMENT_LINES = re.compile(r"(?:[ \t]*+(?:#[^\n]*+)?\n|(?!))*+")
# What ends each kind of quote before a value, and opens it again afterwards.
AROUND = {
    Quoting.SINGLE: ("'", "'"),
    Quoting.DOUBLE: ('"', '"'),
    Quoting.ANSI: ("'", "$'"),
}


def as_code(place: Place, filling: Filling) -> str | None:
    bare = place.quoting in (Quoting.BARE, Quoting.ARITHMETIC)
    return filling.value.text if bare and not filling.guarded else None


def write(text: str, places: Sequence[Place], fillings: Sequence[Filling]) -> str:
    variables: dict[str, str] = {}
    edits: dict[int, Edit] = {}
    values = []
    for place, filling in zip(places, fillings, strict=True):
        check_captor(place, filling)
        value = text_for_role(place, filling)
        spelled = in_place(place, value)
        if spelled is None:
            name = variables.setdefault(value, f"_headrace_{len(variables) + 1}")
            spelled = through_variable(place, name, filling)
            edits.update((edit.start, edit) for edit in place.unquote)
        values.append(spelled)
    script = filled(edited(text, edits.values()), values)
    # On the line of the first command, so that line numbers stay the author's.
    start = len(COMMENT_LINES.findall(script)[0]) if variables else 0
    settings = "".join(setting(name, value) for value, name in variables.items())
    return script[:start] + settings + script[start:]


def check_captor(place: Place, filling: Filling) -> None:
    if place.captor == "$":
        raise filling.refusal("follows a $, which would expand it. Write a dollar sign as \\$")
    if place.captor:
        raise filling.refusal(
            "follows a backslash, which would change it. For a backslash write '\\'REF; "
            "to leave a ${…} to bash, write it as $${…}"
        )


def in_place(place: Place, value: str) -> str | None:
    """The value as it is written at its place, or None if it must come from a variable."""
    if place.quoting is Quoting.ARITHMETIC:
        return value
    # In a here-document, a value must not help to spell the line that ends it.
    may_end = bool(place.around.delimiters) and value[:1] in place.around.delimiters
    if not AWKWARD.search(value) and not may_end:
        return plainly(place, value)
    if place.around.nested or place.quoting is Quoting.UNSURE or len(value) > LONGEST_WORD:
        return None
    closer, opener = AROUND.get(place.quoting, ("", ""))
    return f"{closer}$'{escaped(value)}'{opener}"


def plainly(place: Place, value: str) -> str | None:
    match place.quoting:
        case Quoting.BARE:
            in_range = place.before == ".." or place.after == ".."  # {1..5} takes no quotes
            unquoted = in_range and not place.after_name and re.fullmatch(r"-?[0-9]+", value)
            return value if unquoted else f"'{value}'"
        case Quoting.OPERAND:
            return f'"{value}"'
        case Quoting.ANSI:
            return f"'$'{value}'$'"
        case Quoting.UNSURE:
            return None if "/" in value and not place.around.delimiters else value
    if not place.after_name:
        return value
    return None if place.around.nested else f'""{value}'


def through_variable(place: Place, name: str, filling: Filling) -> str:
    if place.quoting is Quoting.UNSURE:
        raise filling.refusal(
            "stands where bash has no sure way to escape its value. Assign it first, as in "
            'value="REF", and use "$value" here; in a here-document, leave the delimiter unquoted'
        )
    # With `?`, a function that was exported to another shell fails instead of losing the value.
    expansion = f"${{{name}?}}"
    if place.quoting in (Quoting.DOUBLE, Quoting.DOCUMENT):
        return expansion
    closer, opener = AROUND.get(place.quoting, ("", ""))
    return f'{closer}"{expansion}"{opener}'


def setting(name: str, value: str) -> str:
    first, *rest = spellings(value) or [""]
    return f"{name}=$'{first}'; " + "".join(f"{name}+=$'{part}'; " for part in rest)


def escaped(text: str) -> str:
    return AWKWARD.sub(lambda char: "".join(f"\\x{byte:02x}" for byte in char[0].encode()), text)


def spellings(text: str) -> list[str]:
    return [escaped(text[at : at + LONGEST_WORD]) for at in range(0, len(text), LONGEST_WORD)]
