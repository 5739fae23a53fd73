"""Changes a DuckDB table."""

from collections.abc import Sequence

from headrace_executor.databases.duckdb import types
from headrace_executor.databases.generic.alterations import Alterations
from headrace_executor.rows.columns import Column, Type
from headrace_executor.rows.widening import widened

OF_TABLE = "WHERE lower(table_name) = lower({table}) AND lower(schema_name) = lower({schema})"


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
        text, (*above, table) = self.session.dialect.quote_text, self.parts
        own = OF_TABLE.format(table=text(table), schema=text(above[-1] if above else "main"))
        if await self._names(f"SELECT index_name FROM duckdb_indexes() {own}"):
            return {c.name: "DuckDB changes no type in a table with an index" for c in widened}
        bound = await self._names(
            f"SELECT unnest(constraint_column_names) FROM duckdb_constraints() {own} "
            "AND constraint_type <> 'NOT NULL'"
        )
        why = "DuckDB does not change the type of a column in a key or a check"
        return {column.name: why for column in widened if column.name in bound}

    async def filled_by_default(self) -> set[str]:
        described = await self.session.rows_of(f"DESCRIBE {self.table}")
        return {str(name) for name, _, _, _, default, *_ in described if default}
