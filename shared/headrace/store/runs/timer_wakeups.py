"""Makes the timers of waiting attempts due, once what they wait for may have come."""

from sqlalchemy import ColumnElement, Update, func, select, update

from headrace.store.db.database import TIMERS, WORK
from headrace.store.db.query import any_of
from headrace.store.tables import NOW, attempt_is_running, attempts

wake_timer_loop = func.pg_notify(WORK, TIMERS)


def wake_attempts(*where: ColumnElement[bool]) -> Update:
    """One that is locked is passed over: its own timer looks again."""
    waiting = select(attempts.c.id).where(*where, attempt_is_running)
    unlocked = waiting.with_for_update(key_share=True, skip_locked=True)
    return update(attempts).where(attempts.c.id.in_(unlocked)).values(due_at=NOW)


def wake_attempts_awaiting(definitions: str) -> Update:
    """Those that wait for any of the workflows or containers in the parameter of that name."""
    awaits = attempts.c.awaits
    return wake_attempts(awaits == any_of(definitions, awaits), awaits.is_not(None))
