"""Opens a watch for each trigger on files, and wakes the watches that a change may concern.

The supervisor compares a woken watch with the definitions, and ends one that is no longer wanted.
"""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import select

from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.sections.trigger import ARRIVED
from headrace.runs.watermarks import digest
from headrace.store.db.query import Query, Row, any_of, given
from headrace.store.launch.incoming_events import event_label
from headrace.store.launch.targets import targets
from headrace.store.tables import NOW, definitions, watches
from headrace.store.watches.files import TriggerRecord, is_trigger
from headrace.store.watches.replication_slots import is_slot
from headrace.store.watches.watch import OPEN, in_workspace, wake_watches, whole_watches
from headrace_api.definition_store.store import DefinitionStore

STILL_UNFINISHED = timedelta(minutes=5)

WAKE = Query(
    wake_watches(
        in_workspace,
        is_slot
        | (watches.c.failures > 0)
        | (is_trigger & (watches.c.definition_id == any_of("ids", watches.c.definition_id))),
    )
)
WITH_TRIGGERS = Query(
    targets.where(
        definitions.c.id == any_of("ids", definitions.c.id),
        definitions.c.mentions.contains([event_label(ARRIVED)]),
        definitions.c.stopped_by.is_(None),
    )
)
TRIGGERS_OF = Query(
    whole_watches.where(
        is_trigger, watches.c.definition_id == given("workflow", watches.c.definition_id)
    ).order_by(watches.c.id)
)
CLOCK = Query(select(NOW))


async def update_watches(store: DefinitionStore, workflows: Collection[int]) -> None:
    """After any change of definitions. `workflows` have been saved, deleted, started or stopped."""
    await WAKE.run(store.db, workspace=store.workspace, ids=list(workflows))
    for target in await WITH_TRIGGERS.all(store.db, ids=list(workflows)) if workflows else ():
        await open_triggers(store, target)


async def open_triggers(store: DefinitionStore, target: Row) -> None:
    db = store.db
    workflow = await store.cache.typed(db, Workflow, target["version_id"])
    wanted = {each.file for each in workflow.events if each.file}
    since = await CLOCK.value(db)
    for row in await TRIGGERS_OF.all(db, workflow=target["id"]):
        old = TriggerRecord.model_validate_json(row["state"])
        if old.file not in wanted and row["looked_at"]:  # an edited pattern goes on from the old
            since = min(since, max(old.since, row["looked_at"] - STILL_UNFINISHED))
    for file in sorted(wanted):
        await OPEN.run(
            db,
            workspace_id=store.workspace,
            kind="trigger",
            key=digest([target["id"], file]),
            definition_id=target["id"],
            attempt_id=None,
            state=TriggerRecord(file=file, since=since).model_dump_json(),
        )
