"""One process at a time has a DuckDB file open, so its writers take turns anyway."""

from collections.abc import Collection

from headrace_executor.databases.generic.check_support import CheckSupport


class DuckdbCheckSupport(CheckSupport):
    links = "SELECT 'view', schema_name, view_name, sql FROM duckdb_views() WHERE NOT internal"
    has_limit = True

    async def may_stage(self, table: str, columns: Collection[str]) -> bool:
        return True
