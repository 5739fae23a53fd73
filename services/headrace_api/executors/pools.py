"""Reads and sets the pools of executors that a workspace may use."""

from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import select, update

from headrace.access.rights import ALL, is_pattern
from headrace.access.roles import Role
from headrace.definitions.fields import Model
from headrace.definitions.kinds.container import Container
from headrace.definitions.kinds.workflow import Workflow
from headrace.store.db.query import Query, given
from headrace.store.tables import attempts, workspaces
from headrace_api.definition_store.dependencies import known_pools
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import Who, needs

router = new_router("workspaces")

_this = workspaces.c.id == given("workspace", workspaces.c.id)
POOLS = Query(select(workspaces.c.pools).where(_this))
SET_POOLS = Query(update(workspaces).where(_this).values(pools=given("given", workspaces.c.pools)))
USED = Query(
    select(attempts.c.pool)
    .distinct()
    .where(
        attempts.c.workspace_id == given("workspace", attempts.c.workspace_id),
        attempts.c.pool != "",
    )
)


def valid_pool(name: str) -> str:
    if not is_pattern(name):
        raise ValueError("must be the name of a pool, which may end in *")
    return name


class Pools(Model):
    pools: list[Annotated[str, AfterValidator(valid_pool)]] = Field(max_length=1000)


@router.get("/pools")
@needs(Role.VIEWER)
async def read_pools(caller: TheCaller) -> Pools:
    pools = caller.who.rights.pools
    return Pools(pools=[ALL] if pools is None else list(pools))


@router.put("/pools")
@needs(Who.ADMINISTRATOR, "pools.set")
async def set_pools(caller: TheCaller, body: Pools) -> Pools:
    """Its jobs in any other pool then fail, and it does not see that pool's executors."""
    pools = caller.entry.detail["pools"] = sorted(set(body.pools))
    async with caller.change() as db:
        await SET_POOLS.run(db, workspace=caller.workspace, given=pools)
    return Pools(pools=pools)


async def freeze_pools(store: DefinitionStore) -> None:
    """With its first member, a workspace keeps the pools that it uses and loses all others."""
    db, workspace = store.db, store.workspace
    if await POOLS.value(db, workspace=workspace) is not None:
        return
    pools = {"default", *(row["pool"] for row in await USED.all(db, workspace=workspace))}
    workflows = await store.cache.newest(db, workspace, Workflow, await store.names("Workflow"))
    containers = await store.cache.newest(db, workspace, Container, await store.names("Container"))
    pools.update(*map(known_pools, workflows.values()), *map(known_pools, containers.values()))
    await SET_POOLS.run(db, workspace=workspace, given=sorted(pools))
