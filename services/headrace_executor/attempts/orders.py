"""Listens for orders while the executor has a free slot, so that other executors get the rest."""

import asyncio

import structlog
from aio_pika.abc import AbstractChannel
from aiormq.abc import AbstractChannel as RawChannel
from aiormq.abc import DeliveredMessage

from headrace.broker.topology import declare_orders
from headrace_executor.attempts.slots import Slots

log = structlog.get_logger()


class OrderListener:
    """Stops listening only when an order finds no free slot, which saves calls to the broker."""

    def __init__(self, pool: str, types: list[str], slots: Slots) -> None:
        self._pool = pool
        self._types = types
        self._slots = slots
        self._queues: list[str] = []
        self._channel: RawChannel | None = None
        self._listening_on: RawChannel | None = None
        self._should_listen = True
        self._changed = asyncio.Event()

    async def subscribe(self, channel: AbstractChannel) -> None:
        self._queues = [
            (await declare_orders(channel, self._pool, name)).name for name in self._types
        ]
        self._channel = await channel.get_underlay_channel()
        self._changed.set()

    def resume(self) -> None:
        if self._slots.free and not self._should_listen:
            self._should_listen = True
            self._changed.set()

    async def run(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            # In a task of its own, since the client cancels the calls of a channel that closes.
            [error] = await asyncio.gather(self._adjust(), return_exceptions=True)
            if error is not None:
                log.debug("could not change the consumers of orders", error=repr(error))
            # Whatever order was used up meanwhile, a report makes the supervisor send another.
            self._slots.report_due.set()

    async def _adjust(self) -> None:
        channel = self._channel
        if channel is None or self._should_listen == (self._listening_on is channel):
            return
        if self._should_listen:
            for tag, queue in enumerate(self._queues):
                await channel.basic_consume(
                    queue, self._receive, no_ack=True, consumer_tag=f"orders-{tag}"
                )
            self._listening_on = channel
        else:
            for tag in range(len(self._queues)):
                await channel.basic_cancel(f"orders-{tag}")
            self._listening_on = None

    async def _receive(self, _: DeliveredMessage) -> None:
        if self._slots.free:
            self._slots.report_due.set()
        else:
            self._should_listen = False
            self._changed.set()
