"""Measures the scheduler. Each figure has a new `headrace up`, whose executor runs the jobs."""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import aio_pika
import asyncpg
import httpx
import psutil

from headrace.store.database import WORK
from headrace_stack.location import read_stack

Json = dict[str, Any]

APPLY = 10_000  # workflows in one request
PATIENCE = 300
SLICES = 20  # a second's events go out in this many parts


@dataclass
class Stack:
    info: Json
    http: httpx.AsyncClient
    db: asyncpg.Connection

    async def apply(self, workflows: Sequence[Json]) -> float:
        """Returns the seconds that it took."""
        began = time.monotonic()
        for start in range(0, len(workflows), APPLY):
            response = await self.http.post("apply", json=workflows[start : start + APPLY])
            if not response.is_success:
                raise RuntimeError(response.text)
        return time.monotonic() - began

    async def runs_made(self, count: int) -> float:
        """The time by which exactly that many runs were seen committed."""
        async with asyncio.timeout(PATIENCE):
            while (made := await self.db.fetchval("select count(*) from runs")) < count:
                await asyncio.sleep(0.1)
        if made != count:
            raise RuntimeError(f"{made} runs in place of {count}")
        return time.time()

    def cpu(self, part: str) -> float:
        """The seconds that a part and its children have used."""
        process = psutil.Process(self.info["pids"][part])
        return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children()))

    async def cpu_percent(self, seconds: float) -> Json:
        before = {part: self.cpu(part) for part in ("scheduler", "postgres")}
        await asyncio.sleep(seconds)
        return {
            part: round(100 * (self.cpu(part) - used) / seconds, 2) for part, used in before.items()
        }


@asynccontextmanager
async def new_stack(port: int) -> AsyncIterator[Stack]:
    environment = {name: text for name, text in os.environ.items() if "HEADRACE_" not in name}
    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as folder:
        data, log = Path(folder, "data"), Path(folder, "up.log")
        command = [Path(sys.executable).with_name("headrace"), "up", f"--data={data}"]
        with log.open("w") as output:
            up = subprocess.Popen(
                [*command, f"--port={port}"], env=environment, stdout=output, stderr=output
            )
        try:
            while not (info := read_stack(data)):
                if up.poll() is not None:
                    raise RuntimeError(log.read_text())
                await asyncio.sleep(0.1)
            db = await asyncpg.connect(info["database_url"])
            async with httpx.AsyncClient(
                base_url=f"{info['url']}/api/v1/workspaces/default",
                headers={"Authorization": f"Bearer {info['token']}"},
                timeout=PATIENCE,
                trust_env=False,
            ) as http:
                yield Stack(info, http, db)
            await db.close()
        finally:
            up.terminate()
            up.wait()


def workflow(name: str, **keys: Any) -> Json:
    job = {"name": "job", "type": "bash", "script": "true"}
    return {"kind": "Workflow", "name": name, "jobs": [job], **keys}


def daily(name: str, first: float) -> Json:
    start = datetime.fromtimestamp(int(first), UTC).replace(tzinfo=None).isoformat()
    return workflow(name, schedules=[{"frequency": "daily", "start": start}])


def sleepers(count: int) -> list[Json]:
    tomorrow = time.time() + 86_400
    return [daily(f"idle-{number}", tomorrow + number) for number in range(count)]


async def latency(stack: Stack, sizes: argparse.Namespace) -> Json:
    """From a fire's time until another client is told that its run is committed."""
    told: list[float] = []
    await stack.db.add_listener(WORK, lambda *_: told.append(time.time()))
    times = [int(time.time()) + 3 + number for number in range(sizes.fires)]
    await stack.apply([daily(f"fire-{due}", due) for due in times])
    await asyncio.sleep(times[-1] + 0.5 - time.time())
    await stack.runs_made(sizes.fires)
    made = await stack.db.fetch("select plan_time, created_at from runs")
    delays = [
        1000 * (min(at for at in told if at >= created.timestamp()) - planned.timestamp())
        for planned, created in made
    ]
    return {
        "fires": sizes.fires,
        "median_ms": round(statistics.median(delays), 1),
        "worst_ms": round(max(delays), 1),
    }


async def burst(stack: Stack, sizes: argparse.Namespace) -> Json:
    """From the second at which all are due until all have their runs."""
    sample = max(sizes.due // 10, 1)
    due = int(time.time() + 3 + 15 * await stack.apply(sleepers(sample)) + 1)
    applied = await stack.apply([daily(f"due-{number}", due) for number in range(sizes.due)])
    if time.time() >= due:
        raise RuntimeError("the schedules fell due while they were applied; use an idle machine")
    before = stack.cpu("scheduler")
    await asyncio.sleep(due - time.time())
    return {
        "schedules": sizes.due,
        "all_runs_s": round(await stack.runs_made(sizes.due) - due, 2),
        "scheduler_cpu_s": round(stack.cpu("scheduler") - before, 2),
        "apply_s": round(applied, 1),
    }


async def events(stack: Stack, sizes: argparse.Namespace) -> Json:
    """At a steady rate, each through a filter and into a parameter. How far behind is the end?"""
    trigger = {
        "type": "orders.landed",
        "if": "#{Event.data['region'] == 'eu'}",
        "params": {"file": "#{Event.data['path']}"},
    }
    await stack.apply([workflow("load", params={"file": {}}, events=[trigger])])
    count, before = sizes.rate * sizes.seconds, stack.cpu("scheduler")
    async with await aio_pika.connect(stack.info["broker_url"]) as connection:
        channel = await connection.channel(publisher_confirms=False)
        exchange = await channel.get_exchange("headrace.events")
        began = time.time()
        for number in range(count):
            if number % max(sizes.rate // SLICES, 1) == 0:
                await asyncio.sleep(began + number / sizes.rate - time.time())
            body = json.dumps({"region": "eu", "path": f"orders/{number}.csv"}).encode()
            message = aio_pika.Message(body, message_id=str(number), delivery_mode=2)
            await exchange.publish(message, "default.orders.landed")
        sent = time.time()
        ended = await stack.runs_made(count)
    return {
        "events": count,
        "runs_a_second": round(count / (ended - began)),
        "behind_s": round(ended - sent, 2),
        "scheduler_cpu_s": round(stack.cpu("scheduler") - before, 2),
    }


async def idle(stack: Stack, sizes: argparse.Namespace) -> Json:
    """Percent of one core, with no schedules and with many that are not due."""
    empty = await stack.cpu_percent(sizes.seconds)
    workflows = sleepers(sizes.idle)
    parts = [await stack.apply(workflows[at : at + APPLY]) for at in range(0, sizes.idle, APPLY)]
    await stack.db.execute("vacuum analyze")  # or autovacuum would do it while we measure
    return {
        "schedules": sizes.idle,
        "cpu_percent_with_none": empty,
        "cpu_percent": await stack.cpu_percent(sizes.seconds),
        "apply_s": [round(part, 1) for part in parts],
    }


FIGURES = {each.__name__: each for each in (latency, burst, events, idle)}


async def measure(sizes: argparse.Namespace) -> None:
    for name in sizes.only or FIGURES:
        async with new_stack(sizes.port) as stack:
            print(json.dumps({"figure": name} | await FIGURES[name](stack, sizes)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=FIGURES, help="repeat it for more")
    parser.add_argument("--fires", type=int, default=15, help="latency: one a second")
    parser.add_argument("--due", type=int, default=10_000, help="burst: schedules")
    parser.add_argument("--rate", type=int, default=1000, help="events: a second")
    parser.add_argument("--idle", type=int, default=100_000, help="idle: schedules")
    parser.add_argument("--seconds", type=int, default=10, help="events and idle: how long")
    parser.add_argument("--port", type=int, default=0, help="the api's; 0 takes a free one")
    asyncio.run(measure(parser.parse_args()))
