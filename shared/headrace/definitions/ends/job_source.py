"""The table of an upstream job as a source."""

from collections.abc import Iterator
from typing import Annotated

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.ends.end import EndKeys, EndKind, Load
from headrace.definitions.fields import Name
from headrace.definitions.hints import Names
from headrace.definitions.problems import Fault


class JobSource(EndKeys):
    about = EndKind("job", "the whole table of a job", marks=("job",))

    job: Annotated[Name | None, Names("Job")] = None
    """An upstream job, whose [whole table](sync.md#from-another-job) is read."""

    def faults(self, job: Load, checker: Checker) -> Iterator[Fault]:
        checker.require_table_of(("source", "job"), self.job or "", "reads")
        return iter(())
