"""Writes a table's name in a database's SQL."""

from headrace.definitions.problems import quoted
from headrace_executor.databases.generic.session import Session
from headrace_executor.errors import JobError


def check_length(session: Session, name: str) -> None:
    longest = session.dialect.longest_name
    if longest and len(name.encode()) > longest:
        raise JobError(
            f"the name {quoted(name)} is longer than the {longest} bytes that "
            f"{session.dialect.title} keeps"
        )


def sql_name(session: Session, parts: list[str]) -> str:
    return ".".join(map(session.dialect.quote_name, parts))
