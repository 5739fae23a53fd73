"""The `prql` job."""

from typing import Annotated, Literal

from pydantic import Field

from headrace.definitions.fields import Language, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import ScriptedJob


class PrqlJob(ScriptedJob):
    """Compiles a PRQL query for its database, and returns its table."""

    returns_table = True
    code_key = "prql"

    type: Literal["prql"]
    connection: Annotated[Text, Language.NAME, Names("Connection")]
    """The Connection to the database."""
    prql: Annotated[Text | None, Language.PRQL, Hint.MAIN] = None
    """The PRQL query. Leave it out if you set `use`."""
    limit: int = Field(default=1000, ge=1, le=100_000)
    """The most rows to keep."""

    def connection_names(self) -> list[str]:
        return [self.connection]
