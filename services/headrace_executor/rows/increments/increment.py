"""From which value does an incremental job read, and which does it leave for the next run?"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from headrace_executor.rows.increments import late_rows, reused_ids
from headrace_executor.rows.increments.column import Earlier, IncrementalColumn, Kept, Notes
from headrace_executor.rows.increments.orders import EVERY_ROW, Order, Texts, order_of, written

LONGEST_EXACT = 15
"""The digits of a whole number that every reader of JSON keeps."""
OF_TARGET = ("rows", "early", "storage")
"""The notes by which a load knows its target again. They stay until it has newer ones."""


class Increment(NamedTuple):
    condition: str
    """What the rows to read meet."""
    watermark: dict[str, Any] | None
    """Its `value` and `notes`."""


async def find_increment(
    column: IncrementalColumn,
    kept: Kept,
    names: Sequence[str],
    say: Callable[[str], None],
    earlier: Earlier | None = None,
) -> Increment:
    """Comes before the snapshot, so that every row up to the new watermark is in that.

    `names` are those of all the source's columns.
    """
    order = await order_of(column, kept)
    mark, old, why = await usable(order, kept, names)
    new: Notes = kept["carried"].copy()
    if order.can_restart and await reused_ids.are_reused(column, old, new):
        mark, old, why = None, {}, "the source has other rows under the ids that were read"
    initial = kept["initial"] and await column.checked(kept["initial"], "incremental.initial")
    initial = order.as_start(initial) if initial else None
    if mark is None:
        first = base = initial
        reasons = [why + ", so it starts at `initial`" * bool(first)]
    else:
        first = mark if old.get("by_hand") else old.get("first")
        first = order.as_start(first) if first else None
        base, lowered = order.trusted(mark, old)
        reasons = [f"the watermark is {kept['mark']}, {why}", lowered]
    new |= {"first": first, "clock": written(order.clock)}
    new |= {key: old[key] for key in OF_TARGET if key in old}
    if old.get("by_hand"):
        new["rows"] = []
    if kept["every_column"]:
        new["columns"] = list(names)

    top, before = await order.greatest(base), earlier.column if earlier else column
    floor = min(initial, first, key=order.rank)
    # One that was set by hand may be past every row.
    is_gone = top is None and mark not in (None, first) and order.can_restart
    if is_gone and mark and (top := await order.greatest(floor)):
        fallen = f"the source's greatest value, {top}, is below the watermark {mark}"
        if not await has_lost_only_newest(order, before, mark, top, old):
            afresh = kept.copy()
            afresh["mark"], afresh["why"] = None, fallen
            return await find_increment(column, afresh, names, say)
        base, reasons = top, [f"{fallen}, whose rows are gone"]
    top = top or (mark and kept["mark"])
    if top and order.can_restart:
        await reused_ids.note_rows(column, top, old, new)
    setbacks = await setbacks_of(order, before, mark, base, top, old, new, say) if top else []
    start, setback = min([(base, ""), *setbacks], key=lambda each: order.rank(each[0]))
    reasons.append(setback)
    if mark is not None and start is not None:
        start, looked = order.looked_back(start, new["first"])
        reasons.append(looked)

    what = "every row" if start is None else f"the rows with {column.name} from {start} on"
    condition = condition_for(order, start, old)
    if earlier and mark is not None and start is not None:
        what += ", and those that `where` left out in the last run"
        # Not every database has IS NOT TRUE.
        left_out = f"CASE WHEN ({earlier.where}\n) THEN 1 ELSE 0 END = 0"
        condition = f"({condition} OR ({left_out} AND {order.since(floor)}))"
    say(f"Reading {what}: {'; '.join(filter(None, reasons))}")
    return Increment(condition, {"value": stored(column, top), "notes": new} if top else None)


async def usable(order: Order, kept: Kept, names: Sequence[str]) -> tuple[str | None, Notes, str]:
    if kept["mark"] is None:
        return None, {}, kept["why"]
    if added := [name for name in names if name not in kept["notes"].get("columns", names)]:
        return None, {}, f"the source has gained the column {added[0]}"
    mark = await order.column.checked(kept["mark"], "the watermark")
    if flaw := order.flaw(mark, kept["notes"]):
        return None, {}, flaw
    return mark, kept["notes"], kept["why"]


async def has_lost_only_newest(
    order: Order, earlier: IncrementalColumn, mark: str, top: str, old: Notes
) -> bool:
    """Else the source may have been filled anew, with other rows under the same values."""
    if not (tally := old.get("tally")):
        return order.rank(order.looked_back(mark, None)[0]) <= order.rank(top)
    if order.rank(top) < order.rank(tally["from"]):
        return False
    return bool(tally["sums"] == await late_rows.sums_in(order, earlier, [(tally["from"], mark)]))


async def setbacks_of(
    order: Order,
    earlier: IncrementalColumn,
    mark: str | None,
    base: str | None,
    top: str,
    old: Notes,
    new: Notes,
    say: Callable[[str], None],
) -> list[late_rows.Setback]:
    setbacks = []
    if not order.tallies_all:
        now_open = await order.column.open_transactions(old.get("open", {}))
        if now_open:
            say(
                f"Still open in the source: {', '.join(sorted(now_open.values()))}. The run after "
                "one has ended reads what it has written"
            )
        setbacks += late_rows.by_transactions(order, now_open, base, old, new)
    if order.is_tallied:
        setbacks += await late_rows.by_tally(order, earlier, mark, top, old, new)
    return setbacks


def condition_for(order: Order, start: str | None, old: Notes) -> str:
    """Rows with just that value are read again, since more may have come."""
    if start is None:
        return EVERY_ROW
    # Nothing tells when a row with NULL there came.
    conditions = [order.since(start), f"{order.column.sql} IS NULL"]
    if isinstance(order, Texts) and "clock" in old and "first" not in old:
        conditions.append(order.column.at_least(start))  # 0.1.0 took it in alphabetical order
    return f"({' OR '.join(conditions)})"


def stored(column: IncrementalColumn, mark: str) -> int | str:
    is_small = len(mark) <= LONGEST_EXACT and mark.lstrip("-").isdecimal()
    return int(mark) if column.holds == "whole" and is_small else mark
