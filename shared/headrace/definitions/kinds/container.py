"""A container: a Spark application that is kept warm for queries."""

from datetime import timedelta
from typing import Annotated, Literal

from headrace.definitions.fields import Duration, Language, Name, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.sections.spark import SparkSettings, WithFunctions


class Container(WithFunctions, SparkSettings):
    """A warm Spark Connect server for `spark_container_sql` jobs. It starts on first use."""

    kind: Literal["Container"]
    name: Name
    """The name that jobs refer to it by."""
    description: Text | None = None
    cluster: Annotated[Text, Language.NAME, Names("Cluster"), Hint.MAIN] = "local"
    """The Cluster that it runs on."""
    idle_timeout: Annotated[Duration, Hint.MAIN] = timedelta(minutes=30)
    """The container stops after this long without a query. 0 means never."""
    pool: Name = "default"
    """The pool whose executors may host the container. Jobs that use the container must be able
    to reach those executors."""

    @property
    def run_limit(self) -> int:
        return 1
