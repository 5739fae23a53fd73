"""How long one user's heavy work leaves each service's /healthz, and another's run, waiting."""

import argparse
import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from functools import partial

import httpx
import psutil

from benchmarks.stacks import PATIENCE, Json, Stack, new_stack, workflow

SERVICES = ("api", "supervisor", "scheduler")
PAUSE = 0.02
BASH = {"name": "job", "type": "bash", "script": "true"}
WAIT = {"name": "pause", "type": "wait", "until": "2020-01-01T00:00:00Z"}
FEW = "[1, 2, 3, 4]"
# Each takes most of what one rendering may do.
SLOW = "#{''}" * 30_000 + "#{true}"
SLOW_LIST = "#{''}" * 30_000 + "[1]"
SLOW_TIME = "#{''}" * 30_000 + "2020-01-01T00:00:00Z"
MILLION = "StringUtil.repeat('a', 1000000)"
SLOW_REGEX = f"#{{get_regex_value({MILLION}, '((?:a|b|aa){{1,9}}(?:a*?a*?){{4}})$') != ''}}"


async def longest_wait(ask: Callable[[], Awaitable[object]], pid: int, done: asyncio.Event) -> Json:
    """By the clock, and by the CPU time that the service used meanwhile."""
    process, clock, cpu = psutil.Process(pid), 0.0, 0.0
    while not done.is_set():
        began, used = time.perf_counter(), sum(process.cpu_times()[:2])
        await ask()
        clock = max(clock, time.perf_counter() - began)
        cpu = max(cpu, sum(process.cpu_times()[:2]) - used)
        await asyncio.sleep(PAUSE)
    return {"ms": round(1000 * clock), "cpu_ms": round(1000 * cpu)}


async def beside(stack: Stack, work: Callable[[], Awaitable[object]]) -> Json:
    done, pids, began = asyncio.Event(), stack.info["pids"], time.perf_counter()
    async with httpx.AsyncClient(timeout=PATIENCE, trust_env=False) as http:
        asks = {
            name: (partial(http.get, f"{stack.info['probes'][name]}/healthz"), pids[name])
            for name in SERVICES
        }
        asks["other_run"] = partial(stack.run, "other"), pids["supervisor"]
        async with asyncio.TaskGroup() as group:
            waits = {
                name: group.create_task(longest_wait(*ask, done)) for name, ask in asks.items()
            }
            await work()
            done.set()
    return {"s": round(time.perf_counter() - began, 1)} | {
        name: wait.result() for name, wait in waits.items()
    }


def huge(jobs: int, script: str) -> Json:
    """Its first job ends the run, so that the others are read and never done."""
    first = {"name": "job0", "type": "bash", "script": "true", "if": "false"}
    rest = (
        {"name": f"job{n}", "type": "bash", "script": script, "after": [f"job{n // 50}"]}
        for n in range(1, jobs)
    )
    return workflow("huge", jobs=[first, *rest])


def with_keys(name: str, **keys: str) -> Json:
    return workflow(name, jobs=[BASH | keys])


def expanding(items: int) -> Json:
    """Outcomes of its first job's items keep coming while its second is given items."""
    listed = [json.dumps([*range(count)]) for count in (400, items)]
    first = BASH | {"for_each": listed[0], "max_parallel": 2}
    return workflow("expansion", jobs=[first, WAIT | {"for_each": listed[1]}])


async def main(sizes: argparse.Namespace) -> None:
    async with new_stack() as stack:

        async def call(method: str, path: str, body: object = None) -> httpx.Response:
            response = await stack.http.request(method, path, json=body)
            if not response.is_success:
                raise RuntimeError(response.text)
            return response

        event = {"specversion": "1.0", "id": "1", "source": "benchmark", "type": "slow"}
        works: dict[str, Callable[[], Awaitable[object]]] = {
            "if": partial(stack.run, "if"),
            "for_each": partial(stack.run, "for-each"),
            "fail_if": partial(stack.run, "fail-if"),
            "regex": partial(stack.run, "regex"),
            "expansion": partial(stack.run, "expansion"),
            "script": partial(stack.run, "script"),
            "until": partial(stack.run, "until"),
            "event": partial(call, "POST", "events", event),
            "dry_run": partial(call, "POST", "apply?dry_run=true", [huge(sizes.jobs, "true")]),
            "apply": partial(call, "POST", "apply", [huge(sizes.jobs, "true")]),
            "first_run": partial(stack.run, "huge"),
            "read": partial(call, "GET", "workflows/huge"),
            "export": partial(call, "GET", "export"),
            "diff": partial(call, "POST", "apply?dry_run=true", [huge(sizes.jobs, "false")]),
        }
        await stack.apply(
            [
                workflow("other", jobs=[BASH, WAIT]),
                with_keys("if", **{"if": SLOW}),
                with_keys("for-each", for_each=SLOW_LIST),
                with_keys("fail-if", for_each=FEW, fail_if=SLOW.replace("true", "false")),
                expanding(sizes.jobs),
                with_keys("script", for_each=FEW, script=SLOW),
                workflow("until", jobs=[WAIT | {"for_each": FEW, "until": SLOW_TIME}]),
                with_keys("regex", **{"if": SLOW_REGEX}),
                workflow("event", events=[{"type": "slow", "if": SLOW}]),
            ]
        )
        await stack.run("other")
        for name in sizes.only or works:
            print(json.dumps({"work": name} | await beside(stack, works[name])), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", metavar="WORK")
    parser.add_argument("--jobs", type=int, default=10_000)
    asyncio.run(main(parser.parse_args()))
