"""A report, beside what Postgres says that its executor holds."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from headrace.broker.messages import Outcome, Report
from headrace.store.query import Query, Row, given
from headrace.store.tables import NOW, attempt_is_running, attempts, executors
from headrace_supervisor.mailbox import Letter
from headrace_supervisor.step import Step

_STATED = ("id", "host", "pool", "types", "slots", "inbox", "report", "draining", "gone")
_insert = insert(executors).values({name: given(name, executors.c[name]) for name in _STATED})
# Locks the executor's row. It returns nothing for a report that a newer one has overtaken.
SIGN_IN = Query(
    _insert.on_conflict_do_update(
        constraint=executors.primary_key,
        set_={
            **{name: _insert.excluded[name] for name in ("inbox", "report", "draining", "gone")},
            "repeated": executors.c.report == _insert.excluded.report,
            "seen_at": NOW,
        },
        where=executors.c.report <= _insert.excluded.report,
    ).returning(executors.c.repeated)
)
LOCK_EXECUTOR = Query(
    select(executors.c.id).where(executors.c.id == given("id", executors.c.id)).with_for_update()
)
HELD = Query(
    select(
        *attempts.c["id", "run_id", "job", "item", "number", "timeout", "stop"],
        attempts.c.handle.is_not(None).label("submitted"),
        (NOW - attempts.c.started_at).label("elapsed"),
    ).where(attempts.c.executor == given("holder", attempts.c.executor), attempt_is_running)
)


@dataclass(slots=True)
class Visit:
    report: Report
    inbox: str
    repeated: bool
    """This report has been recorded before, and its reply may or may not have arrived."""
    running: dict[int, Row]

    def news(self) -> list[Outcome]:
        return [] if self.repeated else self.report.outcomes

    def runs_with_news(self) -> set[UUID]:
        known = (self.running.get(outcome.attempt) for outcome in self.news())
        return {attempt["run_id"] for attempt in known if attempt}


async def sign_in(step: Step, letter: Letter) -> Visit | None:
    report = letter.report
    repeated = await SIGN_IN.value(
        step.db,
        id=report.executor,
        host=report.host,
        pool=report.pool,
        types=report.types,
        slots=report.slots,
        inbox=letter.inbox,
        report=report.number,
        draining=report.draining,
        gone=report.leaving,
    )
    if repeated is None:
        return None
    # A statement of its own, so that it sees what was committed while the lock was awaited.
    running = await HELD.all(step.db, holder=report.executor)
    return Visit(report, letter.inbox, repeated, {row["id"]: row for row in running})
