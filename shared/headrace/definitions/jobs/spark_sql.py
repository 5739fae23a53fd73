"""The `spark_sql` job."""

from typing import Annotated, Literal

from pydantic import Field

from headrace.definitions.fields import Language, Text
from headrace.definitions.hints import Hint
from headrace.definitions.jobs.job import ScriptedJob
from headrace.definitions.jobs.spark import SparkJob
from headrace.definitions.sections.spark import WithFunctions


class SparkSqlJob(WithFunctions, SparkJob, ScriptedJob):
    """Runs statements in a Spark application of its own, and returns the last one's table."""

    code_key = "sql"
    script_language = "spark_sql"

    type: Literal["spark_sql"]
    sql: Annotated[Text | None, Language.SQL, Hint.MAIN] = None
    """The SQL statements. Leave them out if you set `path` or `use`."""
    limit: int = Field(default=1000, ge=1, le=100_000)
    """The most rows to keep."""
