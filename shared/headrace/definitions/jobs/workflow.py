"""The `workflow` job."""

from typing import Annotated, Literal

from headrace.definitions.fields import Name
from headrace.definitions.hints import Names
from headrace.definitions.jobs.job import Job

DEEPEST_NESTING = 20


class WorkflowJob(Job):
    """Runs another workflow and waits for it, holding no slot. Returns that run's id."""

    has_runner = False

    type: Literal["workflow"]
    workflow: Annotated[Name, Names("Workflow")]
    """The workflow to run. This job's `params` are that run's input."""

    @property
    def child_workflow(self) -> str:
        return self.workflow
