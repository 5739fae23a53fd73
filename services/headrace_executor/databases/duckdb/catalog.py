"""How DuckDB tells of the tables in its file."""

from headrace_executor.databases.generic.catalog import Catalog

CATALOG = Catalog(
    tables="""
        SELECT table_schema, table_name, if(table_type = 'VIEW', 'view', 'table')
        FROM information_schema.tables WHERE table_catalog = current_database()
    """,
    hides_tables=False,
    current_schema="SELECT current_schema()",
    primary_key="""
        SELECT unnest(constraint_column_names) FROM duckdb_constraints()
        WHERE constraint_type = 'PRIMARY KEY' AND database_name = current_database()
        AND schema_name = {schema} AND table_name = {table}
    """,
    foreign_keys="""
        SELECT schema_name, table_name, schema_name, referenced_table FROM duckdb_constraints()
        WHERE constraint_type = 'FOREIGN KEY'
    """,
)
