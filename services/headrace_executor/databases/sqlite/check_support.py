"""SQLite lets one transaction write at a time, so its writers take turns anyway."""

from collections.abc import Collection

from headrace_executor.databases.generic.check_support import CheckSupport

LINKS = """
    SELECT type, 'main', tbl_name, sql FROM sqlite_master WHERE type IN ('view', 'trigger')
    UNION ALL SELECT 'cascade', 'main', "table", printf('"%w"', name)
    FROM sqlite_master, pragma_foreign_key_list(name)
    WHERE type = 'table' AND (
        on_delete NOT IN ('NO ACTION', 'RESTRICT') OR on_update NOT IN ('NO ACTION', 'RESTRICT')
    )
"""


class SqliteCheckSupport(CheckSupport):
    links = LINKS
    has_limit = True

    async def begin(self) -> None:
        """One that began by reading could not wait for its turn."""
        await self.session.execute("BEGIN IMMEDIATE")

    async def may_stage(self, table: str, columns: Collection[str]) -> bool:
        return True
