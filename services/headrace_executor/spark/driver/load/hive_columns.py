"""Checks what a Hive table can keep, and writes the SQL for each of its columns."""

from typing import Any

from headrace_executor.rows.column_names import in_backticks, in_quotes
from headrace_executor.spark.driver.channel import Failure
from headrace_executor.spark.driver.load.cells import Cell, Shape, shape_of_field
from headrace_executor.spark.driver.load.failures import index_of
from headrace_executor.spark.driver.load.values import Checks, TextParser, natural

ADVICE = "Change the column's type, or cut the value with a `transform`"
EXACT = ("parquet", "orc", "avro")
DELIMITED = "LazySimpleSerDe"


def check_table(name: str, about: dict[str, Any]) -> None:
    if about["type"] == "VIEW":
        raise Failure(f"{name} is a view. Load a table")
    if about.get("table_properties", {}).get("transactional", "").lower() == "true":
        raise Failure(f"{name} is a transactional table, which Spark cannot write")
    if not (format_of(about).endswith(DELIMITED) or is_exact(about)):
        raise Failure(
            f"{name} is stored as {format_of(about)}, which may change values. Load a table of "
            "Parquet, ORC, Avro or Hive's delimited text"
        )


def format_of(about: dict[str, Any]) -> str:
    return str(about["serde_library" if about["provider"].lower() == "hive" else "provider"])


def is_exact(about: dict[str, Any]) -> bool:
    return any(word in format_of(about).lower() for word in EXACT)


def created(cell: Cell) -> str:
    """Hive has one kind of timestamp, and no times or intervals."""
    is_own = cell.value and cell.shape["kind"] in ("JSON", "INTEGER")
    declared = cell.type if is_own else natural(cell.shape)["declared"]
    name = in_backticks("_".join(cell.name.split()))
    return f"{name} {declared.replace('timestamp_ntz', 'timestamp')}"


def values(cells: list[Cell], fields: list[Any], table: str, about: dict[str, Any]) -> list[str]:
    """SQL for each column that is loaded, under its name."""
    names = [field.name for field in fields]
    chosen = [fields[index_of(cell.name, names, f"the table {table}")] for cell in cells]
    found = []
    for cell, field in zip(cells, chosen, strict=True):
        if chosen.count(field) > 1:
            raise Failure(f'several columns would all go into the column "{field.name}"')
        shape = shape_of_field(field)
        column = f'the column "{field.name}" ({shape["declared"]}) of {table}'
        parser = TextParser(column, ADVICE)
        if cell.type == shape["declared"]:
            value = cell.value
        elif is_readable(shape):
            value = parser.value(cell.text, cell.shape, shape)
        else:
            raise Failure(f"{column} takes only its own type. Make that with a `transform`")
        if checks := storage_checks(value, field.name, shape, about):
            value = parser.checked(cell.text, value, checks)
        found.append(f"{value} AS {in_backticks(field.name)}")
    return found


def is_readable(shape: Shape) -> bool:
    if shape["kind"] == "ARRAY":
        return is_readable(shape["element"])
    return shape["kind"] not in ("JSON", "TIME", "INTERVAL")


def storage_checks(value: str, name: str, shape: Shape, about: dict[str, Any]) -> Checks:
    if name in about.get("partition_columns", ()):
        is_null = f"cast({value} AS string) IN ('', '__HIVE_DEFAULT_PARTITION__')"
        return [(is_null, "would become NULL in a partition's name")]
    if not about or is_exact(about) or shape["kind"] == "BYTES":
        return []
    if shape["kind"] in ("ARRAY", "JSON"):
        raise Failure(f'delimited text may change the values of "{name}". Load Parquet or ORC')
    settings = about.get("table_properties", {}) | about.get("storage_properties", {})
    given = settings.get("field.delim", settings.get("serialization.format", "1"))
    delimiter = int(given) if given.isdecimal() else ord(given[0])
    null = in_quotes(settings.get("serialization.null.format", "\\N"))
    text = f"cast({value} AS string)"
    ends = rf"{text} RLIKE r'[\n\r\x{{{delimiter:x}}}]'"
    return [
        (ends, "holds a line break or the delimiter of the table's files"),
        (f"{text} = {null}", "would be read as NULL"),
    ]
