"""Finds how far back a run must read, for rows that have arrived behind the watermark.

Each check takes the last run's notes, adds to the new ones, and gives the marks to go back to.
"""

from datetime import datetime, timedelta

from headrace_executor.rows.increments.column import IncrementalColumn, Notes
from headrace_executor.rows.increments.orderings import LATENESS, Ordering, written

Rewind = tuple[str | None, str]
"""A mark to go back to, and the reason."""

PREPARED = "prepared "
"""Starts the id of a prepared transaction, which was open under another one before."""
NOTED_EVERY = timedelta(minutes=1)


def by_transactions(
    ordering: Ordering, now_open: dict[str, str], base: str | None, old: Notes, new: Notes
) -> list[Rewind]:
    """Each transaction is noted with the mark from before it began. While it is open it has
    committed nothing, so only the run after its end goes back there."""
    previous: dict[str, str | None] = old.get("open", {})
    oldest = min([base, *previous.values()], key=ordering.rank)
    if now_open:
        new["open"] = {
            each: previous.get(each, oldest if each.startswith(PREPARED) else base)
            for each in now_open
        }
    why = "a transaction that was open during the last run has ended"
    return [(mark, why) for each, mark in previous.items() if each not in now_open]


async def by_tally(
    ordering: Ordering,
    previous: IncrementalColumn,
    mark: str | None,
    top: str,
    old: Notes,
    new: Notes,
) -> list[Rewind]:
    """Counts the rows just behind the new watermark, and again those behind the old one.

    The old are not counted first, so a row that the new tally holds cannot have been missed by the
    old. `previous` has the rows that the last run saw.
    """
    floor = new["first"] if ordering.tallies_all else recent_mark(ordering, top, old, new)
    tally, spans = old.get("tally"), [(floor, top)]
    old_spans = [(tally["from"], str(mark))] if tally else []
    if previous is ordering.column:
        sums = await sums_in(ordering, previous, spans + old_spans)
    else:
        sums = await sums_in(ordering, ordering.column, spans) + await sums_in(
            ordering, previous, old_spans
        )
    new["tally"] = {"from": floor, "sums": sums[:2]}
    if tally and tally["sums"] != sums[2:]:
        return [(tally["from"], "rows behind the watermark have come or gone since the last run")]
    return []


async def sums_in(
    ordering: Ordering, column: IncrementalColumn, spans: list[tuple[str | None, str]]
) -> list[str | None]:
    """A count and a checksum of the rows in each span."""
    if not spans:
        return []
    within = [f"{ordering.since(low)} AND NOT ({ordering.since(high)})" for low, high in spans]
    selected = (
        f"count(CASE WHEN {each} THEN 1 END), sum(CASE WHEN {each} THEN {column.checksum} END)"
        for each in within
    )
    lowest = min((low for low, _ in spans), key=ordering.rank)
    return list(await column.ask(", ".join(selected), ordering.since(lowest)))


def recent_mark(ordering: Ordering, top: str, old: Notes, new: Notes) -> str | None:
    """The newest watermark that no transaction which is open now, and not too long, is behind.

    It is below `top`, which may be a stray value that the others will never reach.
    """
    clock, height = ordering.clock, ordering.rank(top)
    marks: list[list[str]] = [m for m in old.get("recent", []) if ordering.rank(m[1]) <= height]
    aged = [
        [noted, mark]
        for noted, mark in marks
        if datetime.fromisoformat(noted) <= clock - LATENESS and ordering.rank(mark) < height
    ]
    marks = marks[max(len(aged) - 1, 0) :]
    is_due = not marks or (
        marks[-1][1] != top and datetime.fromisoformat(marks[-1][0]) <= clock - NOTED_EVERY
    )
    new["recent"] = marks + [[written(clock), top]] * is_due
    floor: str | None = aged[-1][1] if aged else new["first"]
    return floor
