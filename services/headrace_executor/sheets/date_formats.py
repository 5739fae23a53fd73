"""Turns a Java date pattern into a regular expression."""

import re

from headrace.templates.dates.patterns import Field, parse_pattern
from headrace_executor.sheets.values.dates import THEN_CLOCK, ZONE

FIELDS = {
    **dict.fromkeys("dHhms", r"\d\d?"),
    **dict.fromkeys("yY", r"\d{4}"),
    **dict.fromkeys("XZ", ZONE),
    "M": r"\d\d?",
    "S": r"\d{1,6}",
    "a": "[AP]M",
    "E": "[a-z]+",
}
GROUPS = {"Y": "y", "h": "H", "S": "fraction", "X": "zone", "Z": "zone"}


def expression_for(date_format: str) -> str:
    """A pattern with no time of day also reads dates that have one."""
    parts = parse_pattern(date_format)
    pieces = []
    for before, part, after in zip(("", *parts), parts, (*parts[1:], ""), strict=False):
        if isinstance(part, str):
            pieces.append(re.escape(part))
            continue
        form = FIELDS[part.letter]
        if part.letter == "M" and part.width > 2:
            form = "[a-z]{3,9}"
        elif part in (("y", 2), ("Y", 2)):
            form = r"\d\d"
        elif isinstance(before, Field) or isinstance(after, Field):
            form = form.replace(r"\d\d?", r"\d\d" if part.width > 1 else r"\d\d?")
        pieces.append(f"(?P<{GROUPS.get(part.letter, part.letter)}>{form})")
    timed = any(isinstance(part, Field) and part.letter in "HhmsSaXZ" for part in parts)
    return "".join(pieces) + ("" if timed else THEN_CLOCK)
