"""Makes all the files of a load read a column in one way, as if they were one file."""

from collections import Counter

from headrace_executor.rows.column_names import folded
from headrace_executor.sheets.table import Table
from headrace_executor.sheets.values.column_types import ColumnSurvey


class SharedSurveys:
    def __init__(self) -> None:
        self._latest: dict[str, ColumnSurvey] = {}
        """By the column's name. Each has taken in all those before it."""

    def add(self, table: Table) -> None:
        """Its columns learn what all other files have shown. A table may be added again."""
        counts = Counter(folded(field.name) for field in table.fields)
        for field in table.fields:
            name = folded(field.name) if counts[folded(field.name)] == 1 else field.name
            if name in self._latest:
                field.survey.take_in(self._latest[name])
            self._latest[name] = field.survey
