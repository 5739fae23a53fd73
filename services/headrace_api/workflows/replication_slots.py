"""Lists a workspace's replication slots, and lets an operator drop, adopt or forget one."""

from sqlalchemy import select

from headrace.access.roles import Role
from headrace.runs.events import Cancel
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.runs.commands import send_commands
from headrace.store.tables import watches
from headrace.store.watches.replication_slots import SlotRecord, SlotView, is_slot, slot_view, slots
from headrace.store.watches.watch import WAKE_LOOP, Watch, in_workspace, is_this_watch
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Label, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import conflict, forbidden, not_found

router = new_router("replication")

_name = watches.c.state["name"].astext
_named = given("named", watches.c.key)
IN_WORKSPACE = Query(slots.where(in_workspace).order_by(_name.collate("C")))
LOCK = Query(select(watches.c.id).where(in_workspace, is_slot, _name == _named).with_for_update())
BY_ID = Query(slots.where(is_this_watch))


@router.get("/replication-slots")
@needs(Role.VIEWER)
async def list_replication_slots(
    caller: TheCaller, workflow: Label = None, limit: Limit = PAGE, cursor: str = ""
) -> Page[SlotView]:
    """Also those of deleted jobs, until they have been dropped."""
    async with caller.database.connection() as db:
        found = await slots_in(db, caller.workspace)
    chosen = [each for each in found if each.name > cursor and workflow in (None, each.workflow)]
    return page_of(chosen, limit, lambda each: each.name)


@router.post("/replication-slots/{name}/drop")
@needs(Role.OPERATOR, "replication_slot.drop")
async def drop_replication_slot(caller: TheCaller, name: str) -> SlotView:
    """Queues the drop, which uses the caller's grants. The job's next run copies anew."""
    async with caller.change() as db:
        watch, record = await locked(db, caller, name)
        wanted = [("connection", record.owner.connection), ("pool", record.owner.pool)]
        if refusal := caller.who.rights.refusal(wanted):
            raise forbidden(refusal)
        record.drop_reason = record.drop_reason or f"{caller.identity} asked for it to be dropped"
        record.dropped_by = caller.identity
        return await take_over(db, watch, record)


@router.post("/replication-slots/{name}/adopt")
@needs(Role.OPERATOR, "replication_slot.adopt")
async def adopt_replication_slot(caller: TheCaller, name: str) -> SlotView:
    """After a restore: the installation that was backed up is gone, so this one goes on with it."""
    async with caller.change() as db:
        return await take_over(db, *await locked(db, caller, name))


@router.post("/replication-slots/{name}/forget", status_code=204)
@needs(Role.OPERATOR, "replication_slot.forget")
async def forget_replication_slot(caller: TheCaller, name: str) -> None:
    """Gives up on one that cannot be dropped, or is restored. The source is left as it is."""
    async with caller.change() as db:
        watch, _ = await locked(db, caller, name)
        row = await BY_ID.one(db, watch=watch.id)
        if row["is_held"] and not watch.is_restored:
            raise conflict("a run is reading this replication slot. Cancel or stop that first")
        if slot_view(row).status not in ("dropping", "restored"):
            raise conflict(
                "this replication slot would be left to fill its source's disk. Drop it, and "
                "forget it only if that fails"
            )
        if watch.run_id:
            await send_commands(db, [watch.run_id], Cancel(by=caller.identity))
        await watch.delete(db)


async def slots_in(db: Db, workspace: int) -> list[SlotView]:
    return [slot_view(row) for row in await IN_WORKSPACE.all(db, workspace=workspace)]


async def locked(db: Db, caller: Caller, name: str) -> tuple[Watch, SlotRecord]:
    if not (watch_id := await LOCK.value(db, workspace=caller.workspace, named=name)):
        raise not_found(f'replication slot "{name}"')
    row: Row = await BY_ID.one(db, watch=watch_id)
    record = SlotRecord.model_validate_json(row["state"])
    caller.entry.detail = record.owner.model_dump(include={"workflow", "job", "connection"})
    return Watch.of(row), record


async def take_over(db: Db, watch: Watch, record: SlotRecord) -> SlotView:
    if watch.is_restored:  # the original may have made it since the backup
        record.may_exist = True
    watch.state, watch.is_restored = record.model_dump_json(), False
    watch.due_at, watch.is_woken = watch.now, True
    watch.clear_failures()
    await watch.save(db)
    await WAKE_LOOP.run(db)
    return slot_view(await BY_ID.one(db, watch=watch.id))
