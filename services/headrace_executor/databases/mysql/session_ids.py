"""Finds an attempt's sessions on MySQL by the named locks that they hold, and ends them."""

import asyncio
from hashlib import blake2b

from asyncmy.connection import Connection
from asyncmy.constants import ER
from asyncmy.errors import MySQLError

from headrace_executor.databases.generic.session import END_INTERVAL
from headrace_executor.databases.mysql.connection import ask

MOST_SESSIONS = 80  # of one attempt


def locks_of(attempt: str) -> list[str]:
    """Each of its sessions holds one."""
    digest = blake2b(attempt.encode(), digest_size=16).hexdigest()
    return [f"headrace-{digest}-{number}" for number in range(MOST_SESSIONS)]


async def holders(link: Connection, locks: list[str]) -> list[int]:
    [found] = await ask(link, "SELECT " + ",".join(f"IS_USED_LOCK('{lock}')" for lock in locks))
    return [int(session) for session in found if session is not None]


async def kill(link: Connection, sessions: list[int]) -> None:
    for session in sessions:
        try:
            await ask(link, f"KILL CONNECTION {session}")
        except MySQLError as error:
            if error.args[0] != ER.NO_SUCH_THREAD:
                raise
        while await ask(link, f"SELECT 1 FROM information_schema.processlist WHERE id = {session}"):
            await asyncio.sleep(END_INTERVAL)
