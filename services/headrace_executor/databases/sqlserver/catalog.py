"""How SQL Server tells of its tables. Its collation may tell cases apart, even in these names."""

from headrace_executor.databases.generic.catalog import Catalog

CATALOG = Catalog(
    tables="""
        SELECT TABLE_SCHEMA, TABLE_NAME, CASE TABLE_TYPE WHEN 'VIEW' THEN 'view' ELSE 'table' END
        FROM INFORMATION_SCHEMA.TABLES
    """,
    current_schema="SELECT SCHEMA_NAME()",
    primary_key=Catalog().primary_key.upper().format(SCHEMA="{schema}", TABLE="{table}"),
)
