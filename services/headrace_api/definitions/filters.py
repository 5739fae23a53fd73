"""Which definitions are meant? Their lists, and what is done to many, choose them alike."""

from sqlalchemy import ColumnElement

from headrace.store.tables import definitions
from headrace_api.text_search import contains


def has_words(words: str) -> ColumnElement[bool]:
    """In its name or its description."""
    return contains(words, definitions.c.name, definitions.c.summary["description"].astext)
