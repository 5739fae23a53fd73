"""`/healthz`, `/readyz` and `/metrics`, on a port that asks for no identity."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable
from http import HTTPStatus

import structlog

from headrace.service.metrics import CONTENT_TYPE, own_metrics

REQUEST_TIMEOUT = 5.0

log = structlog.get_logger()


async def serve_health_checks(
    service: str,
    host: str,
    port: int,
    not_ready: Callable[[], str | None],
    more_metrics: Callable[[], Awaitable[bytes]] | None = None,
) -> None:
    """Answer until cancelled. `not_ready` gives the reason, or None when the service is ready."""

    def answer(path: bytes) -> tuple[HTTPStatus, str]:
        if path not in (b"/healthz", b"/readyz"):
            return HTTPStatus.NOT_FOUND, "not found"
        if path == b"/readyz" and (reason := not_ready()):
            return HTTPStatus.SERVICE_UNAVAILABLE, reason
        return HTTPStatus.OK, "ok"

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        unreadable = (OSError, EOFError, IndexError, asyncio.LimitOverrunError)
        with contextlib.closing(writer), contextlib.suppress(*unreadable):
            request = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), REQUEST_TIMEOUT)
            if (path := request.split()[1].partition(b"?")[0]) == b"/metrics":
                status, kind = HTTPStatus.OK, CONTENT_TYPE
                body = own_metrics(service, ready=not not_ready())
                body += await more_metrics() if more_metrics else b""
            else:
                status, text = answer(path)
                kind, body = "application/json", json.dumps({"status": text}).encode()
            head = f"HTTP/1.0 {status.value} {status.phrase}\r\nContent-Type: {kind}\r\n\r\n"
            writer.write(head.encode() + body)

    async with await asyncio.start_server(handle, host, port) as server:
        log.info("serving health checks", port=server.sockets[0].getsockname()[1])
        await server.serve_forever()


def unreachable(database: bool, broker: bool) -> str | None:
    if not database:
        return "cannot reach the database"
    return None if broker else "cannot reach the broker"
