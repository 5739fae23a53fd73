"""Writes a replicated table of MySQL or MariaDB."""

from collections.abc import Mapping

from headrace_executor.databases.generic.change_writer import ChangeWriter, Stage
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.mysql.literals import mysql_schema, mysql_text
from headrace_executor.databases.mysql.types import demanded_key
from headrace_executor.databases.mysql.writer import STRICT
from headrace_executor.rows.columns import Column

SETTINGS = "SET foreign_key_checks = 0, time_zone = '+00:00', wait_timeout = 2147483"
TRIGGERS = """SELECT trigger_name FROM information_schema.triggers
    WHERE event_object_schema = {} AND event_object_table = {}"""


class MysqlChangeWriter(ChangeWriter):
    long_text = "longtext"
    table_options = "ENGINE=InnoDB DEFAULT CHARSET=utf8mb4"
    commits_ddl = True

    @classmethod
    async def set_up(cls, session: Session) -> None:
        await session.execute(STRICT)
        await session.execute(SETTINGS)

    async def look(self, keys: list[str]) -> None:
        parts = self.writer.parts
        await self._refuse_triggers(TRIGGERS.format(mysql_schema(parts), mysql_text(parts[-1])))

    async def create(self, columns: list[Column], keys: list[str]) -> None:
        """The writer only makes a temporary table, and leaves the real one for its commit."""
        writer = self.writer
        await writer.create(columns, keys)
        assert writer.creation
        await self.session.execute(f"DROP TEMPORARY TABLE {writer.table}")
        await self.session.execute(f"CREATE TABLE {self.table} {writer.creation.definition}")
        writer.table, writer.creation = self.table, None

    async def create_stage(self, name: str, columns: Mapping[str, str]) -> str:
        name = ".".join(self._quoted([*self.writer.parts[:-1], name]))
        key = "".join(f"({column})" for column in await demanded_key(self.session))
        await self.session.execute(
            f"CREATE TEMPORARY TABLE {name} {key} ENGINE=InnoDB {self._no_rows(columns)}"
        )
        return name

    async def delete(self, stage: Stage, table: str | None = None) -> int:
        """An alias cannot be deleted from while the connection names no database."""
        table, quote = table or self.table, self.session.dialect.quote_name
        same = (f"{table}.{quote(key)} = s.{quote(own)}" for key, own in stage.keys.items())
        return await self._changed(
            f"DELETE {table} FROM {table} JOIN {stage.name} AS s ON {' AND '.join(same)}"
        )
