"""A service's connection to RabbitMQ, which reconnects whenever it breaks."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any

import aio_pika
import structlog
from aio_pika.abc import AbstractChannel
from aiormq.abc import AbstractChannel as RawChannel
from aiormq.abc import DeliveredMessage
from pamqp.commands import Basic

from headrace.service.cancellation import cancellable, is_cancelling, keeping_cancellation

CONNECT_TIMEOUT = 5.0
PUBLISH_TIMEOUT = 2.0
RECONNECT_PAUSE = 0.5

log = structlog.get_logger()


class BrokerConnection:
    """Publishes and consumes on separate connections, since an alarm blocks only publishers."""

    def __init__(self, url: str, subscribe: Callable[[AbstractChannel], Awaitable[None]]) -> None:
        self._url = url
        self._subscribe = subscribe
        self._publishers: dict[bool, RawChannel] = {}
        self._broken = asyncio.Event()

    @property
    def connected(self) -> bool:
        return bool(self._publishers)

    async def keep(self) -> None:
        """Stay connected, calling `subscribe` with each new consuming channel."""
        last_error = None
        while True:
            # In a task of its own, since the client cancels the calls of a channel that closes.
            [error] = await asyncio.gather(cancellable(self._session()), return_exceptions=True)
            if error is None:
                log.warning("lost the broker")
            elif repr(error) != last_error:
                log.warning("cannot reach the broker", error=repr(error))
            last_error = repr(error)
            await asyncio.sleep(RECONNECT_PAUSE)

    async def publish(self, queue: str, body: bytes = b"") -> bool:
        """Return whether it was sent. Even then it may be lost."""
        return await self._send(body, False, routing_key=queue)

    async def ask(self, exchange: str, body: bytes, reply_to: str, *, confirm: bool) -> bool:
        """Send a report. Return whether it was sent or, with `confirm`, reached a queue."""
        properties = Basic.Properties(reply_to=reply_to)
        return await self._send(
            body,
            confirm,
            exchange=exchange,
            routing_key="",
            properties=properties,
            mandatory=confirm,
        )

    async def announce(self, exchange: str, key: str, event_id: str, event: bytes) -> bool:
        """Publish a CloudEvent. Return whether the broker has confirmed it."""
        properties = Basic.Properties(
            content_type="application/cloudevents+json", message_id=event_id, delivery_mode=2
        )
        return await self._send(
            event, True, exchange=exchange, routing_key=key, properties=properties
        )

    async def _send(self, body: bytes, confirm: bool, **how: Any) -> bool:
        if not self.connected:
            return False
        try:
            with keeping_cancellation():
                async with asyncio.timeout(PUBLISH_TIMEOUT):
                    answer = await self._publishers[confirm].basic_publish(body, **how)
        except asyncio.CancelledError:
            # The client cancels the calls of a channel that closes.
            if is_cancelling():
                raise
            return False
        except Exception as error:
            log.debug(
                "could not publish", to=how.get("exchange") or how["routing_key"], error=repr(error)
            )
            return False
        if isinstance(answer, DeliveredMessage):  # it came back: its queue or binding has gone
            self._broken.set()
        return not confirm or isinstance(answer, Basic.Ack)

    async def _session(self) -> None:
        broken = self._broken = asyncio.Event()
        async with AsyncExitStack() as stack:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                inbound = await stack.enter_async_context(await aio_pika.connect(self._url))
                outbound = await stack.enter_async_context(await aio_pika.connect(self._url))
                stack.callback(self._publishers.clear)
                consuming = await inbound.channel(publisher_confirms=False)
                publishing = {
                    confirm: await outbound.channel(publisher_confirms=confirm)
                    for confirm in (False, True)
                }
                for channel in (consuming, *publishing.values()):
                    channel.close_callbacks.add(lambda *_: broken.set())
                # The broker cancels the consumers of a queue that someone deletes.
                raw = await consuming.get_underlay_channel()
                raw.on_consumer_cancel_callbacks.add(lambda *_: broken.set())
                for confirm, channel in publishing.items():
                    self._publishers[confirm] = await channel.get_underlay_channel()
                await self._subscribe(consuming)
            log.info("connected to the broker")
            await broken.wait()
