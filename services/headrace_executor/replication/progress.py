"""Counts the rows that have been committed, and says so in the log."""

import time
from collections import Counter
from collections.abc import Callable, Mapping

from headrace_executor.loading.from_database.table_sets import some
from headrace_executor.loading.transfer import counted

SECONDS_A_LINE = 5.0


class Progress:
    def __init__(self, say: Callable[[str], None]) -> None:
        self.rows = self.commits = 0
        self._say = say
        self._unsaid: Counter[str] = Counter()
        self._said_at = -SECONDS_A_LINE

    def committed(self, rows: Mapping[str, int]) -> None:
        """By table of the target: how many were copied, added, changed or deleted."""
        self.commits += 1
        self.rows += sum(rows.values())
        self._unsaid.update(rows)
        self.tell_if_due()

    def tell_if_due(self) -> None:
        if time.monotonic() - self._said_at >= SECONDS_A_LINE:
            self.tell()

    def tell(self) -> None:
        if self._unsaid:
            each = some(f"{name} ({rows:,})" for name, rows in self._unsaid.most_common())
            self._say(f"Committed {counted(self._unsaid.total())} to {each}")
            self._unsaid, self._said_at = Counter(), time.monotonic()
