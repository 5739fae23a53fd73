"""The broker as producers and consumers of events use it."""

import asyncio
import json
import struct

import aio_pika
from pamqp.commands import Basic


class Written(Basic.Properties):
    """Properties as they stand on the wire, which this client would refuse to write."""

    def __init__(self, flags, data):
        super().__init__()
        self.wire = struct.pack(">H", flags) + data

    def marshal(self):
        return self.wire


class Broker:
    def __init__(self, url):
        self.loop = asyncio.Runner()
        self.run = self.loop.run
        self.run(self.connect(url))

    async def connect(self, url):
        self.connection = await aio_pika.connect(url)
        self.channel = await self.connection.channel()

    def close(self):
        self.run(self.connection.close())
        self.loop.close()

    def publish(self, key, body, **properties):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        exchange = self.run(self.channel.get_exchange("headrace.events"))
        self.run(exchange.publish(aio_pika.Message(data, delivery_mode=2, **properties), key))

    def publish_raw(self, key, properties=None, body=b"{}"):
        """With no properties it has no id, which this client would otherwise make up."""
        raw = self.run(self.channel.get_underlay_channel())
        how = {"routing_key": key, "properties": properties or Written(0, b"")}
        self.run(raw.basic_publish(body, exchange="headrace.events", **how))

    def outcomes(self, key):
        """A function that gives the next message with such a key, or None."""
        queue = self.run(self.channel.declare_queue(exclusive=True))
        self.run(queue.bind("headrace.outcomes", key))
        return lambda: self.run(queue.get(no_ack=True, fail=False))
