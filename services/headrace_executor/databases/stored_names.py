"""Gives a table's name in the case in which its database keeps it."""

import string

from headrace.definitions.fields import IDENTIFIER
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.table_names import Part
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import check_length
from headrace_executor.databases.registry import engine_of

FOLDING = {
    "lower": str.maketrans(string.ascii_uppercase, string.ascii_lowercase),
    "upper": str.maketrans(string.ascii_lowercase, string.ascii_uppercase),
}


async def stored_parts(session: Session, parts: list[Part]) -> list[str]:
    written, folded = (
        [part.name for part in parts],
        [folded_part(session.dialect, part) for part in parts],
    )
    for name in folded:
        check_length(session, name)
    if folded == written:
        return folded
    return await engine_of(session.dialect).stored_name(session, written, folded)


def folded_part(dialect: Dialect, part: Part) -> str:
    is_bare = not part.quoted and IDENTIFIER.fullmatch(part.name)
    return in_own_case(dialect, part.name) if is_bare else part.name


def in_own_case(dialect: Dialect, name: str) -> str:
    """As the database keeps a name that was not quoted."""
    return name.translate(FOLDING.get(dialect.name_case, {}))
