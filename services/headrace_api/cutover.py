"""`apply` with `stopped`: what would begin to run by itself waits for a `start`."""

import json
from typing import Literal

from headrace.definitions.documents import Loaded
from headrace.definitions.workflow import Workflow
from headrace.store.query import Row
from headrace_api.saving import Terms
from headrace_api.shelf import Key, Shelf, key_of
from headrace_api.switching import switch

Switch = Literal["stopped", "stays stopped", "stays started"]


async def plan_switches(shelf: Shelf, loaded: Loaded) -> dict[Key, Switch]:
    """Ask before they are saved."""
    workflows = [d.definition for d in loaded.documents if isinstance(d.definition, Workflow)]
    rows = await shelf.rows(map(key_of, workflows))
    planned = {key_of(each): switch_for(each, rows.get(key_of(each))) for each in workflows}
    return {key: each for key, each in planned.items() if each}


def switch_for(workflow: Workflow, row: Row | None) -> Switch | None:
    """One that is in service stays so, or a second wave of a cutover would stop the first."""
    if not row or not row["version_id"]:
        return "stopped"
    if row["stopped_by"]:
        return "stays stopped"
    if not (workflow.schedules or workflow.events):
        return None
    before = json.loads(row["summary"])
    return "stays started" if before.get("schedules") or before.get("events") else "stopped"


async def stop_new(shelf: Shelf, planned: dict[Key, Switch], terms: Terms) -> list[str]:
    """In the transaction that saved them, so that no scheduler ever sees them started."""
    keys = [key for key, each in planned.items() if each == "stopped"]
    for row in (await shelf.rows(keys)).values():
        await switch(shelf, row, False, f"{terms.by}: {terms.note or 'applied stopped'}")
    return [name for _, name in keys]
