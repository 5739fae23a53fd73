"""A workflow: a graph of jobs."""

from typing import Annotated, Literal

from pydantic import Field

from headrace.definitions.fields import (
    LARGEST_COUNT,
    Digest,
    Duration,
    Model,
    Name,
    Text,
    Texts,
    Zone,
)
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs import AnyJob
from headrace.definitions.kinds.workspace import Workspace
from headrace.definitions.sections.alert import Alerts
from headrace.definitions.sections.parameters import Parameters
from headrace.definitions.sections.schedule import Schedule
from headrace.definitions.sections.trigger import EventTrigger
from headrace.definitions.sections.upstream import Upstream

MOST_JOBS = 10_000
MOST_SCHEDULES = 100
MOST_EVENTS = 100


class Workflow(Model):
    """A graph of jobs. Each change that is applied makes a new version."""

    kind: Literal["Workflow"]
    name: Name
    """A name that is unique in the workspace."""
    description: Annotated[Text | None, Hint.MAIN] = None
    owner: Text | None = None
    """Who is responsible for it. Default: whoever created it."""
    run_as: Annotated[Text, Field(min_length=1, max_length=200)] | None = None
    """The workspace member whose grants the jobs use. Default: whoever submitted the version."""
    agency: Annotated[Name | None, Names("Connection")] = None
    """An s3:// Connection. The workflow's scripts, Spark applications and s3:// reads use its
    keys."""
    tags: Annotated[Texts, Hint.MAIN] = []
    """Words for searching and filtering."""
    labels: dict[Text, Text] = {}
    """Keys and values for searching and filtering."""
    priority: Literal["low", "normal", "high"] = "normal"
    """When executors are busy, the jobs of workflows with a higher priority start first."""
    mode: Literal["batch", "continuous"] = "batch"
    """A continuous workflow has one job, which is kept running from `start` to `stop`."""
    timezone: Annotated[Zone | None, Hint.MAIN] = None
    """The time zone of its runs' dates. Default: the schedule's, or else the workspace's."""
    max_active_runs: int | None = Field(default=None, ge=1, le=LARGEST_COUNT)
    """How many runs may be active at once. Default: 1 with a schedule or `upstream`, else no
    limit."""
    max_active_jobs: int | None = Field(default=None, ge=1, le=LARGEST_COUNT)
    """How many jobs of one run may be active at once."""
    late_after: Duration | None = None
    """A run that takes longer is late: it raises an alert, and keeps running. 0 turns this off."""
    late_excludes_waiting: bool | None = None
    """Whether `late_after` leaves out the time spent waiting. Default: the workspace's setting."""
    params: Parameters = {}
    """Its parameters, which a run's input may override."""
    schedules: list[Schedule] = Field(default=[], max_length=MOST_SCHEDULES)
    """The schedules that start it."""
    events: list[EventTrigger] = Field(default=[], max_length=MOST_EVENTS)
    """The events that start it."""
    upstream: Upstream | None = None
    """The tables and workflows whose [updates start it](upstream.md)."""
    alerts: Alerts | None = None
    """Who is notified, and when. Default: the workspace's alerts. `[]` turns those off."""
    project: Name | None = None
    """The project that it belongs to. `apply` sets it."""
    snapshot: Digest | None = None
    """The project's files that its script jobs start in. `apply` sets it."""
    jobs: list[AnyJob] = Field(min_length=1, max_length=MOST_JOBS)
    """The jobs. Each starts as soon as its `after` allows, whatever its place in this list."""

    @property
    def named_schedules(self) -> dict[str, Schedule]:
        return {schedule.known_as: schedule for schedule in self.schedules}

    @property
    def has_triggers(self) -> bool:
        return bool(self.schedules or self.events or self.upstream)

    @property
    def runs_project_code(self) -> bool:
        return any(job.runs_project_code for job in self.jobs)

    @property
    def run_limit(self) -> int | None:
        """How many of its runs may be active at once."""
        one_at_a_time = self.schedules or self.upstream or self.mode == "continuous"
        return self.max_active_runs or (1 if one_at_a_time else None)

    def zone_in(self, settings: Workspace) -> str:
        """That of its schedules which state none."""
        return self.timezone or settings.timezone

    def run_zone(
        self, settings: Workspace, own: str | None = None, parent: str | None = None
    ) -> str:
        """The zone of a run's dates. `own` is its schedule's, and `parent` its parent run's."""
        zones = {schedule.timezone for schedule in self.schedules}
        shared = zones.pop() if len(zones) == 1 else None
        return self.timezone or own or shared or parent or settings.timezone

    def schedule_zone(self, settings: Workspace, name: str) -> str | None:
        schedule = self.named_schedules.get(name)
        return (schedule.timezone or self.zone_in(settings)) if schedule else None
