"""Writes the SQL that finds a check's bad rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from headrace.definitions.problems import listed, quoted
from headrace.sqltext.dialect import Dialect
from headrace_executor.errors import JobError
from headrace_executor.output.result_columns import ResultColumn, ResultKind
from headrace_executor.rows.column_names import meant_by

NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
NUMBERS = (ResultKind.INTEGER, ResultKind.DECIMAL, ResultKind.FLOAT)
TRUTH = {"true": "1", "false": "0"}
TYPED_TIMES = {ResultKind.DATE: "DATE ", ResultKind.TIMESTAMP: "TIMESTAMP "}


class BadRows(NamedTuple):
    counting: str
    """A query for their number."""
    rows: str
    fault: str
    """What they have, as in `3 rows have …`."""


class Relation(NamedTuple):
    sql: str
    """A table's name, or a query in parentheses."""
    columns: Sequence[ResultColumn]
    dialect: Dialect

    def column(self, written: str) -> ResultColumn:
        """It must be there: SQLite would take an unknown name for a text, which is never NULL."""
        name = written[1:-1] if re.fullmatch(r'".+"', written) else written
        names = [column.name for column in self.columns]
        if len(found := meant_by(name, names)) != 1:
            raise JobError(f"there is no column {quoted(name)}, but {listed(names, 'and')}")
        return self.columns[found[0]]

    def named(self, written: str, alias: str = "t") -> str:
        return f"{alias}.{self.dialect.quote_name(self.column(written).name)}"

    def where(self, condition: str, fault: str) -> BadRows:
        rest = f"FROM {self.sql} t WHERE {condition}"
        return BadRows(f"SELECT count(*) {rest}", f"SELECT * {rest}", fault)


def with_nulls(table: Relation, columns: list[str]) -> BadRows:
    condition = " OR ".join(f"{table.named(name)} IS NULL" for name in columns)
    return table.where(condition, f"NULL in {listed(columns)}")


def with_other_values(table: Relation, column: str, values: list[str]) -> BadRows:
    name, kind = table.named(column), table.column(column)
    allowed = ", ".join(each for value in values for each in literals(value, kind, table.dialect))
    condition = f"{name} IS NOT NULL" + f" AND {name} NOT IN ({allowed})" * bool(allowed)
    return table.where(condition, f"a value in {column} other than {listed(values, 'or', 10)}")


def literals(value: str, column: ResultColumn, dialect: Dialect) -> list[str]:
    """None for a text that no number equals, which MySQL would read as 0."""
    kind, number = column.kind, TRUTH.get(value.lower(), value)
    numbers = [number] if NUMBER.fullmatch(number) else []
    if kind in NUMBERS:
        return numbers
    if kind is ResultKind.BOOLEAN and number in TRUTH.values():
        return [f"CAST({number} AS {column.type})"]
    text = TYPED_TIMES.get(kind, "") * dialect.typed_times + dialect.quote_text(value)
    return [text, *numbers] if kind is ResultKind.ANY else [text]


def with_repeats(table: Relation, columns: list[str]) -> BadRows:
    keys = ", ".join(map(table.named, columns))
    filled = " AND ".join(f"{table.named(name)} IS NOT NULL" for name in columns)
    rest = f"FROM {table.sql} t WHERE {filled}"
    groups = f"SELECT count(*) AS headrace_n {rest} GROUP BY {keys} HAVING count(*) > 1"
    counted = f"SELECT t.*, count(*) OVER (PARTITION BY {keys}) AS headrace_n {rest}"
    shown = ", ".join(f"t.{table.dialect.quote_name(column.name)}" for column in table.columns)
    return BadRows(
        f"SELECT coalesce(sum(headrace_n), 0) FROM ({groups}) d",
        f"SELECT {shown} FROM ({counted}) t WHERE headrace_n > 1 ORDER BY {keys}",
        f"the same {listed(columns, 'and')} as another",
    )


def orphans(
    table: Relation, column: str, parent: Relation, key: str, shown: str, *, correlated: bool
) -> BadRows:
    ours, theirs = table.named(column), parent.named(key, "p")
    if correlated:
        missing = f"NOT EXISTS (SELECT 1 FROM {parent.sql} p WHERE {theirs} = {ours})"
    else:  # one NULL in the list would let every row pass
        missing = f"{ours} NOT IN (SELECT {theirs} FROM {parent.sql} p WHERE {theirs} IS NOT NULL)"
    return table.where(f"{ours} IS NOT NULL AND {missing}", f"a {column} that is not in {shown}")


def found_by(query: str) -> BadRows:
    """As a subquery, in which no statement can stand that writes."""
    rest = f"FROM ({query}\n) t"
    return BadRows(f"SELECT count(*) {rest}", f"SELECT * {rest}", "been found by its query")
