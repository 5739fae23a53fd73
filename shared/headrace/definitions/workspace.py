"""The settings of a workspace."""

from typing import Literal

from headrace.definitions.fields import Duration, Model, Text, Zone
from headrace.definitions.jobs.job import PollInterval, Retry
from headrace.definitions.parameters import Parameters

VariableFormat = Literal["${}", "${dlf.}"]


class Defaults(Model):
    """What a job has where it sets nothing itself."""

    timeout: Duration | None = None
    retry: Retry | None = None
    poll_interval: PollInterval | None = None


class Workspace(Model):
    kind: Literal["Workspace"]
    description: Text | None = None
    timezone: Zone = "UTC"
    variable_format: VariableFormat = "${}"
    params: Parameters = {}
    defaults: Defaults = Defaults()

    @property
    def name(self) -> str:
        """A workspace has one of these, so users give it no name."""
        return "settings"
