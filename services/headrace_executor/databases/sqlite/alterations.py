"""Changes a SQLite table, whose types have no limits to widen."""

from headrace_executor.databases.generic.alterations import Alterations


class SqliteAlterations(Alterations):
    async def filled_by_default(self) -> set[str]:
        names = ", ".join(map(self.session.dialect.quote_text, reversed(self.parts)))
        return await self._names(
            f"SELECT name FROM pragma_table_info({names}) "
            "WHERE dflt_value IS NOT NULL OR (pk AND upper(type) = 'INTEGER')"
        )
