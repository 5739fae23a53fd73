"""An event trigger: which events start a workflow, and with what input."""

from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from headrace.definitions.fields import DottedName, Language, Model, Name, PollInterval, Text
from headrace.definitions.hints import Hint

ARRIVED = "headrace.file.arrived"
OUTCOME_TYPES = ("headrace.run.succeeded", "headrace.run.failed", "headrace.run.cancelled")
USUAL_INTERVAL = timedelta(seconds=30)


def valid_attribute(text: str) -> str:
    if not text.strip() or text != text.strip():
        raise ValueError("must not be empty, or start or end with a space")
    return text


def valid_type(text: str) -> str:
    if {"*", "#"} & set(text.split(".")):
        raise ValueError("is matched exactly, so it takes no * or #. List each type of event")
    return valid_attribute(text)


class EventTrigger(Model):
    """Which events start a workflow, and with what input."""

    type: Annotated[Annotated[Text, AfterValidator(valid_type)] | None, Hint.MAIN] = None
    """The event's type, which must match exactly. `headrace.run.succeeded` and its like are
    [the ends of runs](events.md#starting-a-workflow-when-a-run-ends)."""
    file: Annotated[Text | None, Language.PATTERN, Hint.MAIN] = None
    """In place of `type`: a pattern of uploaded files, or of files on S3 or SFTP.
    [Each new file](waiting-for-files.md#a-run-for-each-file) that matches is an event."""
    pool: Name | None = None
    """With `file`: the pool whose executors look at S3 or SFTP. Default: `default`."""
    poll_interval: PollInterval | None = None
    """With `file`: how often they look. Default: 30s."""
    source: Annotated[Text, AfterValidator(valid_attribute)] | None = None
    """The event's source, which must match exactly. Default: any source."""
    if_: Annotated[Text | None, Language.CONDITION, Hint.MAIN] = Field(default=None, alias="if")
    """A condition on the event. If it is false, this trigger starts no run."""
    params: Annotated[dict[DottedName, Text], Language.TEXT, Hint.MAIN] = {}
    """Values for the run's parameters, usually taken from the event."""

    @property
    def event_type(self) -> str:
        return self.type or ARRIVED

    @property
    def interval(self) -> timedelta:
        return self.poll_interval or USUAL_INTERVAL
