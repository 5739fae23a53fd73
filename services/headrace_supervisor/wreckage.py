"""The last resort for a run whose state cannot be loaded, decided or stored: fail it, and say so."""

from uuid import UUID

from sqlalchemy import func, select, update

from headrace.runs.states import ENDED, Failure, State
from headrace.store.database import PROGRESS
from headrace.store.query import Db, Query
from headrace.store.tables import NOW, among, attempts, command_is_pending, commands, jobs, runs
from headrace_supervisor.children import tell_parent


async def abandon(db: Db, run_id: UUID, error: Exception) -> None:
    # Only the error's kind: its text could quote a secret.
    reason = f"Headrace could not go on ({type(error).__name__}); the supervisor's log says why"
    run = await Query(select(runs).where(runs.c.id == run_id).with_for_update()).one(db)
    revision, failed = run["revision"] + 1, State.FAILED
    statements = [
        update(attempts)
        .where(attempts.c.run_id == run_id, attempts.c.ended_at.is_(None))
        .values(state=failed, failure=Failure.ERROR, error=reason, ended_at=NOW),
        update(attempts).where(attempts.c.run_id == run_id).values(due_at=None, parcel=None),
        update(jobs)
        .where(jobs.c.run_id == run_id, ~among(jobs.c.state, *ENDED))
        .values(state=failed, reason=reason, ready=False, revision=revision),
        update(commands)
        .where(commands.c.run_id == run_id, command_is_pending)
        .values(done_at=NOW, refusal=reason),
        update(runs)
        .where(runs.c.id == run_id, runs.c.ended_at.is_(None))
        .values(state=failed, reason=reason, revision=revision, ended_at=NOW),
    ]
    for statement in statements:
        await Query(statement).run(db)
    await tell_parent(db, run, failed, reason)
    await Query(select(func.pg_notify(PROGRESS, str(run_id)))).run(db)
