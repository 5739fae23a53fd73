"""How DuckDB tells of the tables in its file."""

from headrace_executor.databases.generic.catalog import Catalog

CATALOG = Catalog(
    tables="""
        SELECT table_schema, table_name, if(table_type = 'VIEW', 'view', 'table')
        FROM information_schema.tables WHERE table_catalog = current_database()
    """,
    hides_tables=False,
    current_schema="SELECT current_schema()",
    columns="""
        SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns()
        WHERE lower(database_name) = {database} AND lower(schema_name) IN ({schemas})
        AND lower(table_name) IN ({tables}) ORDER BY column_index
    """,
    views="""
        SELECT schema_name, view_name, sql FROM duckdb_views()
        WHERE lower(database_name) = {database} AND lower(schema_name) IN ({schemas})
        AND lower(view_name) IN ({tables})
    """,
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
