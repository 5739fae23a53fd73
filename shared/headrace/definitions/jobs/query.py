"""The `query` job."""

from typing import Literal

from pydantic import Field

from headrace.definitions.jobs.job import DatabaseJob


class QueryJob(DatabaseJob):
    """Runs SQL statements, and returns the last one's table."""

    returns_table = True

    type: Literal["query"]
    limit: int = Field(default=1000, ge=1, le=100_000)
    """The most rows to keep."""
