"""What a change reaches in MySQL and MariaDB: by foreign keys, and by triggers."""

import re

from headrace.definitions.problems import quoted
from headrace_executor.databases.generic import cascades
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.databases.mysql.literals import mysql_schema, mysql_text
from headrace_executor.errors import JobError

# The catalogue compares names without their case, even where the server tells them apart.
SAME = "lower({0}) = lower({1}) AND (@@lower_case_table_names OR CAST({0} AS BINARY) = {1})"
# Not `referential_constraints`, which leaves out the tables that the user may only read.
REFERRING = """
    SELECT table_schema, table_name, constraint_name, {is_itself},
        IF(CAST(table_schema AS BINARY) = database(), '', concat(table_schema, '.')),
        lower(referenced_column_name)
    FROM information_schema.key_column_usage WHERE {refers}
"""
# The rights beside SELECT that show a table's keys. CREATE, for one, does not.
REVEALING = re.compile(
    r"GRANT .*\b(?:ALL PRIVILEGES|INSERT|UPDATE|REFERENCES)\b.* ON (?:\*|[`\"](.+)[`\"])\.\* TO "
)
MISSING = "headrace_no_such_table"
DELETIONS = "SHOW SESSION STATUS LIKE 'Handler_delete'"


class MysqlCascades(cascades.Cascades):
    counts_twice = False
    """As MariaDB does with a row that it deletes from a partitioned table."""
    _deletions = 0

    async def is_referred_to(self) -> bool:
        return any(is_itself != "1" for _, _, _, is_itself, *_ in await self._foreign_keys())

    async def before_delete(self, statement: str, *, whole: bool) -> None:
        found = await self._referring("DELETE")
        cascades.refuse_foreign_keys(name for name, is_own, _ in found if not (whole and is_own))
        if not await self._sees_all_tables():
            raise unseen("deleting its rows")
        self._deletions = await self._deleted_so_far()

    async def after_delete(self, rows: int | None) -> int | None:
        """The session's count takes no right, whereas a trigger's text is hidden from most."""
        if await self._deleted_so_far() - self._deletions > (rows or 0) * (1 + self.counts_twice):
            cascades.refuse_triggers(["another table"])
        return rows

    async def before_merge(self, joined: str, changing: list[str]) -> None:
        session = self.session
        # The catalogue is slow to search, and a foreign key refers only to indexed columns.
        shown = await session.rows_of(f"SHOW KEYS FROM {sql_name(session, self.parts)}")
        if not (indexed := {row[4] for row in shown} & set(changing)):
            return
        names = {str(name).lower(): session.dialect.quote_name(str(name)) for name in indexed}

        async def changes(name: str) -> bool:
            same = f"CAST(t.{name} AS BINARY) <=> CAST(s.{name} AS BINARY)"
            return bool(await session.rows_of(f"SELECT 1 FROM {joined} WHERE NOT ({same}) LIMIT 1"))

        for table, _, column in await self._referring("UPDATE"):
            if column in names and await changes(names[column]):
                cascades.refuse_updates([table])
        unique = {str(row[4]).lower() for row in shown if row[1] == "0"} & set(names)
        if unique and not await self._sees_all_tables():
            for column in sorted(unique):
                if await changes(names[column]):
                    raise unseen(f"changing a value of its unique column {quoted(column)}")

    async def _sees_all_tables(self) -> bool:
        """Of the target's database. A user who may read them all is told that one is missing."""
        session = self.session
        try:
            await session.rows_of(f"SELECT 1 FROM {sql_name(session, [*self.parts[:-1], MISSING])}")
        except DatabaseError as error:
            if not error.refused:
                raise
            # A jar gives no code. In any language, only a denial names the user, as 'name'@'host'.
            if "'@'" in str(error):
                [(schema,)] = await session.rows_of(f"SELECT {mysql_schema(self.parts)}")
                shown = await session.rows_of("SHOW GRANTS")
                grants = filter(None, (REVEALING.match(str(line)) for (line,) in shown))
                return any(not g[1] or g[1].replace("\\", "") == schema for g in grants)
        return True

    async def _referring(self, change: str) -> list[tuple[str, bool, str]]:
        """For each column of each foreign key that acts on such a change: the key's table, whether
        that is the target, and the column that it refers to."""
        return [
            (f"{place}{table}", is_itself == "1", column)
            for schema, table, key, is_itself, place, column in await self._foreign_keys()
            if await self._acts([schema, table], key, change)
        ]

    async def _foreign_keys(self) -> list[list[str]]:
        def is_target(schema: str, table: str) -> str:
            pairs = ((schema, mysql_schema(self.parts)), (table, mysql_text(self.parts[-1])))
            return " AND ".join(SAME.format(*pair) for pair in pairs)

        question = REFERRING.format(
            is_itself=is_target("table_schema", "table_name"),
            refers=is_target("referenced_table_schema", "referenced_table_name"),
        )
        return [list(map(str, row)) for row in await self.session.rows_of(question)]

    async def _acts(self, table: list[str], key: str, change: str) -> bool:
        session = self.session
        try:
            [(_, definition)] = await session.rows_of(
                f"SHOW CREATE TABLE {sql_name(session, table)}"
            )
        except DatabaseError as error:
            if not error.refused:
                raise
            return True  # for all that this user can tell
        name = re.escape(key.replace("`", "``"))
        line = re.search(rf'^ *CONSTRAINT [`"]?{name}[`"]? FOREIGN KEY .*', str(definition), re.M)
        return not line or bool(re.search(f" ON {change} (?:CASCADE|SET )", line[0]))

    async def _deleted_so_far(self) -> int:
        [(_, count)] = await self.session.rows_of(DELETIONS)
        return int(count or 0)


def unseen(change: str) -> JobError:
    return JobError(
        f"{change} could also change other tables, through foreign keys that the server hides "
        "from this user. Let it see them, with GRANT REFERENCES ON the whole database, which "
        "shows no rows"
    )
