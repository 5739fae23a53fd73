"""The `prql` job."""

from typing import Annotated, Literal

from pydantic import Field

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import Language, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import ScriptedJob
from headrace.definitions.url_schemes import DATABASE


class PrqlJob(ScriptedJob):
    """Compiles a PRQL query for its database, and returns its table."""

    returns_table = True
    opens_sessions = True
    code_key = script_language = "prql"

    type: Literal["prql"]
    connection: Annotated[Text, Language.NAME, Names("Connection")]
    """The Connection to the database."""
    prql: Annotated[Text | None, Language.PRQL, Hint.MAIN] = None
    """The PRQL query. Leave it out if you set `path` or `use`."""
    limit: int = Field(default=1000, ge=1, le=100_000)
    """The most rows to keep."""

    def check(self, checker: Checker) -> None:
        super().check(checker)
        checker.require_scheme(("connection",), self.connection, DATABASE)
        checker.require_prql(("prql",), self.prql or "", self.connection)
