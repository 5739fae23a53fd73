"""Turns the files that have arrived into events, which start one workflow."""

from collections.abc import Sequence

import orjson
from sqlalchemy import select

from headrace.definitions.sections.trigger import ARRIVED
from headrace.events.parser import Envelope, printable
from headrace.events.triggers import source_of_arrivals
from headrace.runs.errands import Arrival
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.launch.incoming_events import IncomingEvent, accept_events
from headrace.store.launch.launcher import Launcher
from headrace.store.tables import workspaces

AT_ONCE = 50  # so that the supervisor's other loops get their turns
LONGEST_PATH_IN_ID = 900

WORKSPACE_NAME = Query(
    select(workspaces.c.name).where(workspaces.c.id == given("workspace", workspaces.c.id))
)


async def announce(
    db: Db,
    launcher: Launcher,
    target: Row,
    pattern: str,
    files: Sequence[Arrival],
    why_not: str | None = None,
) -> None:
    """With `why_not` the events are only kept, for a replay."""
    workspace = await WORKSPACE_NAME.value(db, workspace=target["workspace_id"])

    def event_of(file: Arrival) -> IncomingEvent:
        named = {"path": file.path, "name": file.path.rpartition("/")[2], "pattern": pattern}
        body = orjson.dumps(named | file.model_dump(mode="json"))
        envelope = Envelope(
            workspace=workspace,
            type=ARRIVED,
            source=source_of_arrivals(target["name"]),
            id=f"{printable(file.path)[-LONGEST_PATH_IN_ID:]}@{file.mark:016x}",
            size=len(body),
        )
        return IncomingEvent(envelope, body, reason=why_not)

    for start in range(0, len(files), AT_ONCE):
        await accept_events(db, launcher, list(map(event_of, files[start : start + AT_ONCE])))
