"""Measures the scheduler. Each figure has a new `headrace up`, whose executor runs the jobs."""

import argparse
import asyncio
import json
import statistics
import time
from datetime import UTC, datetime

import aio_pika

from benchmarks.stacks import APPLY, Json, Stack, measure, workflow
from headrace.store.db.database import WORK

SLICES = 20  # a second's events go out in this many parts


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=FIGURES, help="repeat it for more")
    parser.add_argument("--fires", type=int, default=15, help="latency: one a second")
    parser.add_argument("--due", type=int, default=10_000, help="burst: schedules")
    parser.add_argument("--rate", type=int, default=1000, help="events: a second")
    parser.add_argument("--idle", type=int, default=100_000, help="idle: schedules")
    parser.add_argument("--seconds", type=int, default=10, help="events and idle: how long")
    asyncio.run(measure(FIGURES, parser.parse_args()))
