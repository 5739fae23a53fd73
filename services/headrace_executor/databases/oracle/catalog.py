"""How Oracle tells of its tables. Its users count as schemas."""

from headrace_executor.databases.generic.catalog import Catalog

CATALOG = Catalog(
    tables="""
        SELECT owner, object_name, lower(min(object_type)) FROM all_objects
        WHERE object_type IN ('TABLE', 'VIEW', 'MATERIALIZED VIEW') AND oracle_maintained = 'N'
        AND generated = 'N' AND secondary = 'N' AND temporary = 'N' GROUP BY owner, object_name
    """,
    current_schema="SELECT sys_context('USERENV', 'CURRENT_SCHEMA') FROM dual",
    columns="",
    views="",
    primary_key="""
        SELECT k.column_name FROM all_constraints c JOIN all_cons_columns k
        ON k.owner = c.owner AND k.constraint_name = c.constraint_name
        WHERE c.constraint_type = 'P' AND c.owner = {schema} AND c.table_name = {table}
        ORDER BY k.position
    """,
)
