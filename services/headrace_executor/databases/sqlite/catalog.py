"""How SQLite tells of its tables, which are all in the schema `main`."""

from headrace_executor.databases.generic.catalog import Catalog

CATALOG = Catalog(
    tables="""
        SELECT schema, name, CASE type WHEN 'shadow' THEN 'part of a virtual table'
            WHEN 'virtual' THEN 'virtual table' ELSE type END
        FROM pragma_table_list WHERE schema = 'main' AND substr(name, 1, 7) <> 'sqlite_'
    """,
    hides_tables=False,
    current_schema="SELECT 'main'",
    primary_key="SELECT name FROM pragma_table_info({table}, {schema}) WHERE pk > 0 ORDER BY pk",
)
