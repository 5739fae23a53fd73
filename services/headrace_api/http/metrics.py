"""Counts, times and traces requests. A route is known by its name, never by what its path holds."""

import time
from http import HTTPMethod, HTTPStatus

from prometheus_client import Counter, Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from headrace.service.tracing import SPANS

REQUESTS = Counter("headrace_requests", "Requests answered.", ["method", "route", "status"])
SECONDS = Histogram(
    "headrace_request_seconds",
    "The time until the answer began. It includes what `wait` asked for.",
    ["method", "route"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)
METHODS = frozenset(method.value for method in HTTPMethod)
READS = ("GET", "HEAD")


class MetricsMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._spans = SPANS.get()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        method = scope["method"] if scope["method"] in METHODS else "other"
        parent = Headers(scope=scope).get("traceparent") if self._spans else None
        # Health checks and the console's polling would bury the traces that matter.
        if not self._spans or (method in READS and not parent):
            await self._measure(method, scope, receive, send)
            return
        from headrace.service.spans import mark_failed

        with self._spans.cause(method, "SERVER", parent) as span:
            status: int = HTTPStatus.INTERNAL_SERVER_ERROR.value
            try:
                status = await self._measure(method, scope, receive, send)
            finally:
                span.update_name(f"{method} {route_of(scope)}")
                span.set_attribute("http.request.method", method)
                span.set_attribute("http.response.status_code", int(status))
                if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                    mark_failed(span)

    async def _measure(self, method: str, scope: Scope, receive: Receive, send: Send) -> int:
        began = time.perf_counter()
        status: int = HTTPStatus.INTERNAL_SERVER_ERROR

        async def noting(message: Message) -> None:
            nonlocal status
            await send(message)
            if message["type"] == "http.response.start":
                status = message["status"]
                SECONDS.labels(method, route_of(scope)).observe(time.perf_counter() - began)

        try:
            await self._app(scope, receive, noting)
        finally:
            REQUESTS.labels(method, route_of(scope), int(status)).inc()
        return status


def route_of(scope: Scope) -> str:
    return getattr(scope.get("route"), "name", None) or "none"
