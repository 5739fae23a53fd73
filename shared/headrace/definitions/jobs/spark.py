"""What the jobs that submit a Spark application share."""

from typing import Annotated

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import Language, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import Job
from headrace.definitions.sections.spark import SparkSettings, conf_faults
from headrace.definitions.url_schemes import HIVE


class SparkJob(SparkSettings, Job):
    """A job that submits a Spark application."""

    returns_table = True
    uses_agency = True

    cluster: Annotated[Text, Language.NAME, Names("Cluster"), Hint.MAIN] = "local"
    """The Cluster that it runs on."""

    def check(self, checker: Checker) -> None:
        super().check(checker)
        for fault in conf_faults(self.conf):
            checker.refuse(*fault)
        if self.hive:
            checker.require_scheme(("hive",), self.hive, HIVE)
