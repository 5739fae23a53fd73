"""The tables of a database that match some patterns, as a source."""

from collections.abc import Iterator
from typing import Annotated

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.ends.database_source import SqlSource
from headrace.definitions.ends.end import EndKind, Load
from headrace.definitions.ends.sql_rules import condition_faults
from headrace.definitions.fields import Language, Texts
from headrace.definitions.hints import Hint
from headrace.definitions.problems import Fault, quoted
from headrace.definitions.template_fields import is_plain
from headrace.sqltext.table_patterns import TablePattern


class TablesSource(SqlSource):
    about = EndKind(
        "tables", "many tables", marks=("tables",), job_keys=("incremental",), is_database=True
    )

    tables: Annotated[Texts, Language.TABLE, Hint.MAIN] = []
    """Patterns for [many tables](schemas.md), such as `public.*`. One that starts with `!` leaves
    tables out."""

    def faults(self, job: Load, checker: Checker) -> Iterator[Fault]:
        if self.connection is None:
            yield ("source",), 'needs "connection" in its source', ""
        for index, text in enumerate(self.tables):
            if is_plain(text):
                try:
                    TablePattern.parse(text)
                except ValueError as error:
                    message = f'has {quoted(text)} in "tables", which {error}'
                    yield ("source", "tables", index), message, ""
        if all(text.lstrip().startswith("!") for text in self.tables):
            advice = 'Add one that takes tables, such as "public.*"'
            yield ("source", "tables"), "has only patterns that leave tables out", advice
        yield from condition_faults(("source", "where"), self.where)
