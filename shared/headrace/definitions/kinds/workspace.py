"""The settings of a workspace."""

from typing import Annotated, Literal

from headrace.definitions.fields import Duration, Model, PollInterval, Text, Zone
from headrace.definitions.hints import Hint
from headrace.definitions.jobs.job import Retry
from headrace.definitions.sections.alert import Alerts
from headrace.definitions.sections.parameters import Parameters

VariableFormat = Literal["${}", "${dlf.}"]


class Defaults(Model):
    """Defaults for the jobs and workflows that do not set these keys themselves."""

    timeout: Annotated[Duration | None, Hint.MAIN] = None
    """The longest that an attempt may take."""
    retry: Retry | None = None
    """How a failed attempt is retried."""
    poll_interval: PollInterval | None = None
    """How often to ask for the status of work that runs on another system."""
    late_excludes_waiting: bool = False
    """Whether a workflow's `late_after` leaves out the time spent waiting."""
    alerts: Annotated[Alerts, Hint.MAIN] = []
    """The alerts of workflows that have no `alerts` of their own."""


class Workspace(Model):
    """The settings of the workspace that it is applied to. It has no name."""

    kind: Literal["Workspace"]
    description: Text | None = None
    timezone: Annotated[Zone, Hint.MAIN] = "UTC"
    """The time zone of workflows that set none."""
    variable_format: VariableFormat = "${}"
    """With `${dlf.}`, a parameter is read as `${dlf.NAME}`, and `${NAME}` is plain text."""
    params: Annotated[Parameters, Hint.MAIN] = {}
    """Parameters that every workflow, script and connection can read."""
    defaults: Annotated[Defaults, Hint.MAIN] = Defaults()
    """Defaults for the jobs and workflows that do not set these keys themselves."""

    @property
    def name(self) -> str:
        """A workspace has one of these, so users give it no name."""
        return "settings"
