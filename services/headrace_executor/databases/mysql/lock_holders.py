"""Finds who holds the lock that a session on MySQL or MariaDB waits for."""

import contextlib
import re

from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session

STATES = "SELECT id, state, info FROM information_schema.processlist WHERE id IN ({})"
WHO = "SELECT id, user, host FROM information_schema.processlist WHERE id IN ({})"
NAMED_LOCK = re.compile(r"GET_LOCK\((.*), \d+\)", re.DOTALL)
_BLOCKERS = """
    SELECT h.trx_mysql_thread_id FROM {} JOIN information_schema.innodb_trx h ON h.trx_id = {}
    JOIN information_schema.innodb_trx w ON w.trx_id = {} WHERE w.trx_mysql_thread_id IN ({{}})
"""
# Each server has some of these, and shows them only to some users.
HOLDERS = (
    _BLOCKERS.format(
        "information_schema.innodb_lock_waits", "blocking_trx_id", "requesting_trx_id"
    ),
    "SELECT blocking_pid FROM sys.innodb_lock_waits WHERE waiting_pid IN ({})",
    "SELECT blocking_pid FROM sys.schema_table_lock_waits WHERE waiting_pid IN ({})",
)
HIDDEN = "a session that the server does not show to this user"


async def holders_in_the_way(session: Session, waiters: list[int]) -> list[str]:
    ids, found, waits = ", ".join(map(str, waiters)), set(), False
    questions = [question.format(ids) for question in HOLDERS]
    for _, state, statement in await session.rows_of(STATES.format(ids)):
        waits |= "lock" in (state or "").lower().split()
        if state == "User lock" and (turn := NAMED_LOCK.search(statement or "")):
            questions.append(f"SELECT IS_USED_LOCK({turn[1]})")
    for question in questions:
        with contextlib.suppress(DatabaseError):
            found |= {int(id_) for (id_,) in await session.rows_of(question) if id_}
    if not (holders := sorted(found - set(waiters))):
        return [HIDDEN] if waits else []
    known = await session.rows_of(WHO.format(", ".join(map(str, holders))))
    about = {id_: f" ({user}@{host})" for id_, user, host in known}
    return [f"session {id_}{about.get(str(id_), '')}" for id_ in holders]
