"""What a change reaches in MySQL and MariaDB: by foreign keys, and by triggers."""

from headrace_executor.loading.cascades import cascades
from headrace_executor.loading.naming import mysql_schema, mysql_text, sql_name

# The catalogue compares names without their case, even where the server tells them apart.
SAME = "lower({0}) = lower({1}) AND (@@lower_case_table_names OR CAST({0} AS BINARY) = {1})"
REFERRING = """
    SELECT constraint_schema, table_name, constraint_name, {is_itself},
        IF(CAST(constraint_schema AS BINARY) = database(), '', concat(constraint_schema, '.'))
    FROM information_schema.referential_constraints
    WHERE {refers} AND {rule} NOT IN ('RESTRICT', 'NO ACTION')
"""
REFERRED = """
    SELECT lower(referenced_column_name) FROM information_schema.key_column_usage
    WHERE table_schema = {} AND table_name = {} AND constraint_name = {}
"""
DELETIONS = "SHOW SESSION STATUS LIKE 'Handler_delete'"


class MysqlCascades(cascades.Cascades):
    counts_twice = False
    """As MariaDB does with a row that it deletes from a partitioned table."""
    _deletions = 0

    async def before_delete(self, statement: str, *, whole: bool) -> None:
        found = await self._referring("delete_rule")
        cascades.refuse_foreign_keys(name for name, is_own, _ in found if not (whole and is_own))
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
        for table, _, constraint in await self._referring("update_rule"):
            found = await session.rows_of(REFERRED.format(*map(mysql_text, constraint)))
            referred = [name for name in indexed if (str(name).lower(),) in map(tuple, found)]
            same = " AND ".join(
                f"CAST(t.{name} AS BINARY) <=> CAST(s.{name} AS BINARY)"
                for name in (session.dialect.quote_name(str(name)) for name in referred)
            )
            if same and await session.rows_of(f"SELECT 1 FROM {joined} WHERE NOT ({same}) LIMIT 1"):
                cascades.refuse_updates([table])

    async def _referring(self, rule: str) -> list[tuple[str, bool, list[str]]]:
        """For each foreign key that acts: its table, whether that is the target, and its names."""

        def is_target(schema: str, table: str) -> str:
            pairs = ((schema, mysql_schema(self.parts)), (table, mysql_text(self.parts[-1])))
            return " AND ".join(SAME.format(*pair) for pair in pairs)

        question = REFERRING.format(
            is_itself=is_target("constraint_schema", "table_name"),
            refers=is_target("unique_constraint_schema", "referenced_table_name"),
            rule=rule,
        )
        return [
            (f"{place}{names[1]}", is_itself == "1", list(map(str, names)))
            for *names, is_itself, place in await self.session.rows_of(question)
        ]

    async def _deleted_so_far(self) -> int:
        [(_, count)] = await self.session.rows_of(DELETIONS)
        return int(count or 0)
