"""The `wait` job."""

from datetime import timedelta
from typing import Annotated, Literal

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import Language, Name, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import Job
from headrace.definitions.template_fields import is_plain
from headrace.definitions.times import Offset


class WaitJob(Job):
    """Waits for a run or a job of a workflow, a table, a time or a file, holding no slot."""

    has_runner = False
    only_waits = True

    type: Literal["wait"]
    workflow: Annotated[Name | None, Names("Workflow"), Hint.MAIN] = None
    """The workflow to wait for. Its latest scheduled run at or before this run's plan time must
    succeed."""
    job: Name | None = None
    """With `workflow`: only this job of that run must succeed."""
    table: Annotated[Text | None, Language.TEXT, Names("TableId"), Hint.MAIN] = None
    """In place of `workflow`: the id of a table, such as `dw/sales.orders`. It must have
    [an update for this run's period](backfills.md#waiting-for-a-table)."""
    offset: Offset = timedelta(0)
    """Shifts that plan time, as in `-1d`. A workflow can wait for itself only with a negative
    offset."""
    until: Annotated[Text | None, Language.TEXT, Hint.MAIN] = None
    """In place of `workflow`: the time of day, or the date and time, to wait for."""
    file: Annotated[Text | None, Language.PATTERN, Hint.MAIN] = None
    """In place of `workflow`: the file to wait for, or [a pattern](waiting-for-files.md) that one
    must match. It is uploaded, or on S3 or SFTP."""

    @property
    def needed_run(self) -> tuple[str, timedelta] | None:
        return (self.workflow, self.offset) if self.workflow else None

    @property
    def needed_job(self) -> str | None:
        return self.job

    @property
    def has_default_timeout(self) -> bool:
        return self.until is None  # a time always comes

    def check(self, checker: Checker) -> None:
        super().check(checker)
        keys = [
            key for key in ("workflow", "table", "until", "file") if getattr(self, key) is not None
        ]
        if len(keys) > 1:
            message = f'has both "{keys[0]}" and "{keys[1]}"'
            checker.refuse((keys[1],), message, "Use one job for each")
        elif not keys and checker.is_whole:
            checker.refuse((), 'needs "workflow", "table", "until" or "file"')
        elif self.workflow is None and self.job and checker.is_whole:
            checker.refuse(("job",), 'has a "job" but no "workflow"')
        elif self.workflow is None and self.table is None and self.offset and checker.is_whole:
            checker.refuse(("offset",), 'has an "offset" but no "workflow" or "table"')
        if self.table is not None and is_plain(self.table):
            checker.require_table_id(("table",), self.table)
        if self.workflow and self.job:
            checker.require_job_of(("job",), self.workflow, self.job)
        if self.until is not None and is_plain(self.until):
            checker.require_time(("until",), self.until)
        is_own = self.workflow == checker.workflow_name
        if is_own and self.offset >= timedelta(0) and checker.was_read("offset"):
            advice = 'For its previous run, give an "offset" below 0, such as -1d'
            checker.refuse(("workflow",), "waits for its own workflow", advice)
