"""Why a load may not replace a table's rows, in the same words for every database."""

from headrace_executor.errors import JobError
from headrace_executor.loading.transfer import counted


def would_erase(columns: str, table: str) -> JobError:
    return JobError(
        f"the source has no column {columns}, so replacing the rows of {table} would "
        "erase the values that it has there. If they may go, drop the column from the "
        "table, or list the others in `columns`"
    )


def not_covered(outside: int, rows: int) -> JobError:
    return JobError(
        f"`replace_where` does not cover {counted(outside)} of the {rows:,} to load, which "
        "each run would add again. Give the source a `where` that leaves such rows out"
    )
