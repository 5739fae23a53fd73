"""Writes a value into a URL so that it cannot change where the URL leads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import quote

from headrace.templates.quoting.holes import HOLE, Filling, Syntax, filled

# The scheme may hold colons of its own, as in jdbc:postgresql://.
PARTS = re.compile(
    r"(?P<scheme>[^/?#]*:|\s*)(?://(?P<user>[^/?#]*@)?(?P<host>[^/?#]*))?"
    r"(?P<path>[^?#]*)(?P<query>.*)",
    re.DOTALL,
)
HALF_AN_ESCAPE = re.compile(r"%[0-9a-fA-F]?\Z")
AN_ADDRESS = re.compile(r"\s*(?:[a-zA-Z][a-zA-Z0-9+.-]*://|/)")
# JDBC reads no escapes in `;key=value`, or in the login before an Oracle address.
VERBATIM = re.compile(r"\s*jdbc:(?:[^?;]*;|oracle:)", re.IGNORECASE)


class Part(Enum):
    SCHEME = auto()
    USER = auto()
    HOST = auto()
    PATH = auto()
    QUERY = auto()


@dataclass(frozen=True, slots=True)
class Place:
    part: Part
    opens: bool
    after_percent: bool
    verbatim: bool
    comment: bool = False


def places(text: str) -> list[Place]:
    parts = PARTS.findall(text)[0]
    kinds = [kind for kind, part in zip(Part, parts, strict=True) for _ in range(part.count(HOLE))]
    jdbc = VERBATIM.match(text)
    encoded_holes = jdbc[0].count(HOLE) if jdbc else len(kinds)
    return [
        Place(
            kind,
            index == 0 and not before.strip(),
            bool(HALF_AN_ESCAPE.search(before[-2:])),
            index >= encoded_holes,
        )
        for index, (kind, before) in enumerate(zip(kinds, text.split(HOLE), strict=False))
    ]


def as_code(place: Place, filling: Filling) -> str | None:
    value = filling.value
    addresses = place.opens or place.verbatim or place.part in (Part.SCHEME, Part.HOST)
    return value.text if addresses and (value.chosen or not value.outside) else None


def write(text: str, found: Sequence[Place], fillings: Sequence[Filling]) -> str:
    for place, filling in zip(found, fillings, strict=True):
        if place.part in (Part.SCHEME, Part.HOST) or (
            place.opens and AN_ADDRESS.match(filling.value.text)
        ):
            raise filling.refusal(
                "comes from outside, so it cannot give the scheme, host or port, or a whole path. "
                "Put it after a /, as in https://example.com/items/REF, "
                "or make it a parameter with `choices`"
            )
        if place.after_percent:
            raise filling.refusal("follows a %, which would change it. Write a percent sign as %25")
    in_path = [each for each, at in zip(fillings, found, strict=True) if at.part is Part.PATH]
    check_segments(PARTS.findall(text)[0][3], in_path)
    return filled(text, (encoded(filling.value.text) for filling in fillings))


def check_segments(path: str, fillings: Sequence[Filling]) -> None:
    """No encoding keeps `..` from climbing, or an empty segment from naming its parent."""
    rest = iter(fillings)
    for segment in path.split("/"):
        inside = [next(rest) for _ in range(segment.count(HOLE))]
        result = filled(segment, (encoded(filling.value.text) for filling in inside))
        outside = [each for each in inside if each.value.outside and not each.value.chosen]
        if outside and result.lower().replace("%2e", ".") in ("", ".", ".."):
            raise outside[0].refusal(
                "makes a part of the path that is empty or only dots, so the URL would lead "
                "elsewhere. Send such a value in the query, as in ?name=REF"
            )


def encoded(text: str) -> str:
    return quote(text, safe="*")  # so that a masked value is shown as ***


SYNTAX = Syntax(places, as_code, lambda code: False, write, lambda text: [encoded(text)])
