"""Takes events from the exchange. One is acked only when it and its runs are committed."""

import uuid
from collections import deque
from contextlib import suppress
from itertools import islice

import structlog
from aio_pika.abc import AbstractChannel, AbstractIncomingMessage
from aio_pika.exceptions import AMQPError, ChannelInvalidStateError

from headrace.broker.topology import EVENTS, declare_events
from headrace.events.reading import Envelope, attributes_in
from headrace.service.loops import Bell, repeat
from headrace.store.arrivals import Arrival, take_in
from headrace.store.database import OUTAGES, Database
from headrace.store.launching import Launcher

BATCH = 250
IDLE = 3600.0

log = structlog.get_logger()


class Events:
    def __init__(self, database: Database, launcher: Launcher) -> None:
        self._database = database
        self._launcher = launcher
        self._bell = Bell()
        self._waiting: deque[tuple[AbstractIncomingMessage, Envelope]] = deque()

    async def subscribe(self, channel: AbstractChannel) -> None:
        self._waiting = deque()  # what the last channel left unacked comes again
        await channel.set_qos(prefetch_count=2 * BATCH)
        await (await declare_events(channel)).consume(self._receive)

    async def run(self) -> None:
        await repeat(self._turn, self._bell, OUTAGES)

    async def _receive(self, message: AbstractIncomingMessage) -> None:
        self._waiting.append((message, envelope_of(message)))
        self._bell.ring()

    async def _turn(self) -> float:
        """In an outage the batch stays here unacked, which also pauses the deliveries."""
        waiting = self._waiting
        if batch := list(islice(waiting, BATCH)):
            await self._take([(envelope, message.body) for message, envelope in batch])
            for _ in batch:
                waiting.popleft()
            with suppress(AMQPError, ChannelInvalidStateError):
                await batch[-1][0].ack(multiple=True)
        return 0 if self._waiting else IDLE

    async def _take(
        self, messages: list[tuple[Envelope, bytes]], reason: str | None = None
    ) -> None:
        try:
            async with self._database.transaction() as db:
                await take_in(
                    db, self._launcher, [Arrival(*each, reason=reason) for each in messages]
                )
        except OUTAGES:
            raise
        except Exception as error:
            if reason:
                raise
            if len(messages) == 1:
                log.exception("cannot take an event in")
                reason = f"a fault ({type(error).__name__}), which the scheduler's log explains"
            for message in messages:
                await self._take([message], reason)


def envelope_of(message: AbstractIncomingMessage) -> Envelope:
    workspace, _, event_type = (message.routing_key or "").partition(".")
    headers = {name: text_of(value) for name, value in message.headers.items()}
    return Envelope(
        workspace=text_of(workspace),
        type=text_of(event_type),
        source=text_of(EVENTS),
        id=text_of(message.message_id or uuid.uuid4()),
        content_type=text_of(message.content_type or ""),
        attributes=attributes_in(headers),
        size=len(message.body),
    )


def text_of(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes | bytearray) else str(value)
    return text.replace("\0", "\ufffd")
