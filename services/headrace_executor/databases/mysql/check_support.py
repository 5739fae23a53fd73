"""MySQL takes its snapshot at a transaction's first read, so the turn must come before that."""

import contextlib
from collections.abc import AsyncIterator, Collection

from headrace.service.cancellation import is_cancelling
from headrace_executor.databases.generic.check_support import CheckSupport, Name
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.mysql.literals import mysql_text

LINKS = """
    SELECT 'view', table_schema, table_name, view_definition FROM information_schema.views
    WHERE lower(table_schema) IN ({schemas})
    UNION ALL SELECT 'trigger', event_object_schema, event_object_table, action_statement
    FROM information_schema.triggers WHERE lower(event_object_schema) IN ({schemas})
    UNION ALL SELECT 'routine', routine_schema, routine_name, routine_definition
    FROM information_schema.routines WHERE lower(routine_schema) IN ({schemas})
    UNION ALL SELECT 'cascade', unique_constraint_schema, referenced_table_name,
        concat('`', replace(constraint_schema, '`', '``'), '`.`',
            replace(table_name, '`', '``'), '`')
    FROM information_schema.referential_constraints WHERE lower(constraint_schema) IN ({schemas})
    AND concat(delete_rule, update_rule) REGEXP 'CASCADE|SET'
"""


class MysqlCheckSupport(CheckSupport):
    links = LINKS
    has_limit = True

    async def take_turn(self, table: Name) -> None:
        """It lasts as long as the session."""
        name = f"concat('headrace-check-', md5({mysql_text('.'.join(table).lower())}))"
        if await self.session.rows_of(f"SELECT 1 FROM DUAL WHERE GET_LOCK({name}, 31536000) = 1"):
            return
        raise DatabaseError("the server has refused the lock by which its writers take turns")

    @contextlib.asynccontextmanager
    async def reading(self, schemas: list[str]) -> AsyncIterator[None]:
        """A function may write whatever it declares, so that is rolled back."""
        session, is_within = self.session, self.session.in_transaction
        [(before,)] = await session.rows_of("SELECT database()")
        if moves := bool(schemas) and before != schemas[0]:
            await session.execute(f"USE {session.dialect.quote_name(schemas[0])}")
        await session.execute("SAVEPOINT headrace_check" if is_within else "START TRANSACTION")
        try:
            yield
        finally:
            if not is_cancelling():
                await session.execute("ROLLBACK" + " TO SAVEPOINT headrace_check" * is_within)
                if moves and before:
                    await session.execute(f"USE {session.dialect.quote_name(before)}")

    async def may_stage(self, table: str, columns: Collection[str]) -> bool:
        """A copy of an AUTO_INCREMENT column would refuse the NULL that the table takes."""
        numbered = f"SHOW COLUMNS FROM {table} WHERE Extra LIKE '%auto_increment%'"
        if any(name in columns for name, *_ in await self.session.rows_of(numbered)):
            return False
        try:
            await self.session.execute("CREATE TEMPORARY TABLE headrace_trial (n int PRIMARY KEY)")
        except DatabaseError as error:
            if not error.refused:
                raise
            return False
        await self.session.execute("DROP TEMPORARY TABLE headrace_trial")
        return True
