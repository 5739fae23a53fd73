"""Commands wait in Postgres until a supervisor, the only writer of run state, takes them."""

from uuid import UUID

from sqlalchemy import func, insert

from headrace.runs.events import Command
from headrace.store.database import WORK
from headrace.store.query import Db, Query, given
from headrace.store.tables import commands

SEND = Query(
    insert(commands)
    .values(run_id=given("run", commands.c.run_id), body=given("text", commands.c.body))
    .returning(commands.c.id, func.pg_notify(WORK, ""))
)


async def send_command(db: Db, run: UUID, command: Command) -> int:
    return int(await SEND.value(db, run=run, text=command.model_dump_json()))
