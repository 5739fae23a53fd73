"""Keeps an executor's fork servers: a few, each for as long as jobs come for it."""

import asyncio
import contextlib

import structlog
from cachetools import TTLCache

from headrace_executor.processes.lifecycle import Exit, Processes
from headrace_executor.processes.python_forks.server_process import (
    ForkedCommand,
    ForkServer,
    Recipe,
    ServerGone,
)

MOST_SERVERS = 6
IDLE_SECONDS = 60
SECONDS_GIVEN_UP = 600
MOST_REMEMBERED = 256

log = structlog.get_logger()


class ForkServers:
    def __init__(self) -> None:
        self._servers: dict[Recipe, ForkServer] = {}  # the longest unused first
        self._timers: dict[Recipe, asyncio.TimerHandle] = {}
        self._ending: set[asyncio.Task[None]] = set()
        self._seen: TTLCache[Recipe, None] = TTLCache(MOST_REMEMBERED, IDLE_SECONDS)
        self._failed: TTLCache[Recipe, None] = TTLCache(MOST_REMEMBERED, SECONDS_GIVEN_UP)

    async def run(self, processes: Processes, recipe: Recipe, forked: ForkedCommand) -> Exit | None:
        """None if nothing of it has run, and it must start afresh."""
        if server := self._server_for(processes, recipe):
            try:
                return await server.run(forked)
            except ServerGone:
                if self._servers.get(recipe) is server:
                    self._give_up(recipe)
        return None

    def dismiss(self) -> None:
        for recipe in list(self._servers):
            self._stop(recipe)

    async def close(self) -> None:
        self.dismiss()
        await asyncio.gather(*self._ending, return_exceptions=True)

    def _server_for(self, processes: Processes, recipe: Recipe) -> ForkServer | None:
        """A lone job would gain nothing, so a server starts with the second."""
        is_second, self._seen[recipe] = recipe in self._seen, None
        if recipe not in self._servers and is_second and recipe not in self._failed:
            if len(self._servers) >= MOST_SERVERS:
                oldest = next(iter(self._servers))
                self._seen.pop(oldest, None)
                self._stop(oldest)
            with contextlib.suppress(OSError):
                self._servers[recipe] = ForkServer(processes, recipe)
        if server := self._servers.pop(recipe, None):
            self._servers[recipe] = server
            if timer := self._timers.get(recipe):
                timer.cancel()
            loop = asyncio.get_running_loop()
            self._timers[recipe] = loop.call_later(IDLE_SECONDS, self._stop, recipe)
        return server

    def _give_up(self, recipe: Recipe) -> None:
        """One that has served is replaced at the next job."""
        server = self._servers[recipe]
        if server.complaint or not (server.has_answered or server.is_outdated):
            self._failed[recipe] = None
            why = server.complaint.decode(errors="replace").strip().rpartition("\n")[2]
            log.info("Python jobs start afresh", python=recipe.python, why=why or "no answer")
        self._stop(recipe)

    def _stop(self, recipe: Recipe) -> None:
        self._timers.pop(recipe).cancel()
        server = self._servers.pop(recipe)
        server.stop()
        self._ending.add(server.task)
        server.task.add_done_callback(self._ending.discard)
