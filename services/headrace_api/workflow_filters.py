"""Which definitions are meant? Their lists, and what is done to many, choose them alike."""

from sqlalchemy import ColumnElement, func

from headrace.store.tables import definitions


def has_words(words: str) -> ColumnElement[bool]:
    """In its name or its description."""
    text = func.concat_ws(" ", definitions.c.name, definitions.c.summary["description"].astext)
    return func.strpos(func.lower(text), func.lower(words)) > 0
