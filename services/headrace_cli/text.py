"""How does users' text reach a terminal without acting on it?"""

import re
import sys

# Control characters but for tab and newline, marks that reorder text, and stray bytes.
ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: object) -> str:
    """With whatever a terminal would obey spelt out, as `\\x1b`."""
    return ACTIVE.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def one_line(text: object) -> str:
    return inert(text).replace("\n", r"\n").replace("\t", r"\t")


def say(text: object = "") -> None:
    print(inert(text), flush=True)


def remark(text: object) -> None:
    """For the person, not for whatever reads the output."""
    print(inert(text), file=sys.stderr, flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
