"""INT96, the instants of Spark, Hive and Impala. They have nanoseconds, and years up to 9999.

The conditions are on a column that DuckDB reads as a struct of `date` and `time`.
"""

from headrace.results.parquet_columns import ParquetColumn

NAME = "INT96"
TOO_FAR = "has INT96 times outside the years 1678 to 2261, in a file that uses their nanoseconds"


def has_nanoseconds(column: ParquetColumn) -> str:
    if column.stored_as == (NAME,):
        return f"nanosecond({column.sql}.time) % 1000 <> 0"
    return rf"regexp_matches({column.sql}::VARCHAR, ':\d\d\.\d{{7}}')"


def is_far(column: ParquetColumn) -> str:
    """As nanoseconds, DuckDB would read such a time as NULL."""
    years = rf"regexp_extract_all({column.sql}::VARCHAR, '''date'': (\d+)', 1)"
    return f"list_bool_or([year::INTEGER NOT BETWEEN 1678 AND 2261 FOR year IN {years}])"


def as_instants(column: ParquetColumn, *, is_fine: bool) -> ParquetColumn:
    zoned = "{}::TIMESTAMPTZ_NS" if is_fine else "make_timestamptz(epoch_us({}))"
    return column._replace(sql=zoned.format(column.sql)) if column.stored_as == (NAME,) else column
