"""Writes a replicated table of Postgres, in the role in which a subscription does."""

import contextlib
from collections.abc import Mapping

from headrace_executor.databases.generic.change_writer import ChangeWriter
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.errors import JobError

TRAITS = """
    WITH tree AS (
        SELECT {table}::regclass AS part UNION SELECT relid FROM pg_partition_tree({table})
    )
    SELECT relkind = 'p' OR relkind = 'r' AND NOT EXISTS (
        SELECT FROM pg_inherits WHERE inhparent = c.oid
    ), current_setting('session_replication_role') <> 'replica' AND (relhasrules OR EXISTS (
        SELECT FROM pg_trigger JOIN tree ON tgrelid = part
        WHERE tgenabled = 'O' AND tgfoid <> 'unique_key_recheck'::regproc
    )), NOT EXISTS (
        SELECT FROM pg_index JOIN tree ON indrelid = part
        WHERE indisexclusion OR indisunique AND NOT {keys} <@ ARRAY(
            SELECT attname::text FROM pg_attribute
            WHERE attrelid = part AND attnum = ANY((indkey::int2[])[0:indnkeyatts - 1])
        )
    ) AND NOT EXISTS (
        SELECT FROM pg_attribute WHERE attrelid = c.oid AND attidentity = 'a'
        AND NOT attisdropped AND attname <> ALL({keys})
    ), quote_ident(current_user)
    FROM pg_class c WHERE oid = {table}::regclass
"""
# Nothing vacuums a temporary table, and each TRUNCATE leaves dead rows in the catalog.
MOST_DEAD_ROWS = 2000


class PostgresChangeWriter(ChangeWriter):
    overriding = "OVERRIDING SYSTEM VALUE"
    _dead_rows: Mapping[str, int] = {}

    @classmethod
    async def set_up(cls, session: Session) -> None:
        await session.execute("SET jit = off")
        with contextlib.suppress(DatabaseError):  # only a table with triggers needs it
            await session.execute("SET session_replication_role = replica")

    async def look(self, keys: list[str]) -> None:
        text = self.session.dialect.quote_text
        question = TRAITS.format(
            table=text(self.table), keys=f"ARRAY[{', '.join(map(text, keys))}]"
        )
        [(is_table, has_triggers, has_one_key, user)] = await self.session.rows_of(question)
        if is_table != "t":
            raise JobError("it is a view, a foreign table or one that others inherit from")
        if has_triggers == "t":
            raise JobError(
                "it has foreign keys, triggers or rules, which must be off while it is written. "
                "Drop them, or have an administrator of the target run:\n"
                f"GRANT SET ON PARAMETER session_replication_role TO {user};"
            )
        self.updates_in_place = has_one_key == "t"

    async def create_stage(self, name: str, columns: Mapping[str, str]) -> str:
        return await super().create_stage(f"pg_temp.{name}", columns)

    async def clear_stage(self, name: str, rows: int) -> None:
        dead = self._dead_rows.get(name, 0) + rows
        self._dead_rows = {**self._dead_rows, name: dead if dead < MOST_DEAD_ROWS else 0}
        await self.session.execute(
            f"{'DELETE FROM' if dead < MOST_DEAD_ROWS else 'TRUNCATE'} {name}"
        )
