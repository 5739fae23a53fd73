"""The trace that a new run belongs to. OpenTelemetry is loaded only if it is set up."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from headrace.service.settings import SettingsError

if TYPE_CHECKING:
    from headrace.service.spans import Spans

CAUSE: ContextVar[str | None] = ContextVar("cause", default=None)
"""The `traceparent` of the request or event that is being dealt with."""
SPANS: ContextVar["Spans | None"] = ContextVar("spans", default=None)
"""Set for the whole of a service's life, if traces are on."""


@contextmanager
def traced(service: str) -> Iterator[None]:
    if not is_wanted(os.environ):
        yield
        return
    from headrace.service.spans import Spans

    spans = Spans(service, CAUSE)
    SPANS.set(spans)
    try:
        yield
    finally:
        spans.close()


def is_wanted(env: Mapping[str, str]) -> bool:
    def option(name: str) -> str:
        prefix = "OTEL_EXPORTER_OTLP"
        return env.get(f"{prefix}_TRACES_{name}") or env.get(f"{prefix}_{name}") or ""

    exporter = env.get("OTEL_TRACES_EXPORTER", "").lower()
    if exporter == "none" or env.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return False
    if not (option("ENDPOINT") or exporter == "otlp"):
        return False
    if option("PROTOCOL") not in ("", "http/protobuf"):
        raise SettingsError(
            "OTEL_EXPORTER_OTLP_PROTOCOL: Headrace sends http/protobuf, usually to port 4318"
        )
    return True
