"""Decides from which value an incremental job reads, and which watermark it leaves."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from headrace_executor.rows.increments import late_rows, reused_ids
from headrace_executor.rows.increments.column import (
    IncrementalColumn,
    Notes,
    PreviousWindow,
    PriorState,
)
from headrace_executor.rows.increments.orderings import (
    EVERY_ROW,
    Ordering,
    TextOrdering,
    ordering_of,
    written,
)

LONGEST_EXACT = 15
"""The digits of a whole number that every reader of JSON keeps."""
TARGET_NOTES = ("rows", "early", "storage")
"""The notes by which a load knows its target again. They stay until it has newer ones."""


class Increment(NamedTuple):
    condition: str
    """The SQL condition for the rows to read."""
    watermark: dict[str, Any] | None
    """Its `value` and `notes`."""


async def find_increment(
    column: IncrementalColumn,
    prior: PriorState,
    names: Sequence[str],
    say: Callable[[str], None],
    previous: PreviousWindow | None = None,
) -> Increment:
    """Comes before the snapshot, so that every row up to the new watermark is in that.

    `names` are those of all the source's columns.
    """
    ordering = await ordering_of(column, prior)
    mark, old, why = await usable(ordering, prior, names)
    new: Notes = prior["carried"].copy()
    if ordering.can_restart and await reused_ids.are_reused(column, old, new):
        mark, old, why = None, {}, "the source has other rows under the ids that were read"
    initial = prior["initial"] and await column.checked(prior["initial"], "incremental.initial")
    initial = ordering.as_start(initial) if initial else None
    if mark is None:
        first = base = initial
        reasons = [why + ", so it starts at `initial`" * bool(first)]
    else:
        first = mark if old.get("by_hand") else old.get("first")
        first = ordering.as_start(first) if first else None
        base, lowered = ordering.trusted(mark, old)
        reasons = [f"the watermark is {prior['mark']}, {why}", lowered]
    new |= {"first": first, "clock": written(ordering.clock)}
    new |= {key: old[key] for key in TARGET_NOTES if key in old}
    if old.get("by_hand"):
        new["rows"] = []
    if prior["every_column"]:
        new["columns"] = list(names)

    top, before = await ordering.greatest(base), previous.column if previous else column
    floor = min(initial, first, key=ordering.rank)
    # One that was set by hand may be past every row.
    is_gone = top is None and mark not in (None, first) and ordering.can_restart
    if is_gone and mark and (top := await ordering.greatest(floor)):
        fallen = f"the source's greatest value, {top}, is below the watermark {mark}"
        if not await has_lost_only_newest(ordering, before, mark, top, old):
            afresh = prior.copy()
            afresh["mark"], afresh["why"] = None, fallen
            return await find_increment(column, afresh, names, say)
        base, reasons = top, [f"{fallen}, whose rows are gone"]
    top = top or (mark and prior["mark"])
    if top and ordering.can_restart:
        await reused_ids.note_rows(column, top, old, new)
    rewinds = await rewinds_of(ordering, before, mark, base, top, old, new, say) if top else []
    start, rewind_reason = min([(base, ""), *rewinds], key=lambda each: ordering.rank(each[0]))
    reasons.append(rewind_reason)
    if mark is not None and start is not None:
        start, looked = ordering.looked_back(start, new["first"])
        reasons.append(looked)

    what = "every row" if start is None else f"the rows with {column.name} from {start} on"
    condition = condition_for(ordering, start, old)
    if previous and mark is not None and start is not None:
        what += ", and those that `where` left out in the last run"
        # Not every database has IS NOT TRUE.
        left_out = f"CASE WHEN ({previous.where}\n) THEN 1 ELSE 0 END = 0"
        condition = f"({condition} OR ({left_out} AND {ordering.since(floor)}))"
    say(f"Reading {what}: {'; '.join(filter(None, reasons))}")
    return Increment(condition, {"value": stored(column, top), "notes": new} if top else None)


async def usable(
    ordering: Ordering, prior: PriorState, names: Sequence[str]
) -> tuple[str | None, Notes, str]:
    if prior["mark"] is None:
        return None, {}, prior["why"]
    if added := [name for name in names if name not in prior["notes"].get("columns", names)]:
        return None, {}, f"the source has gained the column {added[0]}"
    mark = await ordering.column.checked(prior["mark"], "the watermark")
    if flaw := ordering.flaw(mark, prior["notes"]):
        return None, {}, flaw
    return mark, prior["notes"], prior["why"]


async def has_lost_only_newest(
    ordering: Ordering, previous: IncrementalColumn, mark: str, top: str, old: Notes
) -> bool:
    """Whether the source lost only its newest rows, and was not filled anew with other ones."""
    if not (tally := old.get("tally")):
        return ordering.rank(ordering.looked_back(mark, None)[0]) <= ordering.rank(top)
    if ordering.rank(top) < ordering.rank(tally["from"]):
        return False
    return bool(
        tally["sums"] == await late_rows.sums_in(ordering, previous, [(tally["from"], mark)])
    )


async def rewinds_of(
    ordering: Ordering,
    previous: IncrementalColumn,
    mark: str | None,
    base: str | None,
    top: str,
    old: Notes,
    new: Notes,
    say: Callable[[str], None],
) -> list[late_rows.Rewind]:
    rewinds = []
    if not ordering.tallies_all:
        now_open = await ordering.column.open_transactions(old.get("open", {}))
        if now_open:
            say(
                f"Still open in the source: {', '.join(sorted(now_open.values()))}. The run after "
                "one has ended reads what it has written"
            )
        rewinds += late_rows.by_transactions(ordering, now_open, base, old, new)
    if ordering.is_tallied:
        rewinds += await late_rows.by_tally(ordering, previous, mark, top, old, new)
    return rewinds


def condition_for(ordering: Ordering, start: str | None, old: Notes) -> str:
    """Rows with just that value are read again, since more may have come."""
    if start is None:
        return EVERY_ROW
    # Nothing tells when a row with NULL there came.
    conditions = [ordering.since(start), f"{ordering.column.sql} IS NULL"]
    if isinstance(ordering, TextOrdering) and "clock" in old and "first" not in old:
        conditions.append(ordering.column.at_least(start))  # 0.1.0 took it in alphabetical order
    return f"({' OR '.join(conditions)})"


def stored(column: IncrementalColumn, mark: str) -> int | str:
    is_small = len(mark) <= LONGEST_EXACT and mark.lstrip("-").isdecimal()
    return int(mark) if column.holds == "whole" and is_small else mark
