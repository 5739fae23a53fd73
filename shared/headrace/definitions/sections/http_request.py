"""The keys of an HTTP request, for an `http` job and for the source of a `sync`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import HeaderName, Language, Model, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.problems import Fault, Path, listed, quoted
from headrace.definitions.template_fields import is_plain
from headrace.definitions.unquoted import as_json
from headrace.definitions.url_schemes import WEB

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


def as_upper(value: object) -> object:
    return value.upper() if isinstance(value, str) else value


class HttpRequest(Model):
    connection: Annotated[Text | None, Language.NAME, Names("Connection"), Hint.MAIN] = None
    """The Connection that gives the address and the credentials."""
    method: Annotated[Method, BeforeValidator(as_upper), Hint.MAIN] = "GET"
    """The HTTP method, in upper or lower case."""
    url: Annotated[Text, Language.URL, Hint.MAIN] = ""
    """The URL. With a `connection`, this is relative to the connection's URL."""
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

    def request_faults(self, at: Path, checker: Checker) -> Iterator[Fault]:
        given = {"json": self.json_, "form": self.form, "body": self.body}
        bodies = [key for key, body in given.items() if body is not None]
        if len(bodies) > 1:
            message = f"has {listed(map(quoted, bodies), 'and')}, but a request has one body"
            yield (*at, bodies[1]), message, "Keep one of them"
        if self.connection:
            checker.require_scheme((*at, "connection"), self.connection, WEB)
        elif checker.was_read("connection", "url"):
            if not self.url:
                yield at, 'needs "url" or "connection"', ""
            elif is_plain(self.url) and not self.url.strip().lower().startswith(WEB):
                message = 'has no "connection", so its "url" must start with http:// or https://'
                yield (*at, "url"), message, ""
