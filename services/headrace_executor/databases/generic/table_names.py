"""How is a table's name, as a user wrote it, written in a database's SQL?"""

import string

from headrace.definitions.fields import IDENTIFIER
from headrace.definitions.problems import quoted
from headrace.sqltext.table_names import Part, parts_of
from headrace_executor.databases.generic.session import Session
from headrace_executor.errors import JobError

FOLDING = {
    "postgres": str.maketrans(string.ascii_uppercase, string.ascii_lowercase),
    "oracle": str.maketrans(string.ascii_lowercase, string.ascii_uppercase),
}


def parts_in(table: str) -> list[Part]:
    try:
        return parts_of(table)
    except ValueError as error:
        raise JobError(f"the table {quoted(table)} {error}") from None


async def parts_for(session: Session, table: str) -> list[str]:
    """Its schema and name, in the case in which the database keeps them."""
    parts = parts_in(table)
    as_written, usual = [part.name for part in parts], [_folded(session, part) for part in parts]
    for name in usual:
        check_length(session, name)
    if usual == as_written or session.dialect.name != "postgres":
        return usual
    if await _finds_only(session, "to_regclass", as_written, usual):
        return as_written
    if len(parts) == 2 and await _finds_only(session, "to_regnamespace", as_written[:1], usual[:1]):
        return [as_written[0], usual[1]]
    return usual


async def _finds_only(session: Session, finder: str, parts: list[str], other: list[str]) -> bool:
    found, missing = (session.dialect.quote_text(sql_name(session, n)) for n in (parts, other))
    question = f"SELECT 1 WHERE {finder}({found}) IS NOT NULL AND {finder}({missing}) IS NULL"
    return bool(await session.rows_of(question))


def _folded(session: Session, part: Part) -> str:
    is_bare = not part.quoted and IDENTIFIER.fullmatch(part.name)
    return part.name.translate(FOLDING.get(session.dialect.name, {})) if is_bare else part.name


def check_length(session: Session, name: str) -> None:
    longest = session.dialect.longest_name
    if longest and len(name.encode()) > longest:
        raise JobError(
            f"the name {quoted(name)} is longer than the {longest} bytes that "
            f"{session.dialect.title} keeps"
        )


def sql_name(session: Session, parts: list[str]) -> str:
    return ".".join(map(session.dialect.quote_name, parts))


def mysql_text(text: str) -> str:
    """A literal that is the same in every `sql_mode`."""
    return f"_utf8mb4 X'{text.encode().hex()}'"


def mysql_schema(parts: list[str]) -> str:
    return mysql_text(parts[-2]) if len(parts) > 1 else "database()"
