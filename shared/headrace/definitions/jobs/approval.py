"""The `approval` job."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import Duration, Language, Name, Text, as_list
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import Job
from headrace.definitions.sections.alert import MOST_NOTIFIERS

MOST_APPROVALS = 100  # in one workflow
MOST_APPROVERS = 100

ApproverRole = Literal["viewer", "trigger", "operator", "editor", "admin"]
Approvers = Annotated[
    list[Text], Field(min_length=1, max_length=MOST_APPROVERS), BeforeValidator(as_list)
]
Notifiers = Annotated[list[Name], Field(max_length=MOST_NOTIFIERS), BeforeValidator(as_list)]


class ApprovalJob(Job):
    """Waits for a person to approve or reject, holding no slot. Returns the decision."""

    has_runner = False
    only_waits = True

    type: Literal["approval"]
    text: Annotated[Text, Language.TEXT, Hint.MAIN, Hint.LINES] = ""
    """The question to ask. It is also sent in the alert."""
    table: Annotated[Name | None, Names("Job"), Hint.MAIN] = None
    """An upstream job whose table is shown with the text."""
    approvers: Annotated[Approvers | None, Names("Member"), Hint.MAIN] = None
    """The members who may decide. One decision is enough."""
    role: Annotated[ApproverRole | None, Hint.MAIN] = None
    """People with this role or a higher one may decide too. Without `approvers`, the default is
    `operator`."""
    notify: Annotated[Notifiers | None, Names("Notifier"), Hint.MAIN] = None
    """The Notifiers that announce the request. Default: those of the alerts for `approval`, or
    else for `failed`."""
    optional: bool = False
    """If true, a rejection does not fail the run. The jobs after it are still skipped."""
    timeout: Duration | None = None
    """How long it waits for a decision. Default: for ever."""

    @property
    def deciding_role(self) -> ApproverRole | None:
        return self.role or (None if self.approvers else "operator")

    @property
    def has_default_timeout(self) -> bool:
        return False

    def check(self, checker: Checker) -> None:
        super().check(checker)
        if self.table:
            checker.require_table_of(("table",), self.table, "shows the table of")
