"""Turns fires into runs. Postgres holds what is due, and schedulers share it by skipping locks."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from asyncpg import PostgresError
from prometheus_client import Histogram
from sqlalchemy import func, select, update

from headrace.definitions.kinds.workflow import Workflow
from headrace.schedules.due_fires import Outage, due_fires, next_run_at
from headrace.schedules.errors import ScheduleError
from headrace.service.loops import Wakeup, repeat
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Batch, Db, Query, Row, given, storable
from headrace.store.launch.fires import Due, add_fires, alert_on_missed, is_catching_up
from headrace.store.launch.launcher import Launcher
from headrace.store.launch.taken_plan_times import Taken, taken_plan_times
from headrace.store.launch.targets import TARGETS, timetables_of
from headrace.store.launch.ticks import Ticks
from headrace.store.tables import NOW, schedules
from headrace_scheduler.heartbeat import KNOWN_OUTAGES, RECORD_BEAT

BATCH = 500  # schedules, and also about that many fires
IDLE = 60.0
LOCKED_RETRY = timedelta(
    milliseconds=100
)  # what is due but locked is with another scheduler or an api
WARM_UP_MARGIN = timedelta(seconds=1)  # none begins closer to a fire than this
AFTER_ERROR = timedelta(minutes=1)

DUE = Query(
    select(schedules)
    .where(schedules.c.due_at <= given("now", schedules.c.due_at))
    .order_by(schedules.c.due_at)
    .limit(BATCH)
    .with_for_update(skip_locked=True)
)
MOVED = Batch(
    "moved", *schedules.c["definition_id", "name", "since", "due_at", "next_run_at", "error"]
)
MOVE = Query(
    update(schedules)
    .where(*(schedules.c[name] == MOVED.c[name] for name in MOVED.names[:2]))
    .values({name: MOVED.c[name] for name in MOVED.names[2:]})
)
SOONEST = Query(select(func.min(schedules.c.due_at), NOW))

Position = tuple[datetime, datetime | None, datetime | None, str | None]

DELAY = Histogram(
    "headrace_fire_delay_seconds",
    "From a schedule falling due to a scheduler taking it.",
    buckets=(0.01, 0.1, 1, 10, 60, 600),
)

log = structlog.get_logger()


class ScheduleLoop:
    def __init__(self, database: Database, launcher: Launcher, clock: AsyncIOScheduler) -> None:
        self.wakeup = Wakeup()
        self._database = database
        self._launcher = launcher
        self._clock = clock
        self._is_warm = False

    async def run(self) -> None:
        await repeat("schedules", self._turn, self.wakeup, OUTAGES)

    async def _turn(self) -> float:
        async with self._database.connection() as db:
            # First, so that an outage that ends just now is on record.
            now = await RECORD_BEAT.value(db)
            async with db.transaction():
                due = await DUE.all(db, now=now)
                if due:
                    await self._fire(db, now, due)
            for row in due:
                DELAY.observe((now - row["due_at"]).total_seconds())
            soonest, later = await SOONEST.one(db)
        if soonest:
            left = LOCKED_RETRY if soonest <= now and not due else soonest - later
            when = datetime.now(UTC) + left  # deadlines are on the database's clock
            self._clock.add_job(self._wake, "date", run_date=when, id="wake", replace_existing=True)
            if not self._is_warm and left > WARM_UP_MARGIN:
                await self._warm_up(soonest)
        return IDLE

    async def _fire(self, db: Db, now: datetime, rows: list[Row]) -> None:
        """All at once or, if a statement fails, singly."""
        try:
            async with db.transaction():
                await FireBatch(db, self._launcher, now).fire(rows)
        except OUTAGES:
            raise
        except PostgresError as error:
            for row in rows:
                if len(rows) > 1:
                    await self._fire(db, now, [row])
                else:
                    await FireBatch(db, self._launcher, now).postpone(row, error)

    async def _warm_up(self, due_at: datetime) -> None:
        """A process's first fire builds models and statements, so make one early and undo it."""
        self._is_warm = True
        async with self._database.connection() as db:
            undone = db.transaction()
            await undone.start()
            try:
                if due := await DUE.all(db, now=due_at):
                    await FireBatch(db, self._launcher, due_at).fire(due[:1])
            finally:
                await undone.rollback()

    async def _wake(self) -> None:
        self.wakeup.wake()


class FireBatch:
    def __init__(self, db: Db, launcher: Launcher, now: datetime) -> None:
        self._db = db
        self._versions = launcher.versions
        self._ticks = Ticks(db, launcher)
        self._now = now
        self._moved: list[tuple[int, str, *Position]] = []

    async def fire(self, rows: list[Row]) -> None:
        db = self._db
        # Read after the locks were taken, so that they agree with the schedules' rows.
        found = await TARGETS.all(db, ids=[row["definition_id"] for row in rows])
        targets = {target["id"]: target for target in found}
        await self._versions.load(db, (target["version_id"] for target in found))
        outages = [(row["since"], row["until"]) for row in await KNOWN_OUTAGES.all(db)]
        due = []
        for row in rows:
            target = targets[row["definition_id"]]
            try:
                due.append(await self._due_fires(row, target, outages, BATCH // len(rows)))
            except (*OUTAGES, PostgresError):
                raise
            except Exception as error:
                self._move(row, await self._postponed(row, target, error))
        taken = await taken_plan_times(
            db,
            {(each.target["id"], ruling.fire.plan_time) for each in due for ruling in each.rulings},
            [each.target["id"] for each in due if await self._has_several_schedules(each.target)],
        )
        for each in due:
            try:
                position = await self._fire_one(each, outages, taken)
            except (*OUTAGES, PostgresError):
                raise
            except Exception as error:
                position = await self._postponed(each.row, each.target, error)
            self._move(each.row, position)
        await self._ticks.write()
        await MOVE.run(db, **MOVED.of(self._moved))

    async def postpone(self, row: Row, error: Exception) -> None:
        target = await TARGETS.one(self._db, ids=[row["definition_id"]])
        self._move(row, await self._postponed(row, target, error))
        await MOVE.run(self._db, **MOVED.of(self._moved))

    async def _has_several_schedules(self, target: Row) -> bool:
        workflow = await self._versions.typed(self._db, Workflow, target["version_id"])
        return len(workflow.schedules) > 1

    async def _due_fires(self, row: Row, target: Row, outages: list[Outage], most: int) -> Due:
        workflow = await self._versions.typed(self._db, Workflow, target["version_id"])
        schedule = workflow.named_schedules[row["name"]]
        timetable = (await timetables_of(self._db, self._versions, target))[row["name"]]
        fires = due_fires(timetable, schedule.missed, row["since"], self._now, outages, most)
        return Due(row, target, schedule.calendar, timetable, *fires)

    async def _fire_one(self, due: Due, outages: list[Outage], taken: Taken) -> Position:
        row, target, _, timetable, rulings, following = due
        missed = await add_fires(self._ticks, due, taken)
        if missed and not is_catching_up(row, outages):
            await alert_on_missed(self._db, self._versions, target, missed)
        since = rulings[-1].fire.at if rulings else row["since"]
        return since, following.at if following else None, next_run_at(timetable, following), None

    def _move(self, row: Row, position: Position) -> None:
        self._moved.append((row["definition_id"], row["name"], *position))

    async def _postponed(self, row: Row, target: Row, error: Exception) -> Position:
        """A schedule that has gone bad loses no fire, and keeps no other waiting."""
        cause = (
            str(error)
            if isinstance(error, ScheduleError)
            else f"{type(error).__name__}; the scheduler's log says more"
        )
        if row["error"] is None:
            log.exception("a schedule has gone bad", workflow=target["name"], schedule=row["name"])
            with suppress(ValueError, KeyError):
                text = f'Schedule "{row["name"]}" cannot be followed: {cause}'
                await alert_on_missed(self._db, self._versions, target, text)
        return row["since"], self._now + AFTER_ERROR, None, storable(cause)
