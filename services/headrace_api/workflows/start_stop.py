"""Starts and stops workflows: a batch one's triggers, or a continuous one's run."""

from fastapi import Response
from sqlalchemy import insert, update

from headrace.access.roles import Role
from headrace.definitions.kinds.workflow import Workflow
from headrace.store.crypto.run_input import open_input
from headrace.store.db.query import Query, Row, given
from headrace.store.launch.launcher import Launch, Launcher
from headrace.store.launch.targets import find_target
from headrace.store.tables import definitions, switches
from headrace_api.definition_store.continuous_runs import cancel_continuing_runs, continuing_runs
from headrace_api.definition_store.lineage.upstream_inputs import update_inputs
from headrace_api.definition_store.save_options import signature_of
from headrace_api.definition_store.schedule_rows import reschedule
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.definition_store.watch_rows import update_watches
from headrace_api.definitions.versions import Signed
from headrace_api.definitions.views import DefinitionJson, read_definition_json
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import conflict, invalid
from headrace_api.runs.start import Input, as_input

router = new_router("workflows")

SWITCH = Query(
    update(definitions)
    .where(definitions.c.id == given("workflow", definitions.c.id))
    .values(stopped_by=given("stopper", definitions.c.stopped_by))
)
RECORD = Query(
    insert(switches).values(
        {each: given(each.name, each) for each in switches.c["definition_id", "started", "by"]}
    )
)


class Start(Signed):
    params: Input | None = None
    """For a continuous workflow. A restart keeps the run's unless given."""


@router.post("/workflows/{name}/start")
@needs(Role.OPERATOR, "workflow.start")
async def start_workflow(
    caller: TheCaller, name: str, response: Response, body: Start | None = None
) -> DefinitionJson:
    """It never catches up with the fires of the time for which it was stopped.

    The updates that its `upstream` received meanwhile start one run.
    """
    body = body or Start()
    async with caller.definition_store(changing=True) as store:
        by = signature_of(caller.who, body.author)
        await start(store, caller.services.launcher, name, by, body.params)
        return await read_definition_json(store, ("Workflow", name), response)


@router.post("/workflows/{name}/stop")
@needs(Role.OPERATOR, "workflow.stop")
async def stop_workflow(
    caller: TheCaller, name: str, response: Response, body: Signed | None = None
) -> DefinitionJson:
    """A batch workflow's runs go on, and it can still be run by hand."""
    body = body or Signed()
    async with caller.definition_store(changing=True) as store:
        await stop(store, name, signature_of(caller.who, body.author), body.note)
        return await read_definition_json(store, ("Workflow", name), response)


@router.post("/workflows/{name}/restart")
@needs(Role.OPERATOR, "workflow.restart")
async def restart_workflow(
    caller: TheCaller, name: str, response: Response, body: Start | None = None
) -> DefinitionJson:
    """Moves a continuous workflow to its newest version. The new run waits for the old to stop."""
    body, services = body or Start(), caller.services
    async with caller.definition_store(changing=True) as store:
        target, continuous = await workflow_named(store, name)
        if not continuous:
            raise conflict(f'workflow "{name}" is not continuous, so there is nothing to restart')
        by = signature_of(caller.who, body.author)
        values = as_input(body.params or {})
        for run in await cancel_continuing_runs(store.db, [target["id"]], by):
            if body.params is None:
                values = open_input(services.vault, run["id"], run["input"])
        await services.launcher.launch(store.db, target, Launch(cause="start", by=by, input=values))
        await switch(store, target, True, by)
        return await read_definition_json(store, ("Workflow", name), response)


async def start(
    store: DefinitionStore,
    launcher: Launcher,
    name: str,
    by: str,
    params: dict[str, str] | None = None,
) -> None:
    target, continuous = await workflow_named(store, name)
    if continuous and not await continuing_runs(store.db, [target["id"]]):
        launch = Launch(cause="start", by=by, input=as_input(params or {}))
        await launcher.launch(store.db, target, launch)
        await switch(store, target, True, by)
    elif continuous and params:
        raise conflict(f'workflow "{name}" is already started; `restart` takes new `params`')
    elif params:
        raise invalid(["only a continuous workflow takes `params` when it is started"])
    elif target["stopped_by"]:
        await switch(store, target, True, by)


async def stop(store: DefinitionStore, name: str, by: str, note: str | None) -> None:
    target, _ = await workflow_named(store, name)
    await cancel_continuing_runs(store.db, [target["id"]], by)
    if not target["stopped_by"]:
        await switch(store, target, False, f"{by}: {note}" if note else by)


async def workflow_named(store: DefinitionStore, name: str) -> tuple[Row, bool]:
    target = await find_target(store.db, store.workspace, name)
    workflow = await store.cache.typed(store.db, Workflow, target["version_id"])
    return target, workflow.mode == "continuous"


async def switch(store: DefinitionStore, target: Row, started: bool, by: str) -> None:
    await SWITCH.run(store.db, workflow=target["id"], stopper=None if started else by)
    await RECORD.run(store.db, definition_id=target["id"], started=started, by=by)
    await reschedule(store, [target["id"]], earlier=None)
    await update_watches(store, [target["id"]])
    await update_inputs(store, [target["id"]])
