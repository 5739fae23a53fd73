"""The `spark_container_sql` job."""

from typing import Annotated, Literal

from pydantic import Field

from headrace.definitions.fields import Language, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import ScriptedJob


class SparkContainerSqlJob(ScriptedJob):
    """Runs statements in a warm container, and returns the last one's table."""

    returns_table = True
    code_key = "sql"
    script_language = "spark_sql"

    type: Literal["spark_container_sql"]
    container: Annotated[Text, Language.NAME, Names("Container")]
    """The Container, which is started if it is not running."""
    sql: Annotated[Text | None, Language.SQL, Hint.MAIN] = None
    """The SQL statements. Leave them out if you set `path` or `use`."""
    limit: int = Field(default=1000, ge=1, le=100_000)
    """The most rows to keep."""
