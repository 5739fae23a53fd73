"""The record of each fire and event: the run that it made, or why it made none."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from headrace.store.db.query import Batch, Db, Query, Row, storable
from headrace.store.launch.launcher import BadInput, Launch, Launcher, NewRun, create_runs
from headrace.store.tables import NOW, ticks


class Tick(NamedTuple):
    cause_key: str
    definition_id: int
    cause: str
    trigger: str
    plan_time: datetime
    run_id: UUID | None = None
    reason: str | None = None


NEW = Batch("new", *ticks.c[Tick._fields])
_insert = insert(ticks).from_select(NEW.names, select(NEW.table))
# An event that is replayed may make the run that it could not make before.
RECORD = Query(
    _insert.on_conflict_do_update(
        index_elements=["cause_key", "definition_id"],
        set_={name: _insert.excluded[name] for name in ("plan_time", "run_id", "reason")}
        | {"at": NOW},
        where=ticks.c.run_id.is_(None),
    )
)


def fire_key(schedule: str, plan_time: datetime) -> str:
    return f"schedule:{schedule}:{plan_time.isoformat()}"


async def record_ticks(db: Db, new: Sequence[Tick]) -> None:
    if new:
        await RECORD.run(db, **NEW.of(new))


class Ticks:
    """Gathers ticks and their runs, and writes them together."""

    def __init__(self, db: Db, launcher: Launcher) -> None:
        self._db = db
        self._launcher = launcher
        self._ticks: dict[tuple[str, int], tuple[Tick, NewRun | None]] = {}

    async def launch(self, target: Row, launch: Launch) -> str | None:
        """Returns why there can be no run, if there cannot."""
        try:
            self._add(target, launch, await self._launcher.new_run(self._db, target, launch), None)
        except BadInput as error:
            return self.refuse(target, launch, f"its run could not be made: {error}")
        return None

    def refuse(self, target: Row, launch: Launch, reason: str) -> str:
        self._add(target, launch, None, storable(reason))
        return reason

    def _add(self, target: Row, launch: Launch, run: NewRun | None, reason: str | None) -> None:
        assert launch.key and launch.trigger and launch.plan_time
        key = (launch.key, target["id"])
        tick = Tick(
            *key, launch.cause, launch.trigger, launch.plan_time, run.id if run else None, reason
        )
        self._ticks.setdefault(key, (tick, run))

    async def write(self) -> None:
        # In one order, so that two writers of the same causes wait and do not deadlock.
        entries = [self._ticks[key] for key in sorted(self._ticks)]
        made = await create_runs(self._db, [run for _, run in entries if run])
        new = [tick for tick, run in entries if not run or run.id in made]
        await record_ticks(self._db, new)
