"""The `http` job."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import Language, Model, Text, as_list
from headrace.definitions.jobs.job import Job
from headrace.definitions.sections.http_request import HttpRequest


def valid_status(status: str) -> str:
    if not re.fullmatch(r"[1-5]([0-9]{2}|xx)", status.lower()):
        raise ValueError("must be a status such as 200, or a class such as 2xx")
    return status.lower()


Status = Annotated[Text, AfterValidator(valid_status)]


class Poll(Model):
    """How an `http` job polls for work that continues after the response."""

    url: Annotated[Text, Language.URL]
    """Where to ask for the status. Here, `Response` is the first response."""
    until: Annotated[Text, Language.CONDITION]
    """True when the work is done. Here, `Response` is the latest response."""
    fail_if: Annotated[Text | None, Language.CONDITION] = None
    """True when the work has failed."""


class HttpJob(HttpRequest, Job):
    """Sends a request, and returns the response's body."""

    params_advice = 'Use "query" for a URL\'s query'

    type: Literal["http"]
    expect: Annotated[list[Status], Field(min_length=1), BeforeValidator(as_list)] = ["2xx"]
    """The statuses that mean success, such as `200` or `4xx`."""
    poll: Poll | None = None
    """Polls for work that continues after the response. The job holds no slot meanwhile."""

    def check(self, checker: Checker) -> None:
        super().check(checker)
        for fault in self.request_faults((), checker):
            checker.refuse(*fault)
