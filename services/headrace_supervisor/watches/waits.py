"""Looks for the files on S3 or SFTP that a `wait` job waits for, and wakes its attempt."""

from datetime import timedelta

from pydantic import JsonValue
from sqlalchemy import update

from headrace.runs.errands import FoundFiles
from headrace.runs.retry import poll_after
from headrace.store.db.query import Db, Query, given
from headrace.store.runs.timer_wakeups import wake_timer_loop
from headrace.store.tables import NOW, attempt_is_running, attempts
from headrace.store.watches.files import WaitRecord
from headrace.store.watches.watch import Watch
from headrace_supervisor.replication_slots.turns import HOLDER
from headrace_supervisor.watches.watcher import Look, Plan, Watcher

TRIES_AT_FIRST = 2
PATIENCE = timedelta(minutes=10)
"""With a server that has answered before, and so is probably only away."""
WHILE_ENDING = timedelta(seconds=5)

# Its timer reads the watch without a lock, so this may wait for the attempt's.
WAKE = Query(
    update(attempts)
    .where(attempts.c.id == given("attempt", attempts.c.id), attempt_is_running)
    .values(due_at=NOW)
    .returning(wake_timer_loop)
)


class WaitWatcher(Watcher):
    async def plan(self, db: Db, watch: Watch) -> Look | Plan:
        if not await HOLDER.value(db, holder=watch.attempt_id):
            return Plan.END
        record = WaitRecord.model_validate_json(watch.state)
        if record.has_given_up or (record.found and record.found.paths):
            watch.due_at = watch.now + WHILE_ENDING
            return Plan.REST
        return Look(record.errand, record.pool, record.run_as)

    async def take(self, db: Db, watch: Watch, answer: JsonValue) -> None:
        record = WaitRecord.model_validate_json(watch.state)
        before, record.found = record.found, FoundFiles.model_validate(answer)
        watch.state = record.model_dump_json()
        watch.due_at = watch.now + poll_after(record.interval, watch.now - record.began_at)
        if record.found != before or watch.error:
            await WAKE.run(db, attempt=watch.attempt_id)

    async def failed(self, db: Db, watch: Watch, *, is_refusal: bool) -> None:
        assert watch.failing_since
        record = WaitRecord.model_validate_json(watch.state)
        is_hopeless = not watch.looked_at or watch.now - watch.failing_since >= PATIENCE
        record.has_given_up = is_refusal and is_hopeless and watch.failures >= TRIES_AT_FIRST
        watch.state = record.model_dump_json()
        await WAKE.run(db, attempt=watch.attempt_id)
