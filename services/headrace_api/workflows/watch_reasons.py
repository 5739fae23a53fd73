"""For `why`: what has become of a workflow's triggers on files, and of its replication slots."""

from collections.abc import Callable
from datetime import datetime

from headrace.definitions.kinds.workflow import Workflow
from headrace.store.db.query import Db, Row
from headrace.store.watches.files import TriggerRecord
from headrace.store.watches.watch import Watch
from headrace_api.definition_store.watch_rows import TRIGGERS_OF
from headrace_api.workflows.replication_slots import slots_in


async def about_watches(
    db: Db, target: Row, workflow: Workflow, local: Callable[[datetime], str]
) -> tuple[list[str], list[str]]:
    """What is wrong, and what is as it should be."""
    faults, facts = [], []
    pools = {each.file: each.pool or "default" for each in workflow.events}
    for watch in map(Watch.of, await TRIGGERS_OF.all(db, workflow=target["id"])):
        record = TriggerRecord.model_validate_json(watch.state)
        if record.file not in pools or target["stopped_by"]:
            continue
        files = f'files at "{record.path or record.file}"'
        if watch.failing_since:
            since = local(watch.failing_since)
            faults.append(f"Its looks for {files} have failed since {since}: {watch.error}")
        elif record.is_holding and record.chain.is_loop:
            faults.append(
                f"New {files} start no run: they appear only while it runs, so it seems to write "
                "them itself. Apply a change, or stop and start it."
            )
        elif record.is_holding:
            faults.append(
                f"New {files} wait until it has been idle for a while, to show whether it writes "
                "them itself."
            )
        elif watch.looked_at:
            facts.append(f"It takes new {files}, and last looked at {local(watch.looked_at)}.")
        else:
            facts.append(
                f"It takes new {files}. An executor for sync in pool {pools[record.file]} is to "
                "take a first look."
            )
    for slot in await slots_in(db, target["workspace_id"]):
        about = f'Replication slot {slot.name} of job "{slot.job}"'
        if slot.workflow == workflow.name and slot.reason:
            faults.append(f"{about} is {slot.status}: {slot.reason}.")
        if slot.workflow == workflow.name and slot.error:
            faults.append(f"{about} cannot be reached: {slot.error}")
    return faults, facts
