"""A declared table: what must be true of a table in a user's database."""

from typing import Annotated, Literal

from headrace.definitions.fields import Duration, Model, Name, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.sections.alert import Alerts
from headrace.definitions.sections.check import Checks


class Table(Model):
    """What must be true of a table in a database, whichever job writes it."""

    kind: Literal["Table"]
    name: Name
    """The name of this definition."""
    description: Annotated[Text | None, Hint.MAIN] = None
    connection: Annotated[Text, Names("Connection")]
    """A Connection to its database."""
    table: Text
    """`TABLE` or `SCHEMA.TABLE`."""
    fresh_within: Annotated[Duration | None, Hint.MAIN] = None
    """It is stale once its last update is older than this."""
    checks: Annotated[Checks, Hint.MAIN] = []
    """The [checks](checks.md) that every job which writes it must pass."""
    alerts: Alerts | None = None
    """Who is notified about it. Default: the workspace's `defaults.alerts`."""
