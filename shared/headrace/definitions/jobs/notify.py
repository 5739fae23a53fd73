"""The `notify` job."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import Language, Model, Name, Text, as_lower
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import Job

MOST_ATTACHMENTS = 20
LARGEST_ATTACHED = 16 * 1024 * 1024  # all tables as JSON; encoded for mail, they stay under 25 MB


class Attachment(Model):
    """A table that a `notify` job sends as a file."""

    job: Annotated[Name, Names("Job")]
    """An upstream job that returns a table."""
    format: Annotated[Literal["csv", "exact-csv", "xlsx"], BeforeValidator(as_lower)] = "csv"
    """[The kind of file](files.md#results-as-files)."""


class NotifyJob(Job):
    """Sends a message, with the tables of upstream jobs."""

    type: Literal["notify"]
    notifier: Annotated[Text, Language.NAME, Names("Notifier")]
    """The Notifier that sends the message."""
    subject: Annotated[Text, Language.TEXT, Hint.MAIN] = ""
    """The message's title."""
    text: Annotated[Text, Language.TEXT, Hint.MAIN, Hint.LINES] = ""
    """The message."""
    attach: list[Attachment] = Field(default=[], max_length=MOST_ATTACHMENTS)
    """Tables to attach. A truncated table fails the job."""

    def check(self, checker: Checker) -> None:
        super().check(checker)
        for index, attachment in enumerate(self.attach):
            checker.require_table_of(("attach", index, "job"), attachment.job, "attaches")
        is_empty = not (self.subject.strip() or self.text.strip() or self.attach)
        if is_empty and checker.was_read("subject", "text", "attach"):
            checker.refuse((), 'needs "subject", "text" or "attach"')
