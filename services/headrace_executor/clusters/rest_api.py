"""Makes requests to a cluster's REST API, with the Cluster's token and certificate."""

import ssl
from typing import Any, ClassVar

import httpx

from headrace.certificates import trusted_certificates
from headrace.definitions.kinds.cluster import Cluster
from headrace.service.cancellation import cancellable
from headrace_executor.errors import JobError

TIMEOUT = 20.0
TRANSIENT = (httpx.codes.REQUEST_TIMEOUT, httpx.codes.CONFLICT, httpx.codes.TOO_MANY_REQUESTS)


class Unanswered(JobError):
    """The cluster may or may not have done what it was asked."""


class RestApi:
    title: ClassVar[str]

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    async def ask(
        self, method: str, url: str, allowed: tuple[int, ...] = (), **options: Any
    ) -> httpx.Response:
        token = (self.cluster.token or "").strip()
        headers = {"Accept": "application/json, */*"}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        try:
            async with httpx.AsyncClient(
                verify=self._trust(), timeout=TIMEOUT, trust_env=False, follow_redirects=True
            ) as client:
                answer = await cancellable(client.request(method, url, headers=headers, **options))
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            place, cause = url.partition("//")[2].partition("/")[0], str(error) or "no answer"
            raise Unanswered(f"cannot reach {self.title} at {place}: {cause}") from None
        if answer.is_success or answer.status_code in allowed:
            return answer
        kind = Unanswered if answer.is_server_error or answer.status_code in TRANSIENT else JobError
        raise kind(f"{self.title} answered {answer.status_code}: {error_message(answer)}")

    def read(self, answer: httpx.Response, *path: str) -> Any:
        try:
            value = answer.json()
            for key in path:
                value = value[key]
        except (ValueError, KeyError, TypeError):
            raise Unanswered(f"what answers at {answer.url.host} is not {self.title}") from None
        return value

    def _trust(self) -> ssl.SSLContext:
        if not self.cluster.certificate:
            return trusted_certificates()
        try:
            return ssl.create_default_context(cadata=self.cluster.certificate)
        except (ssl.SSLError, TypeError, ValueError):
            raise JobError("the cluster's `certificate` is no certificate in PEM form") from None


def error_message(answer: httpx.Response) -> str:
    try:
        body = answer.json()
        text = str(body.get("RemoteException", body)["message"])
    except (ValueError, KeyError, TypeError, AttributeError):
        text = answer.text
    return text.strip().partition("\n")[0] or answer.reason_phrase
