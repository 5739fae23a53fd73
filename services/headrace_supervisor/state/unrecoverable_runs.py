"""The last resort for a run that cannot be loaded, decided or stored: fail it, and say so."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ClauseElement,
    Column,
    ColumnElement,
    case,
    func,
    insert,
    null,
    select,
    update,
)

from headrace.definitions.kinds.workflow import Workflow
from headrace.runs.states import ENDED, Committed, Failure, State
from headrace.runs.verdicts import MAYBE
from headrace.store.alerts import AlertContent, raise_alert
from headrace.store.db.database import PROGRESS
from headrace.store.db.query import Db, Query, Row
from headrace.store.launch.targets import TARGETS
from headrace.store.tables import (
    NOW,
    among,
    attempts,
    command_is_pending,
    commands,
    dbt_nodes,
    jobs,
    run_ends,
    runs,
)
from headrace.store.version_cache import VersionCache
from headrace_supervisor.state.dbt_nodes import ending_open_nodes
from headrace_supervisor.state.related_runs import cancel_children, tell_parent


async def abandon(db: Db, versions: VersionCache, run_id: UUID, error: Exception) -> None:
    """Fail the run with plain SQL, without `decide`."""
    # Only the error's kind: its text could quote a secret.
    reason = f"Headrace could not go on ({type(error).__name__}); the supervisor's log says why"
    run = await Query(select(runs).where(runs.c.id == run_id).with_for_update()).one(db)
    revision, failed = run["revision"] + 1, State.FAILED
    statements = failing(lambda column: column == run_id, reason, Failure.ERROR)
    if not run["ended_at"]:
        statements.append(
            insert(run_ends).values(
                run_id=run_id, revision=revision, state=failed.value, reason=reason
            )
        )
        await alert_on_failure(db, versions, run, reason)
    await cancel_children(db, run_id)
    for statement in statements:
        await Query(statement).run(db)
    await tell_parent(db, run, failed, reason)
    await Query(select(func.pg_notify(PROGRESS, str(run_id)))).run(db)


def failing(
    chosen: Callable[[Column[Any]], ColumnElement[bool]], reason: str, failure: Failure
) -> list[ClauseElement]:
    """The statements that fail the runs whose ids `chosen` picks, with all that is open in them."""
    failed, asked = State.FAILED, attempts.c.commit_request.is_not(None)
    revision = select(runs.c.revision + 1).where(runs.c.id == jobs.c.run_id).scalar_subquery()
    return [
        # A run is lost as a whole only in a restored backup, since when it may have gone on.
        ending_open_nodes(chosen(dbt_nodes.c.run_id), may_have_gone_on=failure is Failure.LOST),
        update(attempts)
        .where(chosen(attempts.c.run_id), attempts.c.ended_at.is_(None))
        .values(
            state=failed,
            failure=failure,
            error=case((asked, f"{MAYBE}: {reason}"), else_=reason),
            committed=case((asked, Committed.MAYBE)),
            commit_request=null(),
            ended_at=NOW,
        ),
        update(attempts)
        .where(chosen(attempts.c.run_id))
        .values(due_at=None, parcel=None, pending_outcome=None),
        update(runs).where(chosen(runs.c.id)).values(late_due_at=None, expands_at=None),
        update(jobs)
        .where(chosen(jobs.c.run_id), ~among(jobs.c.state, *ENDED))
        .values(state=failed, reason=reason, ready=False, revision=revision),
        update(commands)
        .where(chosen(commands.c.run_id), command_is_pending)
        .values(done_at=NOW, refusal=reason),
        update(runs)
        .where(chosen(runs.c.id), runs.c.ended_at.is_(None))
        .values(state=failed, reason=reason, revision=runs.c.revision + 1)
        .values(ended_at=NOW, result_at=NOW),
    ]


async def alert_on_failure(db: Db, versions: VersionCache, run: Row, reason: str) -> None:
    """Use the newest version's alert rules, since the run's own version may be unreadable."""
    target = await TARGETS.first(db, ids=[run["definition_id"]])
    if target and target["version_id"] and run["version"] is not None:
        with suppress(ValueError, KeyError):
            workflow = await versions.get(db, target["version_id"])
            settings = await versions.settings(db, target["settings_id"])
            if isinstance(workflow, Workflow):
                content = AlertContent("failed", "failed", reason, run["id"])
                await raise_alert(db, run["workspace_id"], workflow, settings, content)
