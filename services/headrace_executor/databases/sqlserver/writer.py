"""Loads SQL Server, through its JDBC driver."""

import re

from headrace_executor.databases.jdbc.types import Change
from headrace_executor.databases.jdbc.writer import JdbcWriter
from headrace_executor.rows.columns import Type

CHANGES = {
    "datetime": Change(
        re.compile(r"[^.]*(?:\.[0-9]{1,2}|\.[0-9]{2}[037])?"),
        "would be rounded to 1/300 of a second",
    ),
    "smalldatetime": Change(re.compile(".*:00"), "would be rounded to whole minutes"),
    "bit": Change(re.compile("[01]|true|false", re.IGNORECASE), "is not 1 or 0, true or false"),
    "money": Change(
        re.compile(r"[-+]?[0-9]+(?:\.[0-9]{1,4}0*)?"), "is not a number with at most 4 decimals"
    ),
    **dict.fromkeys(
        ("char", "varchar", "text"),
        Change(
            re.compile("[\0-\x7f]*"),
            "is not ASCII, and only an nvarchar is sure to keep other characters",
        ),
    ),
}


class SqlServerWriter(JdbcWriter):
    @staticmethod
    def change_in(column: Type) -> Change | None:
        return CHANGES.get(column.declared.lower())
