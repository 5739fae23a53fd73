"""Spells out the characters in users' text that a terminal would obey."""

import re

# Control characters but for tab and newline, marks that reorder text, and stray bytes.
ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: object) -> str:
    """With whatever a terminal would obey spelt out, as `\\x1b`."""
    return ACTIVE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def one_line(text: object) -> str:
    return escape_controls(text).replace("\n", r"\n").replace("\t", r"\t")
