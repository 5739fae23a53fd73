"""What a change reaches in SQLite: by triggers, and by foreign keys where they are switched on."""

import re
from collections import Counter
from collections.abc import Iterable

from headrace_executor.databases.generic import cascades
from headrace_executor.databases.generic.session import Session

REFERRING = """
    SELECT name FROM sqlite_master, pragma_foreign_key_list(name), pragma_foreign_keys
    WHERE foreign_keys AND type = 'table' AND lower("table") = lower({})
    AND on_delete NOT IN ('RESTRICT', 'NO ACTION')
"""
SCHEMA = """
    SELECT type, lower(name), lower(tbl_name), lower(sql) FROM sqlite_master
    WHERE type IN ('trigger', 'view') OR (type = 'table' AND rootpage > 0)
"""


class SqliteCascades(cascades.Cascades):
    def __init__(self, session: Session, parts: list[str]) -> None:
        super().__init__(session, parts)
        self._own: set[str] = set()
        self._before = Counter[str]()

    async def before_delete(self, statement: str, *, whole: bool) -> None:
        name = self.parts[-1].lower()
        found = await self.session.rows_of(REFERRING.format(self.session.dialect.quote_text(name)))
        cascades.refuse_foreign_keys(t for (t,) in found if not (whole and str(t).lower() == name))
        schema = [tuple(map(str, row)) for row in await self.session.rows_of(SCHEMA)]
        if not any(kind == "trigger" and table == name for kind, _, table, _ in schema):
            return
        names = [each for kind, each, _, _ in schema if kind != "trigger"]
        views = {each: sql for kind, each, _, sql in schema if kind == "view"}
        unread = {name}
        while unread:
            self._own |= unread
            unread = named_in((views.get(each, "") for each in unread), names) - self._own
        triggers = (sql for kind, _, _, sql in schema if kind == "trigger")
        self._before = await self._counts(named_in(triggers, names) - set(views))

    async def after_delete(self, rows: int | None) -> int | None:
        """SQLite does not count what the trigger of a view deletes."""
        lost = self._before - await self._counts(self._before)
        cascades.refuse_triggers(set(lost) - self._own)
        if lost[self.parts[-1].lower()] > (rows or 0):
            cascades.refuse_triggers([cascades.OUTSIDE])
        return rows or lost.total()

    async def _counts(self, tables: Iterable[str]) -> Counter[str]:
        counts = Counter[str]()
        for table in tables:
            name = self.session.dialect.quote_name(table)
            [(count,)] = await self.session.rows_of(f"SELECT count(*) FROM {name}")
            counts[table] = int(count or 0)
        return counts


def named_in(statements: Iterable[str], names: list[str]) -> set[str]:
    text = " ".join(statements)
    return {name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)}
