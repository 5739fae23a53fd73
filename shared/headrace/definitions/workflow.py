"""A workflow: a graph of jobs."""

from typing import Literal

from pydantic import Field

from headrace.definitions.fields import Model, Name, Text, Zone
from headrace.definitions.jobs import AnyJob
from headrace.definitions.parameters import Parameters

MOST_JOBS = 10_000


class Workflow(Model):
    kind: Literal["Workflow"]
    name: Name
    description: Text | None = None
    owner: Text | None = None
    """Unless set: whoever created it."""
    tags: list[Text] = []
    labels: dict[Text, Text] = {}
    priority: Literal["low", "normal", "high"] = "normal"
    timezone: Zone | None = None
    """Unless set: the workspace's."""
    max_active_runs: int | None = Field(default=None, ge=1, le=1_000_000)
    """Further runs wait their turn."""
    max_active_jobs: int | None = Field(default=None, ge=1)
    """In one run."""
    params: Parameters = {}
    jobs: list[AnyJob] = Field(min_length=1, max_length=MOST_JOBS)
