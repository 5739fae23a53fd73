"""What every case shares: the two databases, the table of orders, and the race between tools."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from tests.support.api import Api, workflow
from tests.support.stack import Stack, ask

if TYPE_CHECKING:
    from benchmarks.moving.peers import Peers

Figures = dict[str, object]

COLUMNS = """id bigint, customer integer, amount decimal(12, 2), ratio double precision,
    name varchar(40), note text, day date, seen {timestamp}"""
POSTGRES_ROWS = """
    select n, n % 9973, n % 1000003 / 100.0, n / 7.0::float8,
        case when n % 4 = 0 then 'Smith, Ann ' else 'customer ' end || n, md5(n::text),
        date '2020-01-01' + n % 2000, timestamp '2020-01-01' + n * interval '1.000003 s'
    from generate_series(1, {rows}) n
"""
CHECKSUM = """
    select count(*), sum(hashtext(row(id::int8, customer::int4, amount::decimal(12, 2),
        ratio::float8, name, note, day::date, seen::timestamp)::text))
    from {table}
"""
MEMORY_INTERVAL = 0.1


@dataclass(frozen=True)
class Way:
    """How one tool does a case."""

    run: Callable[[], object]
    pid: int | None = None
    """The process whose memory counts, with its children. Default: those that `run` starts."""


class Bench:
    def __init__(
        self,
        stack: Stack,
        peers: "Peers",
        folder: Path,
        rows: int,
        repeat: int,
        tools: list[str] | None,
    ) -> None:
        self.stack, self.peers, self.folder = stack, peers, folder
        self.rows, self.repeat, self._tools = rows, repeat, tools
        self.api: Api = stack.api()
        self.target = self.connection("target", stack.new_database())

    def connection(self, name: str, url: str) -> str:
        self.api.apply({"kind": "Connection", "name": name, "url": url})
        return url

    def wants(self, tool: str) -> bool:
        return not self._tools or tool in self._tools

    @cached_property
    def source(self) -> str:
        """The URL of the Connection `source`, which has the table `orders`."""
        url = self.connection("source", self.stack.new_database())
        ask(url, f"create table orders ({COLUMNS.format(timestamp='timestamp')})")
        ask(url, f"insert into orders {POSTGRES_ROWS.format(rows=self.rows)}")
        ask(url, "vacuum (freeze, analyze) orders")
        return url

    @cached_property
    def checksum(self) -> tuple[int, int]:
        return ask(self.source, CHECKSUM.format(table="orders"))[0]

    def empty_target(self) -> None:
        """dlt makes its own table, in the schema `dlt`."""
        ask(self.target, "drop schema if exists dlt cascade; drop table if exists orders")
        ask(self.target, f"create table orders ({COLUMNS.format(timestamp='timestamp')})")

    def has_orders(self, tool: str) -> bool:
        table = "dlt.orders" if tool == "dlt" else "orders"
        [found] = ask(self.target, CHECKSUM.format(table=table))
        assert found[0] == self.rows, f"{tool} has loaded {found[0]} rows"
        return found == self.checksum

    def sync(
        self, source: object, target: object | None = None, name: str = "w", **keys: object
    ) -> Way:
        """From the request to the reported end."""
        ends = {"source": source, "target": target or {"connection": "target", "table": "orders"}}
        if self.wants("headrace"):
            self.api.apply(workflow({"name": "j", "type": "sync", **ends, **keys}, name=name))

        def run() -> None:
            run = self.api.start(name)
            while not run["ended_at"]:
                run = self.api.read(run, wait=100)
            assert run["state"] == "succeeded", run

        return Way(run, self.stack.info["pids"]["executor-default"])

    def race(
        self,
        reset: Callable[[], object] | None = None,
        is_exact: Callable[[str], bool] | None = None,
        **ways: Way,
    ) -> list[Figures]:
        """The tools take turns. `reset` comes before each turn, and `is_exact(tool)` after it."""
        turns: dict[str, list[Figures]] = {
            tool: [] for tool in ways if self.wants(tool.partition("_")[0])
        }
        for _ in range(self.repeat):
            for tool, taken in turns.items():
                (reset or self.empty_target)()
                ask(self.target, "checkpoint")
                figures = self.measured(ways[tool])
                taken.append(figures | {"exact": (is_exact or self.has_orders)(tool)})
                assert taken[-1]["exact"] or not tool.startswith("headrace"), "the rows differ"
        found = {tool: summary(taken) for tool, taken in turns.items()}
        for figures in found.values() if "headrace" in found else ():
            figures["times_headrace"] = round(figures["s"] / found["headrace"]["s"], 2)
        return [{"tool": tool} | figures for tool, figures in found.items()]

    def measured(self, way: Way) -> Figures:
        with self._peak_memory(way.pid) as sizes:
            cpu, postgres = self._cpu()
            started = time.monotonic()
            way.run()
            took = time.monotonic() - started
            cpu_after, postgres_after = self._cpu()
        return {
            "s": took,
            "cpu_s": cpu_after - cpu,
            "postgres_cpu_s": postgres_after - postgres,
            "peak_mb": max(sizes, default=0) / 1e6,
        }

    def _cpu(self) -> tuple[float, float]:
        """The seconds of all that the benchmark has started, and Postgres's part of them."""
        own = psutil.Process()
        whole = cpu_of(own.pid) - sum(own.cpu_times()[:2])
        return whole, cpu_of(self.stack.info["pids"]["postgres"])

    @contextmanager
    def _peak_memory(self, pid: int | None) -> Iterator[list[int]]:
        sizes: list[int] = []
        ended, earlier = threading.Event(), set(family_of(psutil.Process().pid))

        def watch() -> None:
            while not ended.wait(MEMORY_INTERVAL):
                found = set(family_of(pid or psutil.Process().pid))
                with suppress(psutil.Error):
                    # The stack is a child too, and its new processes are Postgres's sessions.
                    own = found if pid else found - earlier - set(family_of(self.stack.process.pid))
                    sizes.append(sum(each.memory_info().rss for each in own))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield sizes
        finally:
            ended.set()
            watcher.join()


def family_of(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def cpu_of(pid: int) -> float:
    """With its children, whether they have ended or not."""
    seconds = 0.0
    for process in family_of(pid):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def summary(turns: list[Figures]) -> Figures:
    medians = {
        name: round(statistics.median(turn[name] for turn in turns), 2)
        for name in ("s", "cpu_s", "postgres_cpu_s")
    }
    peak = round(max(turn["peak_mb"] for turn in turns))
    return medians | {"peak_mb": peak, "exact": all(turn["exact"] for turn in turns)}
