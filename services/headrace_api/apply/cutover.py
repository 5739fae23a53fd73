"""Decides which workflows `apply --stopped` stops, so that none begins to run by itself."""

import json
from typing import Literal

from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Loaded
from headrace.store.db.query import Row
from headrace_api.definition_store.save_options import SaveOptions
from headrace_api.definition_store.store import DefinitionStore, Key, key_of
from headrace_api.workflows.start_stop import switch

Switch = Literal["stopped", "stays stopped", "stays started"]


async def plan_switches(store: DefinitionStore, loaded: Loaded) -> dict[Key, Switch]:
    """Call this before the workflows are saved."""
    workflows = [d.definition for d in loaded.documents if isinstance(d.definition, Workflow)]
    rows = await store.rows(map(key_of, workflows))
    planned = {key_of(each): switch_for(each, rows.get(key_of(each))) for each in workflows}
    return {key: each for key, each in planned.items() if each}


def switch_for(workflow: Workflow, row: Row | None) -> Switch | None:
    """One that is in service stays so, or a second wave of a cutover would stop the first."""
    if not row or not row["version_id"]:
        return "stopped"
    if row["stopped_by"]:
        return "stays stopped"
    if not workflow.has_triggers:
        return None
    before = json.loads(row["summary"])
    had_triggers = any(map(before.get, ("schedules", "events", "upstream")))
    return "stays started" if had_triggers else "stopped"


async def stop_new(
    store: DefinitionStore, planned: dict[Key, Switch], options: SaveOptions
) -> list[str]:
    """In the transaction that saved them, so that no scheduler ever sees them started."""
    keys = [key for key, each in planned.items() if each == "stopped"]
    for row in (await store.rows(keys)).values():
        await switch(store, row, False, f"{options.by}: {options.note or 'applied stopped'}")
    return [name for _, name in keys]
