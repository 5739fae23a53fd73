"""Starts and stops containers, and hears from one that it serves."""

from datetime import timedelta

from fastapi import Response
from sqlalchemy import update

from headrace.access.roles import Role
from headrace.broker.containers import Address
from headrace.store.db.query import Query, given
from headrace.store.launch import containers
from headrace.store.runs.timer_wakeups import wake_attempts_awaiting, wake_timer_loop
from headrace.store.tables import NOW, attempt_is_running, attempts, runs
from headrace_api.definition_store.continuous_runs import cancel_continuing_runs
from headrace_api.definitions.routes import DefinitionJson, read_definition_json
from headrace_api.executors.attempts import open_attempt
from headrace_api.http.context import TheCaller, TheServices
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs

FIRST_LOOK = timedelta(seconds=5)  # by then, those who waited are using it

router = new_router("containers")
attempt_router = new_router("attempts")

SERVE = Query(
    update(attempts)
    .where(
        attempts.c.id == given("attempt", attempts.c.id),
        attempt_is_running,
        attempts.c.stop.is_(None),
        runs.c.id == attempts.c.run_id,
        runs.c.workflow.startswith("container:"),
    )
    .values(address=given("at", attempts.c.address), served_at=NOW, due_at=NOW + FIRST_LOOK)
    .returning(runs.c.definition_id)
)
WAKE = Query(wake_attempts_awaiting("ids").returning(wake_timer_loop))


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


@attempt_router.put("/attempts/{attempt}/address", status_code=204)
async def put_address(services: TheServices, attempt: int, address: Address) -> None:
    """A container's own attempt says where it serves."""
    async with services.database.transaction() as db:
        await open_attempt(db, attempt, timedelta())
        served = await SERVE.all(db, attempt=attempt, at=address.model_dump_json())
        await WAKE.run(db, ids=[row["definition_id"] for row in served])
