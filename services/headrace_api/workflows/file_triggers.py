"""Lists a workflow's triggers on files, with how their looks go."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from headrace.access.roles import Role
from headrace.definitions.kinds.workflow import Workflow
from headrace.store.db.query import Db, Row
from headrace.store.launch.targets import find_target
from headrace.store.watches.files import TriggerRecord
from headrace.store.watches.watch import Watch
from headrace_api.definition_store.watch_rows import TRIGGERS_OF
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs

Status = Literal["starting", "watching", "failing", "holding", "looping", "stopped"]

router = new_router("events")


class FileTrigger(BaseModel, use_attribute_docstrings=True):
    file: str
    """As the trigger has it."""
    path: str
    """With the workspace's parameters in it."""
    pool: str
    status: Status
    """New files wait while it is `holding` or `looping`, as its workflow may be writing them."""
    looked_at: datetime | None
    """When the last look that succeeded began."""
    failing_since: datetime | None
    error: str | None


@router.get("/workflows/{name}/file-triggers")
@needs(Role.VIEWER)
async def list_file_triggers(
    caller: TheCaller, name: str, limit: Limit = PAGE, cursor: str = ""
) -> Page[FileTrigger]:
    """One for each `file` among its `events`."""
    async with caller.database.connection() as db:
        target = await find_target(db, caller.workspace, name)
        workflow = await caller.services.versions.typed(db, Workflow, target["version_id"])
        found = await file_triggers_of(db, target, workflow)
    return page_of([each for each in found if each.file > cursor], limit, lambda each: each.file)


async def file_triggers_of(db: Db, target: Row, workflow: Workflow) -> list[FileTrigger]:
    found = {
        each.file: FileTrigger(
            file=each.file,
            path=each.file,
            pool=each.pool or "default",
            status="stopped" if target["stopped_by"] else "starting",
            looked_at=None,
            failing_since=None,
            error=None,
        )
        for each in workflow.events
        if each.file
    }
    for watch in map(Watch.of, await TRIGGERS_OF.all(db, workflow=target["id"])):
        record = TriggerRecord.model_validate_json(watch.state)
        if trigger := found.get(record.file):
            trigger.path, trigger.looked_at = record.path or record.file, watch.looked_at
            if trigger.status != "stopped":
                trigger.status = status_of(watch, record)
                trigger.failing_since, trigger.error = watch.failing_since, watch.error
    return [found[file] for file in sorted(found)]


def status_of(watch: Watch, record: TriggerRecord) -> Status:
    if watch.failing_since:
        return "failing"
    if record.is_holding:
        return "looping" if record.chain.is_loop else "holding"
    return "watching" if watch.looked_at else "starting"
