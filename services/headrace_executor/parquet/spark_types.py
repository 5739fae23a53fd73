"""The types as which Spark reads a Parquet file's columns with no change to their values."""

from headrace_executor.parquet.nested_types import element_of, key_and_value_of, members_of
from headrace_executor.rows.column_names import in_backticks

ALSO_IN_JSON = {
    **{name: name for name in ("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT")},
    "UTINYINT": "SMALLINT",
    "USMALLINT": "INTEGER",
    "UINTEGER": "BIGINT",
    "UBIGINT": "DECIMAL(20,0)",
    "FLOAT": "FLOAT",
    "DOUBLE": "DOUBLE",
    "VARCHAR": "STRING",
    "DATE": "DATE",
}
"""By DuckDB's types: those that Spark also writes alike within JSON."""
PLAIN = ALSO_IN_JSON | {
    "BLOB": "BINARY",
    "TIMESTAMP": "TIMESTAMP_NTZ",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_LTZ",
}


def spark_type_of(declared: str, known: dict[str, str] = PLAIN) -> str | None:
    """None if there is none."""
    if element := element_of(declared):
        form, parts = "ARRAY<{}>", [("", element)]
    elif (pair := key_and_value_of(declared)) and pair[0] == "VARCHAR":
        form, parts = "MAP<STRING, {}>", [("", pair[1])]
    elif members := members_of(declared):
        form, parts = "STRUCT<{}>", [(f"{in_backticks(name)}: ", of) for name, of in members]
    else:
        return declared if declared.startswith("DECIMAL(") else known.get(declared)
    types = [(label, spark_type_of(of, ALSO_IN_JSON)) for label, of in parts]
    if not all(found for _, found in types):
        return None
    return form.format(", ".join(f"{label}{found}" for label, found in types))
