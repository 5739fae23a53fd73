"""Makes and sends spans. They hold names, ids and states, and never a value or an error's text."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from importlib.metadata import version
from typing import NamedTuple

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

QUEUE = 20_000  # the spans of the largest runs come all at once
W3C = TraceContextTextMapPropagator()

Attributes = Mapping[str, str | int | None]


class FinishedSpan(NamedTuple):
    """A span that is made after its end, from what Postgres holds."""

    name: str
    seed: str
    """Its ids follow from this, so that a child can name it before it exists."""
    start: datetime
    end: datetime
    attributes: Attributes
    failed: bool = False


class SeededIds(RandomIdGenerator):
    seed: str | None = None

    def generate_span_id(self) -> int:
        return id_from(self.seed, 8) if self.seed else super().generate_span_id()

    def generate_trace_id(self) -> int:
        return id_from(self.seed, 16) if self.seed else super().generate_trace_id()


class Spans:
    def __init__(self, service: str, cause: ContextVar[str | None]) -> None:
        self._cause = cause
        self._ids = SeededIds()
        own = {"service.name": f"headrace-{service}", "service.version": version("headrace")}
        # The provider is not made the global one: FastAPI would then send queries and errors.
        self._provider = TracerProvider(
            resource=Resource.create(
                {name: text for name, text in own.items() if not is_stated(name)}
            ),
            id_generator=self._ids,
            shutdown_on_exit=False,
        )
        size = None if os.environ.get("OTEL_BSP_MAX_QUEUE_SIZE") else QUEUE
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), size))
        self._tracer = self._provider.get_tracer("headrace")

    def close(self) -> None:
        self._provider.shutdown()

    @contextmanager
    def cause(self, name: str, kind: str, parent: str | None) -> Iterator[Span]:
        """The runs that are made within the block become its children."""
        span = self._tracer.start_span(name, context_of(parent), SpanKind[kind])
        token = self._cause.set(traceparent_of(span))
        try:
            yield span
        finally:
            self._cause.reset(token)
            span.end()

    def send(self, finished: FinishedSpan, parent: str | None) -> str:
        """Returns its `traceparent`."""
        known = {name: value for name, value in finished.attributes.items() if value is not None}
        span = self._start(finished.name, finished.seed, parent, nanoseconds(finished.start))
        span.set_attributes(known)
        if finished.failed:
            mark_failed(span)
        span.end(nanoseconds(finished.end))
        return traceparent_of(span)

    def future_traceparent(self, seed: str, parent: str | None) -> str:
        """The `traceparent` that `send` will return. A span that never ends is never sent."""
        return traceparent_of(self._start("", seed, parent, None))

    def _start(self, name: str, seed: str, parent: str | None, time: int | None) -> Span:
        self._ids.seed = seed
        try:
            return self._tracer.start_span(name, context_of(parent), start_time=time)
        finally:
            self._ids.seed = None


def is_stated(attribute: str) -> bool:
    if attribute == "service.name" and os.environ.get("OTEL_SERVICE_NAME"):
        return True
    return f"{attribute}=" in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "")


def mark_failed(span: Span) -> None:
    span.set_status(StatusCode.ERROR)


def context_of(traceparent: str | None) -> Context:
    """One that is malformed starts a new trace."""
    return W3C.extract({"traceparent": traceparent} if traceparent else {}, Context())


def traceparent_of(span: Span) -> str:
    its = span.get_span_context()
    return f"00-{its.trace_id:032x}-{its.span_id:016x}-{its.trace_flags:02x}"


def id_from(seed: str, size: int) -> int:
    return int.from_bytes(hashlib.blake2b(seed.encode(), digest_size=size).digest())


def nanoseconds(time: datetime) -> int:
    return round(time.timestamp() * 1e6) * 1000
