"""Writes a replicated table of DuckDB."""

from headrace_executor.databases.generic.change_writer import ChangeWriter
from headrace_executor.errors import JobError

FOREIGN_KEYS = """
    SELECT 1 FROM duckdb_constraints() WHERE constraint_type = 'FOREIGN KEY'
    AND lower(schema_name) = lower({schema})
    AND lower({table}) IN (lower(table_name), lower(referenced_table))
"""


class DuckdbChangeWriter(ChangeWriter):
    async def look(self, keys: list[str]) -> None:
        *above, table = map(self.session.dialect.quote_text, self.writer.parts)
        schema = above[-1] if above else "current_schema()"
        if await self.session.rows_of(FOREIGN_KEYS.format(schema=schema, table=table)):
            raise JobError("it is part of a foreign key, which DuckDB cannot turn off. Drop that")
