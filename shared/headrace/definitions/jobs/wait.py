"""The `wait` job."""

from datetime import timedelta
from typing import Annotated, Literal

from headrace.definitions.fields import Language, Name, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import Job
from headrace.definitions.times import Offset


class WaitJob(Job):
    """Waits for a run of a workflow, a time or a file, holding no slot."""

    type: Literal["wait"]
    workflow: Annotated[Name | None, Names("Workflow"), Hint.MAIN] = None
    """The workflow to wait for. Its latest scheduled run at or before this run's plan time must
    succeed."""
    offset: Offset = timedelta(0)
    """Shifts that plan time, as in `-1d`. A workflow can wait for itself only with a negative
    offset."""
    until: Annotated[Text | None, Language.TEXT, Hint.MAIN] = None
    """In place of `workflow`: the time of day, or the date and time, to wait for."""
    file: Annotated[Text | None, Language.FILE, Hint.MAIN] = None
    """In place of `workflow`: the uploaded file to wait for, or a group that must hold a file."""
