"""Commands wait in Postgres until a supervisor, the only writer of run state, takes them."""

from collections.abc import Iterable
from uuid import UUID

from sqlalchemy import func, insert, select

from headrace.runs.events import Command
from headrace.store.db.database import WORK
from headrace.store.db.query import Batch, Db, Query, given
from headrace.store.tables import commands

NEW = Batch("new", commands.c.run_id)
SEND = Query(
    insert(commands)
    .from_select(["run_id", "body"], select(NEW.c.run_id, given("text", commands.c.body)))
    .returning(commands.c.id, func.pg_notify(WORK, ""))
)


async def send_commands(db: Db, runs: Iterable[UUID], command: Command) -> list[int]:
    rows = await SEND.all(db, text=command.model_dump_json(), **NEW.of((run,) for run in runs))
    return [row["id"] for row in rows]
