"""The `workflow` job."""

from typing import Literal

from headrace.definitions.fields import Name
from headrace.definitions.jobs.job import Job


class WorkflowJob(Job):
    """Runs another workflow and waits for it, holding no slot. Returns that run's id."""

    type: Literal["workflow"]
    workflow: Name
    """The one to run. This job's `params` are that run's input."""
