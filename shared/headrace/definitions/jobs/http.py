"""The `http` job."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from headrace.definitions.fields import Language, Model, Text
from headrace.definitions.jobs.job import Job


class Poll(Model):
    url: Annotated[Text, Language.URL]
    """Where to ask for the status. `Response` is the first answer."""
    until: Annotated[Text, Language.CONDITION]
    """True when the work is done. `Response` is the latest answer."""
    fail_if: Annotated[Text | None, Language.CONDITION] = None
    """True when the work has failed."""


class HttpJob(Job):
    """Sends a request, and returns the answer's body."""

    type: Literal["http"]
    connection: Annotated[Text | None, Language.NAME] = None
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] = "GET"
    url: Annotated[Text, Language.URL] = ""
    """Relative to the connection, if there is one."""
    query: Annotated[dict[Text, Text], Language.TEXT] = {}
    headers: Annotated[dict[str, Text], Language.HEADER] = {}
    json_: Annotated[JsonValue, Language.JSON] = Field(default=None, alias="json")
    form: Annotated[dict[Text, Text] | None, Language.TEXT] = None
    body: Annotated[Text | None, Language.TEXT] = None
    expect: list[Text] = ["2xx"]
    """The statuses that mean success, such as `200` or `4xx`."""
    poll: Poll | None = None
    """Follows work that goes on after the answer. It holds no slot meanwhile."""

    def connection_names(self) -> list[str]:
        return [self.connection] if self.connection else []
