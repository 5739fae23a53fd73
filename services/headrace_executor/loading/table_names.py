"""Finds the table that a name means, as a user wrote it."""

from headrace.definitions.problems import quoted
from headrace.sqltext.table_names import Part, parts_of
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.stored_names import stored_parts
from headrace_executor.errors import JobError


def parts_in(table: str) -> list[Part]:
    try:
        return parts_of(table)
    except ValueError as error:
        raise JobError(f"the table {quoted(table)} {error}") from None


async def parts_for(session: Session, table: str) -> list[str]:
    """Its schema and name, in the case in which the database keeps them."""
    return await stored_parts(session, parts_in(table))
