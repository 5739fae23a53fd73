"""Records a replication slot before a run makes it, and gives it to one attempt at a time."""

import secrets
from datetime import timedelta

from sqlalchemy import func, null, select, update

from headrace.broker.messages import ReplicationSlot, Work
from headrace.definitions.jobs.sync import SyncJob
from headrace.runs.errands import TendSlot
from headrace.runs.events import Verdict
from headrace.runs.plan import Plan
from headrace.runs.states import Failure, State
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.launch.launcher import CANNOT_REPLICATE
from headrace.store.tables import NOW, attempts, watches
from headrace.store.version_cache import VersionCache
from headrace.store.watches.replication_slots import SlotRecord, restored_advice, slots
from headrace.store.watches.watch import BY_KEY, OPEN, SEALED, Watch, in_workspace, is_this_watch
from headrace.templates.pieces import TemplateError
from headrace_supervisor.containers.access import MustWait
from headrace_supervisor.replication_slots.claims import Claim, Claims, key_of
from headrace_supervisor.state.step import Step
from headrace_supervisor.watermarks.tracker import ORIGIN

RECHECK = timedelta(seconds=1)
FIRST_CHECK = timedelta(seconds=0.25)
TURNED_OFF = (
    "this installation makes no replication slots. A throwaway stack, as that of `try`, would "
    "leave one behind in the source. Elsewhere, see HEADRACE_REPLICATION_SLOTS"
)
UNCLAIMED = (
    "no job, as it is defined now, has this run's source and target, so no replication slot is "
    "kept for them. They cannot depend on a run's input, its dates or another job. If the "
    "workflow has changed, run its newest version"
)

_this = attempts.c.id == given("attempt", attempts.c.id)
_deadline = attempts.c.started_at + attempts.c.timeout
WAIT = Query(
    update(attempts)
    .where(_this)
    .values(
        executor=null(),
        parcel=null(),
        awaits_watch=given("watch", attempts.c.awaits_watch),
        due_at=func.least(NOW + given("pause", attempts.c.timeout), _deadline),
        note=given("words", attempts.c.note),
    )
)
QUEUE = Query(
    update(attempts)
    .where(_this)
    .values(state=State.QUEUED)
    .values(dict.fromkeys(("started_at", "awaits_watch", "note"), null()))
)
_holder = given("holder", attempts.c.id)
HOLDER = Query(
    select(attempts.c.run_id).where(attempts.c.id == _holder, attempts.c.ended_at.is_(None))
)
HELD_BY = Query(slots.where(in_workspace, watches.c.attempt_id == _holder))
SLOT = Query(slots.where(is_this_watch))


class Turns:
    def __init__(self, versions: VersionCache, vault: Vault, *, is_allowed: bool) -> None:
        self._versions = versions
        self._vault = vault
        self._is_allowed = is_allowed

    async def take(self, db: Db, attempt: Row, plan: Plan, work: Work) -> ReplicationSlot | None:
        """Raises MustWait if it is not this attempt's turn, and TemplateError to refuse it."""
        if attempt["settle_by"]:
            held = await HELD_BY.first(db, workspace=attempt["workspace_id"], holder=attempt["id"])
            return slot_of(SlotRecord.model_validate_json(held["state"])) if held else None
        await self._require_real_run(db, attempt)
        watch, claim = await self._open(db, attempt, plan.job(attempt["job"], SyncJob), work)
        record = SlotRecord.model_validate_json(watch.state)
        if watch.is_restored:
            advice = restored_advice(record.name)
            raise TemplateError(f"its replication slot is not yet this installation's: {advice}")
        if not watch.looked_at:
            watch.clear_failures()
        words = await obstacle(db, watch, record, attempt["id"])
        if not words:
            watch.attempt_id, record.may_exist, record.was_held = attempt["id"], True, True
        record.owner = claim.owner.model_copy(update={"pool": attempt["pool"]})
        record.is_unused, watch.definition_id = False, claim.definition_id
        watch.state = record.model_dump_json()
        watch.sealed = self._vault.seal(claim.source.as_json(), SEALED, watch.id)
        await watch.save(db)
        if words:
            await WAIT.run(
                db, attempt=attempt["id"], watch=watch.id, pause=FIRST_CHECK, words=words
            )
            raise MustWait
        return slot_of(record)

    async def _require_real_run(self, db: Db, attempt: Row) -> None:
        if not self._is_allowed:
            raise TemplateError(TURNED_OFF)
        run_id = attempt["run_id"]
        while run_id:
            run = await ORIGIN.one(db, run=run_id)
            if run["version"] is None or run["backfill_id"]:
                what = "backfill" if run["backfill_id"] else "draft"
                raise TemplateError(f"it {CANNOT_REPLICATE[what]}")
            run_id = run["parent_run_id"]

    async def _open(self, db: Db, attempt: Row, job: SyncJob, work: Work) -> tuple[Watch, Claim]:
        """The locked watch, which is made if this is the first run of its source and target."""
        workspace, ends = attempt["workspace_id"], (job.source.database, job.target.database)
        key = key_of(job, work.scope, *(work.connections[name] for name in ends))
        owner = (attempt["definition_id"], job.name)
        if row := await BY_KEY.first(db, workspace=workspace, kind="replication_slot", key=key):
            owner = (row["definition_id"], SlotRecord.model_validate_json(row["state"]).owner.job)
        claim = await Claims(db, self._versions, self._vault, workspace).find(key, *owner)
        if not claim:
            raise TemplateError(UNCLAIMED)
        is_another = (claim.definition_id, claim.job.name) != (attempt["definition_id"], job.name)
        if is_another and copied_by(claim.job) != copied_by(job):
            raise TemplateError(
                f'job "{claim.owner.job}" of workflow "{claim.owner.workflow}" replicates other '
                f"tables of this source into {claim.owner.target}, and a source and a target have "
                "one replication slot. List all the tables in one job"
            )
        new = SlotRecord(name=f"headrace_{secrets.token_hex(12)}", owner=claim.owner)
        row = await OPEN.one(
            db,
            workspace_id=workspace,
            kind="replication_slot",
            key=key,
            definition_id=claim.definition_id,
            attempt_id=None,
            state=new.model_dump_json(),
        )
        return Watch.of(row), claim


def copied_by(job: SyncJob) -> object:
    return job.source.model_dump(exclude={"connection"}), job.columns


def slot_of(record: SlotRecord) -> ReplicationSlot:
    return ReplicationSlot(name=record.name, dropped=record.dropped)


async def obstacle(db: Db, watch: Watch, record: SlotRecord, attempt: int) -> str | None:
    """What the attempt has to wait for, in words."""
    if watch.attempt_id == attempt:
        return None
    if run := await HOLDER.value(db, holder=watch.attempt_id):
        return f"waits its turn at replication slot {record.name}, which run {run} is reading"
    if record.drop_reason or (watch.errand and TendSlot.model_validate_json(watch.errand).drop):
        return f"waits for replication slot {record.name} to be dropped"
    # Or a mistyped address would leave a record that no drop can ever settle.
    return None if watch.looked_at else "waits for a first look at its source"


async def check_turn(step: Step, attempt: Row) -> None:
    """Queue an attempt that has waited, if it may now get its turn."""
    if row := await SLOT.first(step.db, watch=attempt["awaits_watch"]):
        watch = Watch.of(row)
        if watch.error and not watch.looked_at:
            step.end_attempt(attempt, Verdict(State.FAILED, Failure.ERROR, watch.error))
            return
        record = SlotRecord.model_validate_json(watch.state)
        if words := await obstacle(step.db, watch, record, attempt["id"]):
            pause = RECHECK if watch.looked_at else FIRST_CHECK
            await WAIT.run(step.db, attempt=attempt["id"], watch=watch.id, pause=pause, words=words)
            step.loops_to_wake.add("timers")
            return
    await QUEUE.run(step.db, attempt=attempt["id"])
    step.queues_with_work.add((attempt["pool"], attempt["type"]))
