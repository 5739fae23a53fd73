"""What a JDBC driver's metadata tells of tables and functions, with no dialect's SQL."""

import re
from typing import Any

CHANGING_RULES = ("0", "2", "4")
"""DatabaseMetaData's CASCADE, SET NULL and SET DEFAULT."""
BUILT_IN = re.compile("SYS.*|INFORMATION_SCHEMA|PG_CATALOG|", re.IGNORECASE)


def records_of(result: Any) -> list[dict[str, str]]:
    """By their labels in upper case, of which an older driver has fewer."""
    with result:
        about, records = result.getMetaData(), []
        labels = [str(about.getColumnLabel(n + 1)).upper() for n in range(about.getColumnCount())]
        while result.next():
            records.append({label: result.getString(n) or "" for n, label in enumerate(labels, 1)})
    return records


def columns_of(link: Any, parts: list[str]) -> list[dict[str, str]]:
    """A name without a schema may also be found outside the session's own."""
    catalog, schema, table = [None, None, *parts][-3:]
    for place in [schema] if schema else [link.getSchema(), None]:
        found = records_of(link.getMetaData().getColumns(catalog, place, table, "%"))
        # The names were taken for patterns, in which _ is any character.
        if named := [
            c
            for c in found
            if is_named(c, "TABLE_NAME", table) and is_named(c, "TABLE_SCHEM", place)
        ]:
            return named
    return []


def is_named(record: dict[str, str], label: str, name: str | None) -> bool:
    return not (name and record[label]) or record[label].upper() == name.upper()


def generated_columns(link: Any, parts: list[str]) -> list[str]:
    columns = columns_of(link, parts)
    return [each["COLUMN_NAME"] for each in columns if each.get("IS_GENERATEDCOLUMN") == "YES"]


def cascading_tables(link: Any, parts: list[str]) -> list[str]:
    """Those whose rows a foreign key changes when this table's are deleted."""
    labels = ("TABLE_CAT", "TABLE_SCHEM", "TABLE_NAME")
    tables = {tuple(each[label] or None for label in labels) for each in columns_of(link, parts)}
    keys = (key for at in tables for key in records_of(link.getMetaData().getExportedKeys(*at)))
    return [key["FKTABLE_NAME"] for key in keys if key["DELETE_RULE"] in CHANGING_RULES]


def stored_functions(link: Any) -> list[str]:
    found = records_of(link.getMetaData().getFunctions(None, None, "%"))
    return [f["FUNCTION_NAME"] for f in found if not BUILT_IN.fullmatch(f["FUNCTION_SCHEM"])]
