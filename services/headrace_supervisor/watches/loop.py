"""The loop that starts the errands of due watches, and hands each answer to the watch's kind.

An errand is recorded on its watch, and its answer is acted on in the transaction that deletes it.
So any supervisor may take any step, and a kill loses or repeats nothing.
"""

from collections.abc import Mapping
from datetime import timedelta

import structlog
from sqlalchemy import func, select

from headrace.service.loops import Wakeup, repeat
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Db, Query, storable
from headrace.store.launch.launcher import BadInput, Launcher
from headrace.store.tables import NOW, watches
from headrace.store.watches.watch import Kind, Watch, is_this_watch, whole_watches
from headrace.templates.pieces import TemplateError
from headrace_supervisor.state.job_conditions import error_message
from headrace_supervisor.watches.errands import collect_errand, start_errand
from headrace_supervisor.watches.watcher import Look, Plan, Watcher

BATCH = 100
TICK = 1.0
SHORTEST_PAUSE = 0.02  # another supervisor may hold what is due
WHILE_UNDER_WAY = timedelta(seconds=5)  # a fallback: an errand's end wakes its watch
FIRST_RETRY = timedelta(seconds=1)
SLOWEST_RETRY = timedelta(minutes=5)

SOONEST = Query(
    select(watches.c.id, (watches.c.due_at - NOW).label("left"))
    .where(watches.c.due_at.is_not(None), watches.c.due_at < func.now() + timedelta(seconds=TICK))
    .order_by(watches.c.due_at)
    .limit(BATCH)
)
TAKE = Query(
    whole_watches.where(is_this_watch, watches.c.due_at <= NOW).with_for_update(
        key_share=True, skip_locked=True
    )
)

log = structlog.get_logger()


class Watches:
    def __init__(
        self,
        database: Database,
        launcher: Launcher,
        watchers: Mapping[Kind, Watcher],
        wakeup: Wakeup,
    ) -> None:
        self._database = database
        self._launcher = launcher
        self._watchers = watchers
        self._wakeup = wakeup

    async def run(self) -> None:
        await repeat("watches", self._run_once, self._wakeup, OUTAGES)

    async def _run_once(self) -> float:
        async with self._database.connection() as db:
            soonest = await SOONEST.all(db)
        for watch_id, left in soonest:
            if left <= timedelta():
                async with self._database.transaction() as db:
                    await self._tend(db, watch_id)
        return max(soonest[0]["left"].total_seconds(), SHORTEST_PAUSE) if soonest else TICK

    async def _tend(self, db: Db, watch_id: int) -> None:
        if not (row := await TAKE.first(db, watch=watch_id)):
            return
        try:
            async with db.transaction():
                watch = Watch.of(row)
                await (self._collect if watch.run_id else self._start)(db, watch)
        except OUTAGES:
            raise
        except Exception as error:  # one bad watch stops no other
            watch = Watch.of(row)
            watch.run_id = watch.errand = None  # retention deletes it
            watch.is_woken = False
            said = str(error) if isinstance(error, BadInput) else error_message(error)
            await self._fail(db, watch, said, is_refusal=isinstance(error, TemplateError))

    async def _start(self, db: Db, watch: Watch) -> None:
        watch.is_woken = False
        look = await self._watchers[watch.kind].plan(db, watch)
        if look is Plan.END:
            await watch.delete(db)
            return
        if isinstance(look, Look):
            watch.run_id = await start_errand(
                db, self._launcher, watch.workspace_id, look.pool, look.run_as
            )
            watch.errand, watch.began_at = look.errand.model_dump_json(), watch.now
            watch.due_at = watch.now + WHILE_UNDER_WAY
        await watch.save(db)

    async def _collect(self, db: Db, watch: Watch) -> None:
        assert watch.run_id
        if not (result := await collect_errand(db, watch.run_id)):
            watch.due_at = watch.now + WHILE_UNDER_WAY
        elif result.error:
            watch.run_id = watch.errand = None
            await self._fail(db, watch, result.error, is_refusal=result.is_refusal)
            return
        else:
            await self._watchers[watch.kind].take(db, watch, result.answer)
            watch.looked_at, watch.run_id, watch.errand = watch.began_at, None, None
            watch.clear_failures()
            watch.due_at = watch.now if watch.is_woken else watch.due_at
        await watch.save(db)

    async def _fail(self, db: Db, watch: Watch, error: str, *, is_refusal: bool) -> None:
        watch.failures, watch.error = watch.failures + 1, storable(error)
        watch.failing_since = watch.failing_since or watch.now
        pause = FIRST_RETRY * (1 << min(watch.failures - 1, 20))
        watch.due_at = watch.now if watch.is_woken else watch.now + min(pause, SLOWEST_RETRY)
        try:
            async with db.transaction():
                await self._watchers[watch.kind].failed(db, watch, is_refusal=is_refusal)
        except OUTAGES:
            raise
        except Exception:
            log.exception("cannot tell of a failed look", watch=watch.id)
        await watch.save(db)
