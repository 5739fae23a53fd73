"""How far back must a run go, for rows that have come behind the watermark?

Each check takes the last run's notes, adds to the new ones, and gives the marks to go back to.
"""

from datetime import datetime, timedelta

from headrace_executor.loading.increments.column import Notes
from headrace_executor.loading.increments.orders import LATENESS, Order, Texts, written

Setback = tuple[str | None, str]
"""A mark, and why."""

PREPARED = "prepared "
"""Starts the id of a prepared transaction, which was open under another one before."""
NOTED_EVERY = timedelta(minutes=1)


def by_transactions(
    order: Order, now_open: dict[str, str], base: str | None, old: Notes, new: Notes
) -> list[Setback]:
    """Each transaction is noted with the mark from before it began. While it is open it has
    committed nothing, so only the run after its end goes back there."""
    earlier: dict[str, str | None] = old.get("open", {})
    oldest = min([base, *earlier.values()], key=order.rank)
    if now_open:
        new["open"] = {
            each: earlier.get(each, oldest if each.startswith(PREPARED) else base)
            for each in now_open
        }
    why = "a transaction that was open during the last run has ended"
    return [(mark, why) for each, mark in earlier.items() if each not in now_open]


async def by_tally(
    order: Order, mark: str | None, top: str, old: Notes, new: Notes
) -> list[Setback]:
    """Counts the rows just behind the new watermark, and again those behind the old one.

    It is one statement, so a row that the new tally holds cannot have been missed by the old.
    """
    floor = new["first"] if isinstance(order, Texts) else recent_mark(order.clock, top, old, new)
    spans = [(floor, top)]
    if tally := old.get("tally"):
        spans.append((tally["from"], str(mark)))
    within = [f"{order.since(low)} AND NOT ({order.since(high)})" for low, high in spans]
    checksum = order.column.checksum
    selected = (
        f"count(CASE WHEN {each} THEN 1 END), sum(CASE WHEN {each} THEN {checksum} END)"
        for each in within
    )
    lowest = min((low for low, _ in spans), key=order.rank)
    sums = list(await order.column.ask(", ".join(selected), order.since(lowest)))
    new["tally"] = {"from": floor, "sums": sums[:2]}
    if tally and tally["sums"] != sums[2:]:
        return [(tally["from"], "rows behind the watermark have come or gone since the last run")]
    return []


def recent_mark(clock: datetime, top: str, old: Notes, new: Notes) -> str | None:
    """The newest watermark that no transaction which is open now, and not too long, is behind."""
    marks: list[list[str]] = old.get("recent", [])
    aged = [each for each in marks if datetime.fromisoformat(each[0]) <= clock - LATENESS]
    marks = marks[max(len(aged) - 1, 0) :]
    is_due = not marks or datetime.fromisoformat(marks[-1][0]) <= clock - NOTED_EVERY
    new["recent"] = marks + [[written(clock), top]] * is_due
    floor: str | None = aged[-1][1] if aged else new["first"]
    return floor
