"""Finds the table that a name means, as a user wrote it."""

import string

from headrace.definitions.fields import IDENTIFIER
from headrace.definitions.problems import quoted
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.table_names import Part, parts_of
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import check_length
from headrace_executor.databases.registry import engine_of
from headrace_executor.errors import JobError

FOLDING = {
    "lower": str.maketrans(string.ascii_uppercase, string.ascii_lowercase),
    "upper": str.maketrans(string.ascii_lowercase, string.ascii_uppercase),
}


def parts_in(table: str) -> list[Part]:
    try:
        return parts_of(table)
    except ValueError as error:
        raise JobError(f"the table {quoted(table)} {error}") from None


async def parts_for(session: Session, table: str) -> list[str]:
    """Its schema and name, in the case in which the database keeps them."""
    parts = parts_in(table)
    written, folded = [part.name for part in parts], [_folded(session, part) for part in parts]
    for name in folded:
        check_length(session, name)
    if folded == written:
        return folded
    return await engine_of(session.dialect).stored_name(session, written, folded)


def _folded(session: Session, part: Part) -> str:
    is_bare = not part.quoted and IDENTIFIER.fullmatch(part.name)
    return in_own_case(session.dialect, part.name) if is_bare else part.name


def in_own_case(dialect: Dialect, name: str) -> str:
    """As the database keeps a name that was not quoted."""
    return name.translate(FOLDING.get(dialect.name_case, {}))
