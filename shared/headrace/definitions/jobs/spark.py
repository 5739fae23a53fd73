"""What the jobs that submit a Spark application share."""

from typing import Annotated

from headrace.definitions.fields import Language, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import Job
from headrace.definitions.sections.spark import SparkSettings
from headrace.definitions.sections.uses import Use, of_spark


class SparkJob(SparkSettings, Job):
    """A job that submits a Spark application."""

    returns_table = True

    cluster: Annotated[Text, Language.NAME, Names("Cluster"), Hint.MAIN] = "local"
    """The Cluster that it runs on."""

    def connection_names(self) -> list[str]:
        return [self.hive] if self.hive else []

    def uses(self) -> list[Use]:
        return of_spark(self.cluster, ())
