"""Writes a replicated table of SQLite, which enforces no foreign key unless it is asked to."""

from headrace_executor.databases.generic.change_writer import ChangeWriter, Stage

TRIGGERS = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = {} COLLATE NOCASE"


class SqliteChangeWriter(ChangeWriter):
    async def look(self, keys: list[str]) -> None:
        table = self.session.dialect.quote_text(self.writer.parts[-1])
        await self._refuse_triggers(TRIGGERS.format(table))

    async def delete(self, stage: Stage, table: str | None = None) -> int:
        keys, own = (", ".join(self._quoted([*each])) for each in (stage.keys, stage.keys.values()))
        return await self._changed(
            f"DELETE FROM {table or self.table} WHERE ({keys}) IN (SELECT {own} FROM {stage.name})"
        )
