"""How MySQL and MariaDB tell of their tables. Their databases count as schemas."""

from headrace_executor.databases.generic.catalog import Catalog
from headrace_executor.databases.mysql.types import ROW_ID

CATALOG = Catalog(
    tables="""
        SELECT table_schema, table_name, CASE table_type
            WHEN 'VIEW' THEN 'view' WHEN 'SEQUENCE' THEN 'sequence' ELSE 'table' END
        FROM information_schema.tables
        WHERE table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')
    """,
    current_schema="SELECT database()",
    columns=Catalog().columns.replace("DATA_TYPE", "COLUMN_TYPE"),
    primary_key=f"""
        SELECT column_name FROM information_schema.statistics
        WHERE table_schema = {{schema}} AND table_name = {{table}} AND index_name = 'PRIMARY'
        AND column_name <> '{ROW_ID}' ORDER BY seq_in_index
    """,
    foreign_keys="""
        SELECT table_schema, table_name, referenced_table_schema, referenced_table_name
        FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL
    """,
    place="SELECT @@hostname, @@port, @@datadir",
)
