"""Which loads can have `once`."""

from collections.abc import Iterator

from headrace.definitions.ends.target import Target
from headrace.definitions.problems import Fault
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import DUCKDB, MYSQL, POSTGRES, SQLITE, dialect_of

WITH_LEDGER = {each.name for each in (POSTGRES, MYSQL, DUCKDB, SQLITE)}
NO_TRANSACTION = "{} has no transaction in which loaded files could be recorded with their rows"
INSTEAD = (
    "Load Postgres, MySQL, DuckDB or SQLite, or remove it and have each run replace the rows of "
    "its own files"
)


def why_not_once(dialect: Dialect) -> str | None:
    if dialect.name in WITH_LEDGER:
        return None
    if dialect.loads_through_jar or dialect.is_guessed:
        return "Headrace cannot make the table of loaded files in this database"
    return NO_TRANSACTION.format(dialect.title)


def once_faults(target: Target, url: str, *, deletes: bool, is_hive: bool) -> Iterator[Fault]:
    """`url` is that of the target's connection, or empty if it is not known."""
    key, why = ("source", "once"), None
    if deletes:
        what = '"replace_where"' if target.replace_where else '"mode: overwrite"'
        message = (
            f'has "once", so {what} would delete the rows of files that it does not read again'
        )
        yield key, message, "Keep one of them"
    if is_hive or not target.part.about.is_database:
        why = NO_TRANSACTION.format("Hive" if is_hive else "a file")
    elif dialect := dialect_of(url):
        why = why_not_once(dialect)
    if why:
        yield key, f'cannot have "once": {why}', INSTEAD
