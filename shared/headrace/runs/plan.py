"""What a run executes: a workflow's version, with the scripts and settings that the run pinned."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from headrace.definitions.jobs.approval import ApprovalJob
from headrace.definitions.jobs.job import DEFAULT_TIMEOUT, Job, ProcessJob, Retry, ScriptedJob
from headrace.definitions.jobs.sync import replicates
from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.kinds.container import Container
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import Workspace
from headrace.definitions.sections.parameters import Parameter
from headrace.runs.states import ERRAND_RUN, HIDDEN_RUN
from headrace.templates.scope import Given, Layers, Scope

J = TypeVar("J", bound=Job)

WITHOUT_CONTROL_FLOW: dict[str, Any] = {
    key: Job.model_fields[key].default
    for key in ("description", "after", "if_", "fail_if", "for_each", "pool", "params")
}
CONTAINER_TYPE = "spark_container_sql"
RESTARTS = Retry.model_construct(
    max=2**31, interval=timedelta(seconds=1), backoff=2, max_interval=timedelta(seconds=30)
)
FOR_EVER = Retry.model_construct(
    max=2**31, interval=timedelta(seconds=10), backoff=2, max_interval=timedelta(minutes=5)
)


class Pins(BaseModel):
    """What a run fixes when it is created, besides its own version. Numbers are version ids."""

    workspace: int | None = None
    scripts: dict[str, int] = {}
    calendars: dict[str, int] = {}
    calendar: str | None = None
    """That of the schedule which made the run."""
    only: list[str] | None = None
    connection: str | None = None
    timezone: str | None = None
    """That of its dates. A run without one has its workflow's, or else its workspace's."""


class Pinned(BaseModel):
    """The columns that fix what a run does. The texts are JSON."""

    version_id: int
    version: int | None
    pins: str
    input: str
    params: str
    plan_time: datetime
    run_as: str


class Relatives(NamedTuple):
    """The jobs upstream and downstream of one, however far."""

    before: set[str]
    after: set[str]


class Plan:
    def __init__(
        self,
        workflow: Workflow,
        workspace: Workspace,
        scripts: Mapping[str, Script],
        only: Iterable[str] | None = None,
        calendars: Mapping[str, Calendar] | None = None,
        calendar: str | None = None,
        *,
        timezone: str | None = None,
        kind: str = "Workflow",
    ) -> None:
        self.is_workflow = kind == "Workflow"
        self.is_container = kind == "Container"
        self.workflow = workflow
        self.workspace = workspace
        self.scripts = scripts
        self.calendars = dict(calendars or {})
        self.calendar = calendar
        self.continuous = workflow.mode == "continuous"
        self.timezone = timezone or workflow.zone_in(workspace)
        chosen = None if only is None else set(only)
        self.jobs: dict[str, Job] = {
            job.name: job for job in workflow.jobs if chosen is None or job.name in chosen
        }
        self.upstream = {
            name: [before for before in dict.fromkeys(job.after) if before in self.jobs]
            for name, job in self.jobs.items()
        }
        self.dependants: dict[str, list[str]] = {name: [] for name in self.jobs}
        for name, upstream in self.upstream.items():
            for before in upstream:
                self.dependants[before].append(name)

    def plan_time(self, given: datetime | None) -> datetime:
        """Unless given: now, in whole seconds. A time without a zone is in the workflow's."""
        time = given or datetime.now(UTC).replace(microsecond=0)
        return time.replace(tzinfo=time.tzinfo or ZoneInfo(self.timezone)).astimezone(UTC)

    def retry(self, name: str) -> Retry | None:
        if self.is_container:
            return RESTARTS
        if name in self.approvals:  # a default for work is none for people
            return self.jobs[name].retry
        return self.jobs[name].retry or (
            FOR_EVER if self.continuous else self.workspace.defaults.retry
        )

    def timeout(self, name: str) -> timedelta | None:
        job = self.jobs[name]
        if not job.has_default_timeout:
            return job.timeout or None
        choices = (job.timeout, self.workspace.defaults.timeout, DEFAULT_TIMEOUT)
        return next(choice for choice in choices if choice is not None) or None

    def poll_interval(self, name: str) -> timedelta | None:
        return self.jobs[name].poll_interval or self.workspace.defaults.poll_interval

    @property
    def late_after(self) -> timedelta | None:
        return self.workflow.late_after or None

    @property
    def late_excludes_waiting(self) -> bool:
        own = self.workflow.late_excludes_waiting
        return bool(self.workspace.defaults.late_excludes_waiting if own is None else own)

    def script(self, job: Job) -> Script | None:
        return self.scripts[job.stored_script] if job.stored_script else None

    def snapshot(self, name: str) -> str | None:
        """The one that a job starts in. A script from another project brings its own."""
        job, workflow = self.jobs[name], self.workflow
        script = self.script(job)
        if script and self._is_from_elsewhere(script):
            return script.snapshot
        return workflow.snapshot if job.runs_project_code else None

    def _is_from_elsewhere(self, script: Script) -> bool:
        return bool(script.snapshot) and script.project != self.workflow.project

    def job(self, name: str, model: type[J]) -> J:
        """For a caller that knows the job's type."""
        job = self.jobs[name]
        assert isinstance(job, model)
        return job

    def runnable(self, name: str) -> Job:
        """The job as its runner sees it: with its script's text, and without its control flow."""
        job = self.jobs[name]
        changes = dict(WITHOUT_CONTROL_FLOW)
        if isinstance(job, ScriptedJob) and (script := self.script(job)):
            changes |= {job.code_key: script.text, "path": script.path, "use": None}
            if isinstance(job, ProcessJob):
                own, its = job.install_env, script.install_env
                changes["install_env"] = own | its if self._is_from_elsewhere(script) else its | own
        return job.model_copy(update=changes)

    def layers(self, given: dict[str, Given], name: str | None = None) -> Layers:
        """The parameters that one job sees or, without a name, those of the whole run."""
        if name is None:
            own, declared = {}, self._open_script_params
        elif script := self.script(self.jobs[name]):
            own, declared = self.jobs[name].params, script.params
        else:
            own, declared = {}, {}
        return Layers.model_construct(
            input=given,
            job=own,
            workflow=self.workflow.params,
            workspace=self.workspace.params,
            script=declared,
        )

    def is_errand(self, cause: str) -> bool:
        return cause == HIDDEN_RUN and self.workflow.name == ERRAND_RUN

    @cached_property
    def replicating(self) -> list[str]:
        """The jobs that have a replication slot."""
        return [name for name, job in self.jobs.items() if replicates(job)]

    @cached_property
    def approvals(self) -> dict[str, Relatives]:
        return {
            name: Relatives(reachable(self.upstream, [name]), reachable(self.dependants, [name]))
            for name, job in self.jobs.items()
            if isinstance(job, ApprovalJob)
        }

    @cached_property
    def artifact_keepers(self) -> list[str]:
        return [job.name for job in self._script_jobs if job.artifacts]

    @cached_property
    def artifact_readers(self) -> set[str]:
        """The script jobs downstream of a keeper, even of one that `only` leaves out."""
        if not self.artifact_keepers:
            return set()
        dependants = defaultdict(list)
        for job in self.workflow.jobs:
            for before in job.after:
                dependants[before].append(job.name)
        downstream = reachable(dependants, self.artifact_keepers)
        return {job.name for job in self._script_jobs if job.name in downstream}

    @property
    def _script_jobs(self) -> list[ProcessJob]:
        return [job for job in self.workflow.jobs if isinstance(job, ProcessJob)]

    @cached_property
    def masked_params(self) -> set[str]:
        layers = [self.workflow.params, self.workspace.params]
        layers += (script.params for script in self.scripts.values())
        return {name for layer in layers for name, param in layer.items() if param.masked}

    @cached_property
    def _open_script_params(self) -> dict[str, Parameter]:
        return {
            name: param
            for job in self.jobs.values()
            if (script := self.script(job))
            for name, param in script.params.items()
            if name not in job.params
        }


def reachable(edges: Mapping[str, list[str]], start: Iterable[str]) -> set[str]:
    """Every name that can be reached from `start` in one or more steps along the edges."""
    found: set[str] = set()
    frontier = list(start)
    while frontier:
        fresh = set(edges.get(frontier.pop(), ())) - found
        found |= fresh
        frontier += fresh
    return found


def workflow_for(script: Script, connection: str | None) -> Workflow:
    """A script that runs alone is a workflow of one job."""
    job = {"name": script.name, "type": script.language, "use": script.name}
    if script.container:
        job |= {"type": CONTAINER_TYPE, "container": script.container}
    elif script.language == "spark_sql":
        job |= script.model_dump(include={"cluster", "hive"}, exclude_none=True)
    elif script.needs_connection:
        kind = "query" if script.language == "sql" else script.language
        job |= {"type": kind, "connection": connection or script.connection or ""}
    keys = script.model_dump(include={"name", "project", "snapshot"})
    return Workflow.model_validate(keys | {"kind": "Workflow", "jobs": [job]})


def workflow_for_container(container: Container) -> Workflow:
    """A container runs as a continuous workflow of one job, on the executors of its pool."""
    job = {"name": "container", "type": CONTAINER_TYPE, "container": container.name, "timeout": 0}
    keys = {"kind": "Workflow", "name": container.name, "mode": "continuous", "priority": "high"}
    return Workflow.model_validate(keys | {"alerts": [], "jobs": [job | {"pool": container.pool}]})


def with_masks(values: dict[str, Given], plan: Plan) -> dict[str, Given]:
    return {
        name: value.model_copy(update={"masked": True}) if name in plan.masked_params else value
        for name, value in values.items()
    }


def run_scope(
    plan: Plan,
    workspace: int,
    definition: int,
    run: UUID | None,
    plan_time: datetime,
    params: Layers,
) -> Scope:
    return Scope(
        workspace_id=str(workspace),
        workflow=plan.workflow.name,
        workflow_id=str(definition),
        run_id=run and str(run),
        plan_time=plan_time,
        timezone=plan.timezone,
        variable_format=plan.workspace.variable_format,
        params=params,
        calendars=plan.calendars,
        calendar=plan.calendar,
    )
