"""For `why`: what has become of a workflow's triggers on files, and of its replication slots."""

from collections.abc import Callable
from datetime import datetime

from headrace.definitions.kinds.workflow import Workflow
from headrace.store.db.query import Db, Row
from headrace_api.workflows.file_triggers import file_triggers_of
from headrace_api.workflows.replication_slots import slots_in


async def about_watches(
    db: Db, target: Row, workflow: Workflow, local: Callable[[datetime], str]
) -> tuple[list[str], list[str]]:
    """What is wrong, and what is as it should be."""
    faults, facts = [], []
    for trigger in await file_triggers_of(db, target, workflow):
        if trigger.status == "stopped":
            continue
        files = f'files at "{trigger.path}"'
        if trigger.failing_since:
            since = local(trigger.failing_since)
            faults.append(f"Its looks for {files} have failed since {since}: {trigger.error}")
        elif trigger.status == "looping":
            faults.append(
                f"New {files} start no run: they appear only while it runs, so it seems to write "
                "them itself. Apply a change, or stop and start it."
            )
        elif trigger.status == "holding":
            faults.append(
                f"New {files} wait until it has been idle for a while, to show whether it writes "
                "them itself."
            )
        elif trigger.looked_at:
            facts.append(f"It takes new {files}, and last looked at {local(trigger.looked_at)}.")
        else:
            facts.append(
                f"It takes new {files}. An executor for sync in pool {trigger.pool} is to "
                "take a first look."
            )
    for slot in await slots_in(db, target["workspace_id"]):
        about = f'Replication slot {slot.name} of job "{slot.job}"'
        if slot.workflow == workflow.name and slot.reason:
            faults.append(f"{about} is {slot.status}: {slot.reason}.")
        if slot.workflow == workflow.name and slot.error:
            faults.append(f"{about} cannot be reached: {slot.error}")
    return faults, facts
