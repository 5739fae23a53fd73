"""Starts and stops Spark containers."""

from fastapi import Response

from headrace.access.roles import Role
from headrace.store.launch import containers
from headrace_api.definition_store.continuous_runs import cancel_continuing_runs
from headrace_api.definitions.views import DefinitionJson, read_definition_json
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs

router = new_router("containers")


@router.post("/containers/{name}/start")
@needs(Role.OPERATOR, "container.start")
async def start_container(caller: TheCaller, name: str, response: Response) -> DefinitionJson:
    """Answers at once. Its `state` is `running` when it takes queries."""
    async with caller.definition_store(changing=True) as store:
        row = await store.row(("Container", name))
        container = await containers.BY_IDS.one(store.db, ids=[row["id"]])
        if not container["kept"]:
            launcher = caller.services.launcher
            await containers.start_container(store.db, launcher, container, caller.identity)
        return await read_definition_json(store, ("Container", name), response)


@router.post("/containers/{name}/stop")
@needs(Role.OPERATOR, "container.stop")
async def stop_container(caller: TheCaller, name: str, response: Response) -> DefinitionJson:
    """The queries that run in it or wait for it fail. The next one starts it again."""
    async with caller.definition_store(changing=True) as store:
        row = await store.row(("Container", name))
        await cancel_continuing_runs(store.db, [row["id"]], caller.identity)
        return await read_definition_json(store, ("Container", name), response)
