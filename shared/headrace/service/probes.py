"""`/healthz` and `/readyz` for the services that serve nothing else."""

import asyncio
import contextlib
import json
from collections.abc import Callable
from http import HTTPStatus

import structlog

REQUEST_TIMEOUT = 5.0

log = structlog.get_logger()


async def serve_probes(host: str, port: int, not_ready: Callable[[], str | None]) -> None:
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
            status, text = answer(request.split()[1])
            writer.write(
                f"HTTP/1.0 {status.value} {status.phrase}\r\n"
                f"Content-Type: application/json\r\n\r\n{json.dumps({'status': text})}".encode()
            )

    async with await asyncio.start_server(handle, host, port) as server:
        log.info("serving probes", port=server.sockets[0].getsockname()[1])
        await server.serve_forever()


def unreachable(database: bool, broker: bool) -> str | None:
    if not database:
        return "cannot reach the database"
    return None if broker else "cannot reach the broker"
