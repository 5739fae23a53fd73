"""What is done to the system. A fault lasts until its part is back, and several go on at once."""

import asyncio
import contextlib
import shutil
import signal
import socket
from urllib.parse import urlsplit

import psutil
import psycopg

from tests.chaos.system import LEASE, SERVICES, until
from tests.support.rabbitmq import control
from tests.support.tripwire import ASKS_TO_COMMIT, COMMIT, MAY_COMMIT, SAYS_COMMITTED

AIMING = 6.0
FULL = """
    create or replace function full_disk() returns trigger language plpgsql as
    $$ begin raise disk_full using message = 'No space left on device'; end $$;
    create or replace trigger full_disk before insert on logs execute function full_disk()
"""
CUT = """
    select pg_terminate_backend(pid) from pg_stat_activity
    where backend_type = 'client backend' and pid <> pg_backend_pid()
"""


class Faults:
    def __init__(self, system, tripwires, dice):
        self.system, self.stack = system, system.stack
        self.tripwires, self.dice = tripwires, dice
        self.on_the_mark = 0
        """How many of those that were aimed at a commit met one."""
        self.wipes = asyncio.Queue()

    def menu(self):
        """Each fault with its part, and how often it comes up. A server's stops everything."""
        for part in (f"{service}-{n}" for service in SERVICES for n in (1, 2)):
            yield from ((self.kill, part, 3), (self.freeze, part, 5), (self.restart, part, 2))
        for part in ("postgres", "rabbitmq"):
            yield from ((self.kill, part, 1), (self.freeze, part, 2), (self.restart, part, 1))
        yield from ((self.cut_sessions, "postgres", 6), (self.fill_log_store, "postgres", 2))
        yield from ((self.cut_connections, "rabbitmq", 3), (self.alarm, "rabbitmq", 1))
        yield self.wipe, "rabbitmq", 1
        for part, weight in (("executor-1", 3), ("executor-2", 14), ("postgres", 2)):
            yield from ((self.kill_at_commit, part, weight), (self.freeze_at_commit, part, weight))
        yield self.cut_at_commit, "warehouse", 14

    async def kill_at_commit(self, part, _):
        async with self.coming_back(part):
            victim = self.system.processes(part)[:1]
            await self.at_commit(part, lambda: tell(victim, signal.SIGKILL))

    async def freeze_at_commit(self, part, share):
        processes = self.system.processes(part)
        if part != "postgres" and self.dice.random() < 0.3:  # its guard too, as with a machine
            processes += processes[0].children()
        try:
            await self.at_commit(part, lambda: tell(processes, signal.SIGSTOP))
            await asyncio.sleep(length(share**0.3))
        finally:
            tell(processes, signal.SIGCONT)

    async def cut_at_commit(self, part, _):
        await self.at_commit(part, lambda: None)

    async def at_commit(self, part, strike):
        """Just before or after one step of a commit. If none comes, it strikes all the same."""
        moments = [(wire, COMMIT, after) for wire in self.tripwires for after in (False, True)]
        if part == "executor-2":
            steps = (ASKS_TO_COMMIT, MAY_COMMIT, SAYS_COMMITTED, SAYS_COMMITTED)
            moments += 2 * [(self.system.broker, step, False) for step in steps]
        wire, pattern, on_answer = self.dice.choice(moments)
        passes = part != "warehouse" and self.dice.random() < 0.5
        sprung = wire.once(pattern, lambda: strike() or passes, on_answer=on_answer)
        if await asyncio.to_thread(sprung.wait, AIMING):
            self.on_the_mark += 1
        else:
            wire.disarm(sprung)
            strike()

    async def kill(self, part, _):
        async with self.coming_back(part):
            self.system.processes(part)[0].kill()

    async def restart(self, part, _):
        async with self.coming_back(part):
            fast = signal.SIGINT if part == "postgres" else signal.SIGTERM
            self.system.processes(part)[0].send_signal(fast)

    async def freeze(self, part, share):
        processes = self.system.processes(part)
        tell(processes, signal.SIGSTOP)
        try:
            await asyncio.sleep(length(share))
        finally:
            tell(processes, signal.SIGCONT)

    async def wipe(self, part, _):
        keeper = [psutil.Process(self.stack.process.pid)]
        async with self.coming_back(part):
            tell(keeper, signal.SIGSTOP)
            try:
                [broker] = self.system.processes(part)
                broker.kill()
                await until(lambda: broker.status() == psutil.STATUS_ZOMBIE, "the broker to die")
                shutil.rmtree(self.stack.data / "rabbitmq" / "mnesia")
            finally:
                tell(keeper, signal.SIGCONT)
        self.wipes.put_nowait(part)

    async def alarm(self, _, share):
        await asyncio.to_thread(control, self.stack, "set_vm_memory_high_watermark", "0")
        await asyncio.sleep(length(share))
        await asyncio.to_thread(control, self.stack, "set_vm_memory_high_watermark", "0.4")

    async def cut_connections(self, *_):
        await asyncio.to_thread(control, self.stack, "close_all_connections", "chaos")

    async def cut_sessions(self, *_):
        await self.sql(CUT)

    async def fill_log_store(self, _, share):
        """Logs are a table, which here refuses rows as Postgres does when its disk is full."""
        await self.sql(FULL)
        await asyncio.sleep(length(share))
        await self.sql("drop trigger full_disk on logs")

    async def sql(self, statement):
        def done():
            # It may be chosen as a deadlock's victim, or wait behind a frozen service.
            with contextlib.suppress(psycopg.OperationalError):
                self.stack.sql(statement)
                return True

        await until(done, "Postgres")

    @contextlib.asynccontextmanager
    async def coming_back(self, part):
        before = self.system.pid(part)
        yield
        await until(lambda: self.system.pid(part) not in (before, None), f"a new {part}")
        if part == "postgres":
            await self.sql("select")
        else:
            url = self.stack.broker_url if part == "rabbitmq" else self.system.probe(part)
            await until(lambda: listens(urlsplit(url).port), f"{part} to listen")


def length(share):
    """Most are short, and one in seven outlasts a lease."""
    return 0.2 + 1.8 * LEASE * share**4


def tell(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
