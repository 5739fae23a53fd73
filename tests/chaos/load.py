"""Callers and producers, who repeat each request until it is acknowledged, and some even then."""

import asyncio
import contextlib
import itertools
import json

import aio_pika
import httpx

# How often each comes up. `evented` comes over HTTP, `published` through the broker.
MIX = {"chain": 20, "retried-chain": 10, "join": 25, "retries": 8, "long": 1}
MIX |= {"evented": 18, "published": 18}
PATIENCE = 5.0
PAUSE = 0.3
MOST_UNANSWERED = 32


class Load:
    def __init__(self, system, workflows, mix, random):
        self.system, self.mix, self.random = system, mix, random
        self.sizes = {each["name"]: len(each["jobs"]) for each in workflows}
        self.accepted, self.published, self.refusals = set(), [], []
        self.exchange, self.connection, self.connecting = None, None, asyncio.Lock()
        self.open_runs = 0

    async def offer(self, terms, enough):
        unanswered = asyncio.Semaphore(MOST_UNANSWERED)
        async with asyncio.TaskGroup() as callers:
            for number in itertools.count():
                while self.open_runs > terms.most_open_runs and not enough.is_set():
                    await asyncio.sleep(PAUSE)
                if enough.is_set():
                    break
                [kind] = self.random.choices(list(self.mix), self.mix.values())
                times = 2 if self.random.random() < terms.repeated else 1
                await unanswered.acquire()
                asking = callers.create_task(self.ask(kind, f"k{number}", times))
                asking.add_done_callback(lambda _: unanswered.release())
                size = self.sizes.get(kind) or self.sizes["evented"]
                await asyncio.sleep(size / terms.jobs_a_second)

    async def ask(self, kind, key, times):
        if kind == "published":
            await asyncio.gather(*(self.publish(key) for _ in range(times)))
            self.published.append(key)
        elif kind == "evented":
            event = {"specversion": "1.0", "id": key, "source": "chaos", "type": "chaos"}
            event["data"] = {"key": key}
            await asyncio.gather(*(self.post("events", event, key) for _ in range(times)))
        else:
            path, body = f"workflows/{kind}/runs", {"params": {"key": key}}
            await asyncio.gather(*(self.post(path, body, key) for _ in range(times)))
        self.accepted.add((kind if kind in self.sizes else "evented", key))

    async def post(self, path, body, key):
        for api in itertools.cycle(self.random.sample(self.system.apis, 2)):
            with contextlib.suppress(httpx.TransportError):
                headers = {"Idempotency-Key": key}
                answer = await api.post(path, json=body, headers=headers, timeout=PATIENCE)
                if answer.is_success:
                    return
                if answer.status_code != 503:
                    self.refusals.append(f"answered {answer.status_code} to {path}: {answer.text}")
            await asyncio.sleep(PAUSE)

    async def publish(self, key):
        message = aio_pika.Message(
            json.dumps({"key": key}).encode(), message_id=key, delivery_mode=2
        )
        while True:
            connection = None
            try:
                async with asyncio.timeout(PATIENCE):
                    connection, exchange = await self.connect()
                    await exchange.publish(message, f"{self.system.workspace}.chaos")
                return
            except Exception:
                if connection is self.connection:
                    await self.close()
                await asyncio.sleep(PAUSE)

    async def publish_again(self, started):
        """A wiped broker forgets the events that it held, so producers must send them again."""
        for key in [key for key in self.published if ("evented", key) not in started]:
            await self.publish(key)

    async def connect(self):
        async with self.connecting:
            if self.exchange is None:
                await self.close()
                self.connection = await aio_pika.connect(self.system.stack.broker_url)
                channel = await self.connection.channel(on_return_raises=True)
                self.exchange = await channel.get_exchange("headrace.events")
            return self.connection, self.exchange

    async def close(self):
        connection, self.connection, self.exchange = self.connection, None, None
        if connection is not None:
            with contextlib.suppress(Exception):
                async with asyncio.timeout(1):
                    await connection.close()
