"""How ClickHouse tells of its tables. Its databases count as schemas."""

from headrace_executor.databases.generic.catalog import Catalog

CATALOG = Catalog(
    # Reading a queue's table would take its messages away.
    tables="""
        SELECT database, name, multiIf(
            engine LIKE '%View', 'view',
            startsWith(name, '.inner'), 'part of a view',
            match(engine, 'MergeTree$|Log$|^Memory$') AND engine != 'FileLog', 'table',
            concat(engine, ' table'))
        FROM system.tables
        WHERE lower(database) NOT IN ('system', 'information_schema') AND NOT is_temporary
    """,
    current_schema="SELECT currentDatabase()",
    columns="""
        SELECT database, table, name, type FROM system.columns
        WHERE database IN ({schemas}) AND table IN ({tables}) ORDER BY position
    """,
    views="""
        SELECT database, name, as_select FROM system.tables
        WHERE database IN ({schemas}) AND name IN ({tables}) AND engine = 'View'
    """,
    primary_key="",  # it is not unique
)
