"""Audits each refusal, and each change whose route has not written its own entry."""

from http import HTTPStatus
from itertools import count

import structlog
from cachetools import TTLCache
from starlette.types import Message, Send

from headrace.store.audit import Entry
from headrace.store.db.database import OUTAGES, Database

REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
QUIET_SECONDS = 60
MOST_ALIKE = 30
"""The refusals of one identity, or one anonymous address, that a replica records in that time."""

log = structlog.get_logger()


class AuditWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._refusals: TTLCache[str | None, count[int]] = TTLCache(10_000, QUIET_SECONDS)

    def wrap_send(self, send: Send, entry: Entry, method: str) -> Send:
        """Writes the entry before the answer is sent, so that whoever has the answer finds it."""

        async def send_after_entry(message: Message) -> None:
            if message["type"] == "http.response.start":
                status = message["status"]
                if entry.refused or status in REFUSALS:
                    await self._refuse(entry, method)
                elif entry.action and not entry.written and status < HTTPStatus.BAD_REQUEST:
                    await self._write(entry)
            await send(message)

        return send_after_entry

    async def _refuse(self, entry: Entry, method: str) -> None:
        if next(self._refusals.setdefault(entry.identity or entry.address, count())) < MOST_ALIKE:
            entry.refused = True
            entry.action = entry.action or ("read" if method == "GET" else "request")
            await self._write(entry)

    async def _write(self, entry: Entry) -> None:
        try:
            async with self._database.connection() as db:
                await entry.write(db)
        except OUTAGES:
            log.error("cannot write to the audit log", **entry.values())
