"""The spans of runs and attempts. They are made when a run has ended, off the path of any job."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import select

from headrace.runs.run import WHOLE
from headrace.runs.states import State
from headrace.service.tracing import SPANS
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import attempts

MOST_ATTEMPTS = 5000  # of one run

_since, _until = (given(name, attempts.c.ended_at) for name in ("since", "until"))
ATTEMPTS = Query(
    select(
        *attempts.c["id", "job", "item", "number", "pool", "type", "state", "failure"],
        *attempts.c["executor", "queued_at", "started_at", "ended_at"],
    )
    .where(
        attempts.c.run_id == given("run", attempts.c.run_id),
        attempts.c.ended_at.between(_since, _until),
    )
    .limit(MOST_ATTEMPTS)
)


def attempt_trace(run: UUID, trace: str | None, attempt: int) -> str | None:
    """The `traceparent` for the run that a `workflow` job starts."""
    spans = SPANS.get()
    return (
        spans.future_traceparent(f"{run}/{attempt}", spans.future_traceparent(str(run), trace))
        if spans
        else None
    )


async def trace_ends(db: Db, ends: Sequence[Row]) -> None:
    if not (spans := SPANS.get()):
        return
    from headrace.service.spans import FinishedSpan

    for end in ends:
        run, reopened = end["run_id"], end["reopened_at"]
        facts = {f"headrace.{name}": end[name] for name in ("workspace", "workflow", "version")}
        facts["headrace.run"] = str(run)
        span = FinishedSpan(
            f"run {end['workflow']}",
            str(run),
            end["created_at"],
            end["at"],
            facts
            | {"headrace.state": end["state"], "headrace.cause": end["cause"]}
            | {"headrace.plan_time": end["plan_time"].isoformat()},
            failed=end["state"] == State.FAILED,
        )
        parent = end["trace"]
        if reopened and reopened <= end["at"]:
            parent = spans.future_traceparent(span.seed, parent)
            seed = f"{run}@{end['revision']}"
            span = span._replace(name=f"re{span.name}", seed=seed, start=reopened)
        parent = spans.send(span, parent)
        for row in await ATTEMPTS.all(db, run=run, since=span.start, until=span.end):
            began = row["started_at"] or row["ended_at"]
            own = ("job", "number", "pool", "type", "state", "failure", "executor")
            attributes = facts | {f"headrace.{name}": row[name] for name in own}
            attributes["headrace.item"] = None if row["item"] == WHOLE else row["item"]
            attributes["headrace.queued_ms"] = round(
                (began - row["queued_at"]).total_seconds() * 1000
            )
            name, seed = f"attempt {row['job']}", f"{run}/{row['id']}"
            failed = row["state"] == State.FAILED
            spans.send(FinishedSpan(name, seed, began, row["ended_at"], attributes, failed), parent)
