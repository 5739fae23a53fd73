"""Starts a container for the queries that wait for it, and stops one that is idle or outdated."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import Interval, bindparam, func, null, select, update

from headrace.definitions.kinds.container import Container
from headrace.runs.decide import decide
from headrace.runs.events import Cancel, Verdict
from headrace.runs.states import Failure, State
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Query, Row, given, storable
from headrace.store.launch.containers import BY_IDS, start_container
from headrace.store.launch.launcher import BadInput, Launcher
from headrace.store.launch.targets import NothingToRun
from headrace.store.tables import NOW, attempts
from headrace_supervisor.containers.access import is_current
from headrace_supervisor.state.step import Step

RECHECK = timedelta(seconds=1)  # a fallback: a container's start or failure wakes its queries
IDLE_CHECK = timedelta(seconds=2)

_this = attempts.c.id == given("attempt", attempts.c.id)
WAITER = Query(select(*attempts.c["awaits", "note", "container_attempt"]).where(_this))
LATER = Query(
    update(attempts)
    .where(_this)
    .values(
        due_at=func.least(
            NOW + bindparam("wait", type_=Interval), attempts.c.started_at + attempts.c.timeout
        ),
        note=given("words", attempts.c.note),
    )
)
QUEUE = Query(
    update(attempts)
    .where(_this)
    .values(state=State.QUEUED)
    .values(dict.fromkeys(("started_at", "awaits", "note", "container_attempt"), null()))
)


class ContainerLifecycle:
    def __init__(self, launcher: Launcher, vault: Vault, lease: timedelta) -> None:
        self._launcher = launcher
        self._vault = vault
        self._patience = 2 * lease  # by then, a container whose executor is gone has been lost

    async def check(self, step: Step, attempt: Row) -> None:
        """Handle a due timer: that of a container's own attempt, or of a query that waits."""
        if step.runs[attempt["run_id"]].run.plan.is_container:
            await self._check_container(step, attempt)
        else:
            await self._check_query(step, attempt)

    async def _check_container(self, step: Step, attempt: Row) -> None:
        locked = step.runs[attempt["run_id"]]
        status = await BY_IDS.one(step.db, ids=[locked.row["definition_id"]])
        if status["serves"] and status["attempt_id"] == attempt["id"] and not status["busy"]:
            if not is_current(status, self._vault):
                decide(locked.run, Cancel(by="a change of what it was started with"))
                with suppress(BadInput, NothingToRun):  # its next query will say why
                    await start_container(step.db, self._launcher, status, locked.row["created_by"])
                return
            container = await step.versions.typed(step.db, Container, status["version_id"])
            idle = status["now"] - (status["used_at"] or status["attempt_served_at"])
            if container.idle_timeout and idle >= container.idle_timeout:
                decide(locked.run, Cancel(by="its `idle_timeout`"))
                return
        await LATER.run(step.db, attempt=attempt["id"], wait=IDLE_CHECK, words=None)

    async def _check_query(self, step: Step, attempt: Row) -> None:
        waiter = await WAITER.one(step.db, attempt=attempt["id"])
        status = await BY_IDS.one(step.db, ids=[waiter["awaits"]])
        name, why = f'container "{status["name"]}"', None
        words = f"waits for {name} to start"
        if status["serves"] and status["attempt_id"] == waiter["container_attempt"]:
            words = waiter["note"]
            why = words if status["now"] - attempt["started_at"] > self._patience else None
        elif status["serves"] and is_current(status, self._vault):
            await QUEUE.run(step.db, attempt=attempt["id"])
            step.queues_with_work.add((attempt["pool"], attempt["type"]))
            return
        elif status["serves"]:
            words = f"waits for {name}, which has changed, to end its queries and start anew"
        elif status["kept"] and status["attempt_state"] == State.QUEUED:
            words += f", on an executor of pool {status['attempt_pool']}"
        elif status["kept"] and status["attempt_state"] == State.WAITING:
            words += ", which waits for a place on its connection"
        elif not status["kept"] and not (why := failure_while_waiting(status, attempt, name)):
            by = step.runs[attempt["run_id"]].row["created_by"]
            try:
                await start_container(step.db, self._launcher, status, by)
            except (BadInput, NothingToRun) as error:
                why = f"{name} cannot start: {error}"
        if why:
            step.end_attempt(attempt, Verdict(State.FAILED, Failure.ERROR, why))
        else:
            await LATER.run(step.db, attempt=attempt["id"], wait=RECHECK, words=storable(words))


def failure_while_waiting(status: Row, attempt: Row, name: str) -> str | None:
    """Why the query fails, if its container was stopped or failed while it waited.

    A container that had ended before then is simply started again.
    """
    if status["stopped_by"] and status["stopped_at"] > attempt["started_at"]:
        return f"{name} was stopped by {status['stopped_by']} while this job waited for it"
    if status["run_state"] == State.FAILED and status["run_ended_at"] > attempt["started_at"]:
        return f"{name} cannot start: {status['attempt_error'] or status['run_reason']}"
    return None
