"""What every job has, whatever its type."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from headrace.definitions.fields import DottedName, Duration, Language, Model, Name, Text

DEFAULT_TIMEOUT = timedelta(hours=6)
MOST_ITEMS = 100_000

When = Literal["succeeded", "failed", "none_failed", "finished"]
PollInterval = Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(hours=1))]


class Retry(Model):
    max: int = Field(ge=0, le=10_000)
    """How many more attempts may follow the first."""
    interval: Duration = timedelta(0)
    backoff: float = Field(default=1, ge=1, le=100)
    """Each wait is this many times the one before."""
    max_interval: Duration | None = None
    on_timeout: bool = True


class Job(Model):
    name: Name
    type: str
    description: Text | None = None
    after: list[Name] = []
    """The jobs that must end first."""
    when: When = "succeeded"
    """What those jobs must have done."""
    if_: Annotated[Text | None, Language.CONDITION] = Field(default=None, alias="if")
    """False skips the job, and those that need it to succeed."""
    fail_if: Annotated[Text | None, Language.CONDITION] = None
    """A check of the job's own result. True fails it, with no retry."""
    for_each: Annotated[list[JsonValue] | str | None, Language.JSON] = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = Field(default=None, ge=1)
    """How many items run at once."""
    optional: bool = False
    """Its failure neither fails the run nor stops the jobs after it."""
    timeout: Duration | None = None
    """The longest that an attempt may take: 6h unless set, and 0 is off."""
    retry: Retry | None = None
    """Without it, the job never runs twice."""
    poll_interval: PollInterval | None = None
    """How often work that lives elsewhere is asked for its status."""
    pool: Annotated[Text, Language.NAME] = "default"
    """Which executors may take it."""
    params: Annotated[dict[DottedName, Text], Language.TEXT] = {}
    """Values for the parameters of the script that it uses, or the workflow that it runs."""

    def connection_names(self) -> list[str]:
        """The connections that it uses, as written."""
        return []


class ScriptedJob(Job):
    """A job whose code is written in place or stored as a Script."""

    use: Text | None = None
    """A stored script: `NAME`, or `NAME@VERSION`."""


class ProcessJob(ScriptedJob):
    args: Annotated[list[Text], Language.TEXT] = []
    env: Annotated[dict[str, Text], Language.TEXT] = {}
    stdin: Annotated[Text | None, Language.TEXT] = None
    """What the script reads: answers to its prompts, one to a line."""
    connections: Annotated[dict[str, Text], Language.NAME] = {}
    """Environment variables that hold a connection's URL."""

    def connection_names(self) -> list[str]:
        return list(self.connections.values())


class DatabaseJob(ScriptedJob):
    connection: Annotated[Text, Language.NAME]
    sql: Annotated[Text | None, Language.SQL] = None
    transaction: bool | None = None
    """Unless set: one for the whole script, where its statements allow that."""

    def connection_names(self) -> list[str]:
        return [self.connection]
