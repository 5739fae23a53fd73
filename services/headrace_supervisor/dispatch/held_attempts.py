"""Stores an executor's report, and reads which attempts Postgres says that it holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast
from uuid import UUID

from sqlalchemy import func, literal_column, select, true, update
from sqlalchemy.dialects.postgresql import insert

from headrace.broker.lineage import Progress
from headrace.broker.messages import Outcome, Report
from headrace.store.db.query import Query, Row, any_of, given
from headrace.store.tables import (
    NOW,
    attempt_is_queued,
    attempt_is_running,
    attempts,
    executors,
    runs,
)
from headrace_supervisor.dispatch.mailbox import IncomingReport
from headrace_supervisor.outcomes.recorder import attempt_facts
from headrace_supervisor.state.busy_rows import LOCK_FREE
from headrace_supervisor.state.pending_outcomes import can_wait
from headrace_supervisor.state.step import Step, locking_runs

FEW_NEWS = 32  # matching more of them with their runs would cost more than a round trip

_STATED = ("id", "host", "pool", "types", "slots", "inbox", "report", "draining", "gone")
_insert = insert(executors).values({name: given(name, executors.c[name]) for name in _STATED})
_holder = given("holder", executors.c.id)
_this = executors.c.id == _holder
_held = attempt_facts.where(attempts.c.executor == _holder, attempt_is_running)
HELD = Query(_held)
LOCK_EXECUTOR = Query(
    update(executors).where(_this).values(turns=executors.c.turns + 1).returning(executors.c.report)
)
_stored = (
    _insert.on_conflict_do_update(
        constraint=executors.primary_key,
        set_={
            **{name: _insert.excluded[name] for name in ("inbox", "report", "draining", "gone")},
            "repeated": executors.c.report == _insert.excluded.report,
            "turns": executors.c.turns + 1,
            "seen_at": NOW,
        },
        where=executors.c.report <= _insert.excluded.report,
    )
    .returning(*executors.c["repeated", "turns", "pool"])
    .cte("signed")
)
_turns_before = select(executors.c.turns).where(_this).scalar_subquery()
_head_of_queue = (
    select(attempts.c.type)
    .where(attempt_is_queued, attempts.c.pool == _stored.c.pool)
    .order_by(attempts.c.type)
    .limit(literal_column("1"))
)
# Unless `current`, another transaction locked the row after this statement's snapshot was taken.
_found = select(
    _stored.c.repeated,
    (_stored.c.turns == _turns_before + 1).label("current"),
    _head_of_queue.scalar_subquery().is_(None).label("is_queue_empty"),
).cte("found")
_running = _held.cte("held")
_report = select(_found, _running).outerjoin_from(_found, _running, true())
# Locks the executor's row, and gives no row for a report that a newer one has overtaken.
STORE_REPORT = Query(_report)

_has_news = _running.c.id == any_of("news", attempts.c.id)
# Reading `found` puts the executor's lock before those of the runs.
_with_news = select(_running.c.run_id).join(_found, _found.c.current).where(_has_news)
_with_urgent_news = _with_news.where(_running.c.id == any_of("urgent", attempts.c.id))
# The expansion loop may hold such a run for long, so only urgent news waits for its lock.
_is_not_put_off = runs.c.expands_at.is_(None)
_locked = locking_runs.where(
    runs.c.id == func.any(func.array(_with_news.scalar_subquery())),
    _is_not_put_off | (runs.c.id == func.any(func.array(_with_urgent_news.scalar_subquery()))),
).cte("locked")
_its_run = select(func.row(*_locked.c)).where(_has_news, _locked.c.id == _running.c.run_id)
_all_locked = select(func.count()).select_from(_locked).scalar_subquery().is_not(None)
STORE_REPORT_AND_LOCK = Query(
    _report.add_columns(_its_run.scalar_subquery().label("run")).where(_all_locked)
)
RUN_COLUMNS = _locked.c.keys()
LOCK_UNLESS_PUT_OFF = Query(
    locking_runs.where(
        runs.c.id == any_of("ids", runs.c.id),
        _is_not_put_off | (runs.c.id == any_of("urgent", runs.c.id)),
    )
)


@dataclass(slots=True)
class StoredReport:
    report: Report
    inbox: str
    repeated: bool
    """This report has been recorded before, and its reply may or may not have arrived."""
    running: dict[int, Row]
    is_queue_empty: bool
    """Nothing was queued in its pool. An order follows whatever others have queued since."""

    def new_outcomes(self) -> list[Outcome]:
        """A repeated report's outcomes have been recorded already."""
        return [] if self.repeated else self.report.outcomes

    def new_progress(self) -> list[Progress]:
        return [] if self.repeated else self.report.progress

    def runs_with(self, news: Iterable[int]) -> set[UUID]:
        known = () if self.repeated else map(self.running.get, news)
        return {attempt["run_id"] for attempt in known if attempt}


def news_in(report: Report) -> list[int]:
    """The attempts that it tells of."""
    return [each.attempt for each in report.outcomes] + [each.attempt for each in report.progress]


def urgent_news_in(report: Report) -> list[int]:
    """Those whose news must be recorded before the reply."""
    unfinished = [each.attempt for each in report.outcomes if not can_wait(each)]
    return unfinished + [each.attempt for each in report.progress]


async def store_reports(step: Step, arrived: list[IncomingReport]) -> list[StoredReport]:
    """Lock their executors, and then the runs of which they have news.

    It leaves out a report if a newer one of that executor has been stored, and a run that the
    expansion loop may be holding, unless the news of it is urgent.
    """
    is_alone = len(arrived) == 1
    batch = [stored for each in arrived if (stored := await store_report(step, each, is_alone))]
    wanted = {run for stored in batch for run in stored.runs_with(news_in(stored.report))}
    if wanted and not step.runs:
        urgent = [run for each in batch for run in each.runs_with(urgent_news_in(each.report))]
        await step.load(await LOCK_UNLESS_PUT_OFF.all(step.db, ids=list(wanted), urgent=urgent))
    await step.lock(wanted - step.runs.keys(), LOCK_FREE)
    return batch


async def store_report(step: Step, incoming: IncomingReport, is_alone: bool) -> StoredReport | None:
    """With no other executor to lock first, one statement locks the runs too."""
    report = incoming.report
    news = news_in(report)
    query = STORE_REPORT_AND_LOCK if is_alone and 0 < len(news) <= FEW_NEWS else STORE_REPORT
    rows = await query.all(
        step.db,
        news=news,
        urgent=urgent_news_in(report),
        holder=report.executor,
        id=report.executor,
        host=report.host,
        pool=report.pool,
        types=report.types,
        slots=report.slots,
        inbox=incoming.inbox,
        report=report.number,
        draining=report.draining,
        gone=report.leaving,
    )
    if not rows:
        return None
    running = rows if rows[0]["current"] else await HELD.all(step.db, holder=report.executor)
    by_id = {row["id"]: row for row in running if row["id"]}
    locked = {row["run_id"]: row["run"] for row in rows if row.get("run")}
    await step.load(cast(Row, dict(zip(RUN_COLUMNS, run, strict=True))) for run in locked.values())
    is_queue_empty = rows[0]["current"] and rows[0]["is_queue_empty"]
    return StoredReport(report, incoming.inbox, rows[0]["repeated"], by_id, is_queue_empty)
