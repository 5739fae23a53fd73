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
    columns="""
        SELECT 'main', t.name, c.name, c.type FROM main.sqlite_master t
        JOIN pragma_table_info(t.name, 'main') c WHERE lower(t.name) IN ({tables})
        AND t.type IN ('table', 'view') ORDER BY c.cid
    """,
    views="""
        SELECT 'main', name, sql FROM main.sqlite_master
        WHERE type = 'view' AND lower(name) IN ({tables})
    """,
    primary_key="SELECT name FROM pragma_table_info({table}, {schema}) WHERE pk > 0 ORDER BY pk",
)
