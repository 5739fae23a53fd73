"""Finds a Postgres table whose name has capitals, though the user did not quote it."""

from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import sql_name


async def stored_name(session: Session, written: list[str], folded: list[str]) -> list[str]:
    if await _finds_only(session, "to_regclass", written, folded):
        return written
    if len(written) == 2 and await _finds_only(session, "to_regnamespace", written[:1], folded[:1]):
        return [written[0], folded[1]]
    return folded


async def _finds_only(session: Session, finder: str, parts: list[str], other: list[str]) -> bool:
    found, missing = (session.dialect.quote_text(sql_name(session, n)) for n in (parts, other))
    question = f"SELECT 1 WHERE {finder}({found}) IS NOT NULL AND {finder}({missing}) IS NULL"
    return bool(await session.rows_of(question))
