"""A workflow: a graph of jobs."""

from typing import Literal

from pydantic import Field

from headrace.definitions.fields import LARGEST_COUNT, Model, Name, Text, Texts, Zone
from headrace.definitions.jobs import AnyJob
from headrace.definitions.parameters import Parameters

MOST_JOBS = 10_000


class Workflow(Model):
    """A graph of jobs. Each change that is applied makes a new version."""

    kind: Literal["Workflow"]
    name: Name
    """Unique in its workspace."""
    description: Text | None = None
    owner: Text | None = None
    """Unless set: whoever created it."""
    tags: Texts = []
    """Words to find it by."""
    labels: dict[Text, Text] = {}
    """Keys and values to find it by."""
    priority: Literal["low", "normal", "high"] = "normal"
    """Whose jobs go first when executors are busy."""
    timezone: Zone | None = None
    """Unless set: the workspace's."""
    max_active_runs: int | None = Field(default=None, ge=1, le=LARGEST_COUNT)
    """Further runs wait their turn."""
    max_active_jobs: int | None = Field(default=None, ge=1, le=LARGEST_COUNT)
    """How many jobs of one run are active at once."""
    params: Parameters = {}
    """Its parameters, which a run's input may override."""
    jobs: list[AnyJob] = Field(min_length=1, max_length=MOST_JOBS)
    """They run as soon as their `after` allows, whatever their order here."""
