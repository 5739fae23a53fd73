"""Takes events from the exchange. One is acked only when it and its runs are committed."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import Awaitable
from dataclasses import dataclass, field
from itertools import accumulate, islice

import structlog
from aio_pika.abc import AbstractChannel
from aiormq.abc import AbstractChannel as RawChannel
from aiormq.abc import DeliveredMessage
from prometheus_client import Counter

from headrace.broker.topology import declare_events
from headrace.service.loops import IDLE, Wakeup, repeat
from headrace.store.db.database import OUTAGES, Database
from headrace.store.launch.incoming_events import IncomingEvent, accept_events
from headrace.store.launch.launcher import Launcher
from headrace_scheduler.deliveries import Delivery, delivery_of
from headrace_scheduler.redeliveries import (
    DELETE,
    DELETE_STALE,
    STALE,
    TIME_TO_STORE_ACKS,
    record_unacked,
    reject_redeliveries,
)

BATCH = 250
BATCH_BYTES = 2 * 1024 * 1024  # fires wait while a batch is read
PREFETCH = 2 * BATCH

TAKEN = Counter("headrace_events", "Events taken from the exchange.", ["state"])

log = structlog.get_logger()


@dataclass(slots=True)
class Subscription:
    """One channel's. What it leaves unacked comes again on another."""

    channel: RawChannel
    id: uuid.UUID = field(default_factory=uuid.uuid4)
    swept_at: float = field(default_factory=time.monotonic)
    waiting: deque[Delivery] = field(default_factory=deque)
    in_doubt: set[str] = field(default_factory=set)
    acked: deque[tuple[float, list[str]]] = field(default_factory=deque)
    """Rows of `unacked_events`, by the time at which each can go."""


class EventConsumer:
    def __init__(self, database: Database, launcher: Launcher) -> None:
        self._database = database
        self._launcher = launcher
        self._wakeup = Wakeup()
        self._subscription: Subscription | None = None

    async def subscribe(self, channel: AbstractChannel) -> None:
        await channel.set_qos(prefetch_count=PREFETCH)
        queue = await declare_events(channel)
        # The raw one: aio-pika converts every property first. A message for which that failed
        # would never arrive here, and the ack of a later one would lose it.
        own = self._subscription = Subscription(await channel.get_underlay_channel())

        async def receive(message: DeliveredMessage) -> None:
            own.waiting.append(delivery_of(message))
            self._wakeup.wake()

        await own.channel.basic_consume(queue.name, receive)

    async def run(self) -> None:
        await repeat("events", self._turn, self._wakeup, OUTAGES)

    async def _turn(self) -> float:
        """In an outage the batch stays here unacked, which also pauses the deliveries."""
        if not (own := self._subscription):
            return IDLE
        if batch := next_batch(own.waiting):
            unacked = await self._take(own, batch)
            for _ in batch:
                own.waiting.popleft()
            # If the ack is lost, the messages come again.
            if await succeeds(own.channel.basic_ack(batch[-1].tag, multiple=True)) and unacked:
                own.acked.append((time.monotonic() + TIME_TO_STORE_ACKS, unacked))
        await self._delete_acked(own)
        if own.waiting:
            return 0
        return max(own.acked[0][0] - time.monotonic(), 0) if own.acked else IDLE

    async def _delete_acked(self, own: Subscription) -> None:
        now, ids = time.monotonic(), []
        while own.acked and own.acked[0][0] <= now:
            ids += own.acked.popleft()[1]
        # What a stopped scheduler has left would otherwise pass for a later event's original.
        sweeps = now - own.swept_at > STALE.total_seconds()
        if not (ids or sweeps):
            return
        # Any call that the broker answers shows that what was sent before it has arrived.
        if await succeeds(own.channel.basic_qos(prefetch_count=PREFETCH, timeout=5)):
            async with self._database.connection() as db:
                await DELETE.run(db, ids=ids, own=own.id)
                if sweeps:
                    await DELETE_STALE.run(db)
                    own.swept_at = now

    async def _take(
        self, own: Subscription, batch: list[Delivery], reason: str | None = None
    ) -> list[str]:
        """Gives the rows of `unacked_events` that its ack settles."""
        try:
            async with self._database.transaction() as db:
                arrivals = [
                    IncomingEvent(each.envelope, each.body, reason=reason) for each in batch
                ]
                unacked = await reject_redeliveries(db, own.id, batch, arrivals, own.in_doubt)
                await accept_events(db, self._launcher, arrivals)
                unacked += await record_unacked(db, own.id, batch, arrivals)
        except OUTAGES:
            raise
        except Exception as error:
            if reason:
                raise
            if len(batch) == 1:
                log.exception("cannot take an event in")
                reason = f"a fault ({type(error).__name__}), which the scheduler's log explains"
            return [each for one in batch for each in await self._take(own, [one], reason)]
        own.in_doubt.clear()
        for arrival in arrivals:
            TAKEN.labels(arrival.state).inc()
        return unacked


async def succeeds(call: Awaitable[object]) -> bool:
    """In a task of its own, since the client cancels the calls of a channel that closes."""
    [outcome] = await asyncio.gather(call, return_exceptions=True)
    return not isinstance(outcome, BaseException)


def next_batch(waiting: deque[Delivery]) -> list[Delivery]:
    sizes = accumulate(len(each.body) for each in islice(waiting, BATCH))
    return list(islice(waiting, sum(size <= BATCH_BYTES for size in sizes)))
