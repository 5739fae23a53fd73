"""Changes a DuckDB table."""

from collections.abc import Sequence

from headrace_executor.databases.duckdb import types
from headrace_executor.databases.generic.alterations import Alterations, Change
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.rows.columns import Column, Type
from headrace_executor.rows.widening import widened

OF_TABLE = "WHERE lower(table_name) = lower({table}) AND lower(schema_name) = lower({schema})"
# What a copy of the table would lack, besides its primary key.
EXTRAS = """
    SELECT 1 FROM duckdb_tables() {own} AND comment IS NOT NULL
    UNION ALL SELECT 1 FROM duckdb_columns() {own} AND coalesce(column_default, comment) IS NOT NULL
    UNION ALL SELECT 1 FROM duckdb_constraints() {own}
        AND constraint_type NOT IN ('PRIMARY KEY', 'NOT NULL')
    UNION ALL SELECT 1 FROM duckdb_constraints() WHERE lower(referenced_table) = lower({table})
"""


class DuckdbAlterations(Alterations):
    async def make_schema(self) -> None:
        """In a name of two parts, the first may also be the database's."""
        *above, _ = self.parts
        databases = await self._names("SELECT lower(database_name) FROM duckdb_databases()")
        if above and not (len(above) == 1 and above[0].lower() in databases):
            schema = ".".join(map(self.quote, above))
            await self.session.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")

    def wider(self, column: Type, source: Type) -> Type | None:
        return widened(column, source, types.made_of)

    async def obstacles(self, widened: Sequence[Column]) -> dict[str, str]:
        own, table = self._own, self.session.dialect.quote_text(self.parts[-1])
        if await self._names(f"SELECT index_name FROM duckdb_indexes() {own}"):
            return {c.name: "DuckDB changes no type in a table with an index" for c in widened}
        if not await self._names(EXTRAS.format(own=own, table=table)):
            return {}
        bound = await self._constrained("<> 'NOT NULL'")
        why = "DuckDB does not change the type of a column in a key or a check"
        return {column.name: why for column in widened if column.name in bound}

    async def apply(self, change: Change) -> None:
        """DuckDB changes no type in a primary key, so the table is then made anew."""
        key = await self._constrained("= 'PRIMARY KEY'") if change.widened else []
        if not any(column.name in key for column in change.widened):
            await super().apply(change)
            return
        copy = sql_name(self.session, [*self.parts[:-1], "headrace_widened"])
        casts = ", ".join(
            f"CAST({self.quote(c.name)} AS {c.type.declared}) AS {self.quote(c.name)}"
            for c in change.widened
        )
        required = await self._constrained("= 'NOT NULL'")
        alter = f"ALTER TABLE {self.table}"
        for statement in (
            f"CREATE TABLE {copy} AS SELECT * REPLACE ({casts}) FROM {self.table}",
            f"DROP TABLE {self.table}",
            f"ALTER TABLE {copy} RENAME TO {self.quote(self.parts[-1])}",
            *map(self.adding, change.added),
            *(f"{alter} ALTER {self.quote(name)} SET NOT NULL" for name in required),
            f"{alter} ADD PRIMARY KEY ({', '.join(map(self.quote, key))})",
        ):
            await self.session.execute(statement)

    async def filled_by_default(self) -> set[str]:
        described = await self.session.rows_of(f"DESCRIBE {self.table}")
        return {str(name) for name, _, _, _, default, *_ in described if default}

    @property
    def _own(self) -> str:
        text, (*above, table) = self.session.dialect.quote_text, self.parts
        return OF_TABLE.format(table=text(table), schema=text(above[-1] if above else "main"))

    async def _constrained(self, kind: str) -> list[str]:
        found = await self.session.rows_of(
            f"SELECT unnest(constraint_column_names) FROM duckdb_constraints() {self._own} "
            f"AND constraint_type {kind}"
        )
        return [str(name) for (name,) in found]
