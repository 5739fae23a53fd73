"""What the loop needs to know of each kind of watch."""

from abc import ABC, abstractmethod
from datetime import timedelta
from enum import Enum
from typing import NamedTuple

from pydantic import JsonValue
from sqlalchemy import select

from headrace.runs.errands import Errand
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import workspaces
from headrace.store.watches.watch import Watch

WHILE_CHANGING = timedelta(seconds=0.25)

HOLD = Query(
    select(workspaces.c.id)
    .where(workspaces.c.id == given("workspace", workspaces.c.id))
    .with_for_update(read=True, skip_locked=True)
)


class Look(NamedTuple):
    errand: Errand
    pool: str
    run_as: str


class Plan(Enum):
    REST = "rest"
    """There is no errand for now. The watch's `due_at` says when to ask again."""
    END = "end"
    """The watch is deleted."""


class Watcher(ABC):
    """Its methods change the locked watch, which the loop then saves."""

    @abstractmethod
    async def plan(self, db: Db, watch: Watch) -> Look | Plan:
        """Called when the watch is due and has no errand. A TemplateError is a failed look."""

    @abstractmethod
    async def take(self, db: Db, watch: Watch, answer: JsonValue) -> None:
        """Act on the answer to the watch's errand, and set `due_at`."""

    @abstractmethod
    async def failed(self, db: Db, watch: Watch, *, is_refusal: bool) -> None:
        """The failure is noted on the watch, and `due_at` is set for another try.

        `is_refusal` is false if no executor gave an answer.
        """


async def hold_workspace(db: Db, watch: Watch) -> bool:
    """Keeps out applies and uploads. If one is under way, it puts the watch off instead."""
    watch.due_at = watch.now + WHILE_CHANGING
    return bool(await HOLD.first(db, workspace=watch.workspace_id))


def wants_alert(watch: Watch, interval: timedelta) -> bool:
    """True once for a series of failures, when it has lasted for five usual intervals."""
    assert watch.failing_since
    if watch.alerted_at or watch.failures < 3 or watch.now - watch.failing_since < 5 * interval:
        return False
    watch.alerted_at = watch.now
    return True
