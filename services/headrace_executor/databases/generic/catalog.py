"""The queries by which a database tells of its tables. The defaults are standard SQL."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Catalog:
    """`{schema}` and `{table}` stand for quoted text, as does `{database}`, and `{schemas}` and
    `{tables}` for lists of it. An empty query is not asked.
    """

    tables: str = """
        SELECT table_schema, table_name,
            CASE WHEN table_type IN ('BASE TABLE', 'TABLE') THEN 'table' ELSE 'view' END
        FROM information_schema.tables
        WHERE lower(table_schema) NOT IN ('information_schema', 'sys')
    """
    """The schema and name of each, and a noun: `table`, or what else it is."""
    hides_tables: bool = True
    """It lists only those on which the user has a right."""
    current_schema: str = "SELECT current_schema"
    search_path: str = ""
    """The schemas in which a name is looked for, where that can be more than the current one."""
    columns: str = """
        SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS
        WHERE TABLE_SCHEMA IN ({schemas}) AND TABLE_NAME IN ({tables}) ORDER BY ORDINAL_POSITION
    """
    views: str = """
        SELECT TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION FROM INFORMATION_SCHEMA.VIEWS
        WHERE TABLE_SCHEMA IN ({schemas}) AND TABLE_NAME IN ({tables})
    """
    """Each with its query. That of a materialized one follows `CREATE MATERIALIZED VIEW x AS`."""
    side_effects: str = ""
    """What else a write to each may change: `PARENT` and a table that shows its rows too, or a
    verb such as `DELETE`, the kind of thing that it sets off, and that thing's name."""
    primary_key: str = """
        SELECT k.column_name FROM information_schema.table_constraints c
        JOIN information_schema.key_column_usage k ON k.constraint_name = c.constraint_name
            AND k.table_schema = c.table_schema AND k.table_name = c.table_name
        WHERE c.constraint_type = 'PRIMARY KEY' AND c.table_schema = {schema}
        AND c.table_name = {table} ORDER BY k.ordinal_position
    """
    parts: str = ""
    """For each table, those whose rows it shows too: two schemas and names, and whether the
    second is a `partition` or an `heir`."""
    heirs: str = ""
    """The schemas and names of the tables that inherit from one, however far."""
    foreign_keys: str = ""
    """For each: the schema and name of its table, and of the table that it refers to."""
    place: str = ""
    """One row, which two sessions share if a table's full name means the same to both."""
