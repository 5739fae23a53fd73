"""The `sql` job."""

from typing import Literal

from headrace.definitions.jobs.job import DatabaseJob


class SqlJob(DatabaseJob):
    """Runs SQL statements, and logs the status, rows and time of each."""

    type: Literal["sql"]
