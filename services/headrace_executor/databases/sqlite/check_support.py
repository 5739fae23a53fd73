"""SQLite lets one transaction write at a time, so its writers take turns anyway."""

from collections.abc import Collection

from headrace_executor.databases.generic.check_support import CheckSupport


class SqliteCheckSupport(CheckSupport):
    links = (
        "SELECT type, 'main', tbl_name, sql FROM sqlite_master WHERE type IN ('view', 'trigger')"
    )
    has_limit = True

    async def begin(self) -> None:
        """One that began by reading could not wait for its turn."""
        await self.session.execute("BEGIN IMMEDIATE")

    async def may_stage(self, table: str, columns: Collection[str]) -> bool:
        return True
