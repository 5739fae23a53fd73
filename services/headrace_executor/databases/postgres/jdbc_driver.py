"""Reaches Postgres through an uploaded JDBC driver."""

import time

from headrace_executor.databases.jdbc.driver import JdbcDriver
from headrace_executor.databases.jdbc.values import OTHER
from headrace_executor.output.result_columns import ResultKind

TERMINATE = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = ANY(ARRAY[{}]::name[]::text[])"""


class PostgresJdbcDriver(JdbcDriver):
    def connect(self, *, must_exist: bool) -> None:
        super().connect(must_exist=must_exist)
        self.execute("SET standard_conforming_strings = on")
        self.execute(f"SET application_name = {self.address.dialect.quote_text(self.name)}")

    def end_others(self, names: list[str]) -> bool:
        listed = ", ".join(map(self.address.dialect.quote_text, names))
        while self.rows_of(TERMINATE.format(listed)):
            time.sleep(0.05)
        return True

    def _bind(self, number: int, kind: ResultKind, text: str | None) -> None:
        """Postgres reads each kind's text, if it is not called a string."""
        self._statement.setObject(number, text, OTHER)
