"""The `http` job."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import HeaderName, Language, Model, Text, as_list
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import Job
from headrace.definitions.problems import listed, quoted
from headrace.definitions.template_fields import is_plain
from headrace.definitions.unquoted import as_json
from headrace.definitions.url_schemes import WEB


def as_upper(value: object) -> object:
    return value.upper() if isinstance(value, str) else value


def valid_status(status: str) -> str:
    if not re.fullmatch(r"[1-5]([0-9]{2}|xx)", status.lower()):
        raise ValueError("must be a status such as 200, or a class such as 2xx")
    return status.lower()


Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
Status = Annotated[Text, AfterValidator(valid_status)]


class Poll(Model):
    """How an `http` job polls for work that continues after the response."""

    url: Annotated[Text, Language.URL]
    """Where to ask for the status. Here, `Response` is the first response."""
    until: Annotated[Text, Language.CONDITION]
    """True when the work is done. Here, `Response` is the latest response."""
    fail_if: Annotated[Text | None, Language.CONDITION] = None
    """True when the work has failed."""


class HttpJob(Job):
    """Sends a request, and returns the response's body."""

    params_advice = 'Use "query" for a URL\'s query'

    type: Literal["http"]
    connection: Annotated[Text | None, Language.NAME, Names("Connection"), Hint.MAIN] = None
    """A Connection that gives the address and the credentials."""
    method: Annotated[Method, BeforeValidator(as_upper), Hint.MAIN] = "GET"
    """The HTTP method, in upper or lower case."""
    url: Annotated[Text, Language.URL, Hint.MAIN] = ""
    """The URL. If the job has a connection, this is relative to the connection's URL."""
    query: Annotated[dict[Text, Text], Language.TEXT] = {}
    """Parameters to add to the URL's query string."""
    headers: Annotated[dict[HeaderName, Text], Language.HEADER] = {}
    """The request's headers. Credentials such as `Authorization` are stored as secrets."""
    json_: Annotated[JsonValue, BeforeValidator(as_json), Language.JSON] = Field(
        default=None, alias="json"
    )
    """A body, sent as JSON. A value that is one whole reference keeps its type."""
    form: Annotated[dict[Text, Text] | None, Language.TEXT] = None
    """A body, sent as a form."""
    body: Annotated[Text | None, Language.TEXT, Hint.LINES] = None
    """A body, sent as it is."""
    expect: Annotated[list[Status], Field(min_length=1), BeforeValidator(as_list)] = ["2xx"]
    """The statuses that mean success, such as `200` or `4xx`."""
    poll: Poll | None = None
    """Polls for work that continues after the response. The job holds no slot meanwhile."""

    def check(self, checker: Checker) -> None:
        super().check(checker)
        given = {"json": self.json_, "form": self.form, "body": self.body}
        bodies = [key for key, body in given.items() if body is not None]
        if len(bodies) > 1:
            message = f"has {listed(map(quoted, bodies), 'and')}, but a request has one body"
            checker.refuse((bodies[1],), message, "Keep one of them")
        if self.connection:
            checker.require_scheme(("connection",), self.connection, WEB)
        elif checker.was_read("connection", "url"):
            if not self.url:
                checker.refuse((), 'needs "url" or "connection"')
            elif is_plain(self.url) and not self.url.strip().lower().startswith(WEB):
                message = 'has no "connection", so its "url" must start with http:// or https://'
                checker.refuse(("url",), message)
