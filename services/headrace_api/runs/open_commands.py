"""Lists a run's commands that are recorded and not yet carried out."""

import json
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Interval, bindparam, exists, select

from headrace.runs.states import State
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import command_is_pending, commands

SUPERVISOR_TIMEOUT = 5.0
"""The seconds for which the sender of a command waits for a supervisor to take it."""

_later = commands.alias("later")
_refused_unheard = (
    commands.c.refusal.is_not(None)
    & (commands.c.done_at > commands.c.created_at + bindparam("patience", type_=Interval))
    & ~exists().where(
        _later.c.run_id == commands.c.run_id, _later.c.created_at > commands.c.done_at
    )
)
OPEN = Query(
    select(*commands.c["body", "created_at", "refusal"])
    .where(
        commands.c.run_id == given("run", commands.c.run_id), command_is_pending | _refused_unheard
    )
    .order_by(commands.c.id)
)


class OpenCommand(BaseModel):
    command: Literal["cancel", "rerun", "mark"]
    by: str
    at: datetime
    job: str | None = None
    """The job to mark."""
    item: int | None = None
    state: State | None = None
    refusal: str | None
    """Null while it waits for a supervisor. One that was refused after the answer 202 is listed
    until the run's next command."""


async def open_commands(db: Db, run: UUID) -> list[OpenCommand]:
    rows = await OPEN.all(db, run=run, patience=timedelta(seconds=SUPERVISOR_TIMEOUT))
    found = (json.loads(body) | {"at": at, "refusal": refusal} for body, at, refusal in rows)
    # A command without `by` is about an attempt, and no user sent it.
    return [OpenCommand(**each) for each in found if "by" in each]
