"""The process that writes a Parquet file as CSV. A job made that file, so the api never parses it.

Cells are written as a query's table on DuckDB has them.
"""

import os
import re
import sys

import duckdb

from headrace.results import parquet_columns
from headrace.results.csv_export import as_csv

NOBODY = 65534
MOST_ROWS, MOST_BYTES = 2000, 1024 * 1024
SETTINGS = {"memory_limit": "1GB", "temp_directory": ""}
TEXTS = {
    "BLOB": r"'\x' || lower(hex({0}))",
    "FLOAT|DOUBLE": "CASE WHEN isnan({0}) THEN 'NaN' "
    "ELSE replace({0}::VARCHAR, 'inf', 'Infinity') END",
    "TIMESTAMP.*": r"regexp_replace(replace({0}::VARCHAR, ' ', 'T'), '\+00$', '+00:00')",
    r".*\]|(STRUCT|MAP)\(.*": "to_json({0})::VARCHAR",
}


def text_of(value: str, type_name: str) -> str:
    forms = (form for types, form in TEXTS.items() if re.fullmatch(types, type_name, re.DOTALL))
    return next(forms, "{0}::VARCHAR").format(value)


def write(link: duckdb.DuckDBPyConnection, file: str, *, exact: bool) -> None:
    schema, arrow = (link.sql(sql).fetchall() for sql in parquet_columns.questions(file))
    columns = parquet_columns.columns_of(schema, arrow)
    stored = parquet_columns.rows_of(file, schema)
    for column in columns:
        asked = f"SELECT 1 FROM {stored} WHERE {column.only_if or 'true'} LIMIT 1"
        if column.inexact and link.sql(asked).fetchall():
            sys.exit(f"its column {column.name!r} {column.inexact}")
    values = ", ".join(column.sql for column in columns)
    rows = link.sql(f"SELECT {values} FROM {stored}")
    types = list(map(str, rows.types))
    texts = ", ".join(text_of(f"#{number}", name) for number, name in enumerate(types, 1))
    named = [{"name": each.name, "type": name} for each, name in zip(columns, types, strict=True)]
    link.execute(rows.project(texts).sql_query())  # a relation would hold all of its rows at once
    count, header = 16, True
    while (batch := link.fetchmany(count)) or header:
        data = as_csv({"columns": named, "rows": batch}, exact=exact, header=header).text.encode()
        sys.stdout.buffer.write(data)
        count, header = max(1, min(MOST_ROWS, count * MOST_BYTES // len(data))), False


def main(path: str, form: str) -> None:
    link = duckdb.connect(config={**SETTINGS})
    link.execute(f"{parquet_columns.SET_UP}; SET enable_progress_bar = false")
    if os.geteuid() == 0:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    try:
        write(link, f"'{path}'", exact=form == "exact-csv")
    except duckdb.Error as error:
        sys.exit(str(error).partition("\n")[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
