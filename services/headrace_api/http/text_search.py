"""Compares text ignoring case, in every script.

Postgres's `lower` and `ILIKE` follow the database's locale, which may know only ASCII. So the text
becomes a regular expression that lists each letter's cases.
"""

import json
import re
import unicodedata
from collections import defaultdict
from functools import cache
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import ColumnElement, Text, and_, cast, func, or_, true

from headrace.store.tables import definitions

LAST_WITH_CASE = 0x1E943

Search = Annotated[
    str, Field(max_length=1000, description="Only those with each of its words, in any case")
]


@cache
def letters_by_folding() -> dict[str, list[str]]:
    letters = defaultdict(list)
    for letter in map(chr, range(LAST_WITH_CASE + 1)):
        if letter.lower() != letter.upper():
            letters[letter.casefold()].append(letter)
    return dict(letters)


def cases_of(text: str) -> list[list[str]]:
    composed = unicodedata.normalize("NFC", text)
    return [letters_by_folding().get(each.casefold(), [each]) for each in composed]


def pattern_of(text: str) -> str:
    return "".join(f"[{''.join(map(re.escape, cases))}]" for cases in cases_of(text))


def contains(search: str | None, *columns: ColumnElement[Any]) -> ColumnElement[bool]:
    """Each word is in one of the columns. No text is in everything."""
    if not search:
        return true()
    patterns = map(pattern_of, search.split() or [search])  # a stray space must not choose all
    return and_(*(or_(*(column.regexp_match(each) for column in columns)) for each in patterns))


def json_contains(search: str, column: ColumnElement[Any]) -> ColumnElement[bool]:
    """In its values, as `json.dumps` wrote them. A cast to JSONB would fail on a NUL."""
    escaped = ((re.escape(json.dumps(each)[1:-1]) for each in cases) for cases in cases_of(search))
    values = func.regexp_replace(cast(column, Text), '"[a-z_]+": ', "", "g")
    return values.regexp_match("".join(f"(?:{'|'.join(cases)})" for cases in escaped))


def is_named(column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """The whole name, in any case."""
    return (column == name) | column.regexp_match(f"^{pattern_of(name)}$")


def has_words(words: str) -> ColumnElement[bool]:
    """Of a definition: in its name or its description."""
    return contains(words, definitions.c.name, definitions.c.summary["description"].astext)
