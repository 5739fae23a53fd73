"""From which value does an incremental job read, and which does it leave for the next run?"""

from collections.abc import Callable
from typing import Any, NamedTuple

from headrace_executor.loading.increments import late_rows
from headrace_executor.loading.increments.column import IncrementalColumn, Kept, Notes
from headrace_executor.loading.increments.orders import EVERY_ROW, Order, Texts, order_of, written

LONGEST_EXACT = 15
"""The digits of a whole number that every reader of JSON keeps."""


class Increment(NamedTuple):
    condition: str
    """What the rows to read meet."""
    watermark: dict[str, Any] | None
    """Its `value` and `notes`."""


async def find_increment(
    column: IncrementalColumn, kept: Kept, say: Callable[[str], None]
) -> Increment:
    """Comes before the snapshot, so that every row up to the new watermark is in that."""
    order = await order_of(column, kept)
    mark, old, why = await usable(order, kept)
    if mark is None:
        first = kept["initial"] and await column.checked(kept["initial"], "incremental.initial")
        base, reasons = first or None, [why + ", so it starts at `initial`" * bool(first)]
    else:
        first = mark if old.get("by_hand") else old.get("first")
        base, lowered = order.trusted(mark, old)
        reasons = [f"the watermark is {kept['mark']}, {why}", lowered]
    new: Notes = {"first": first or None, "clock": written(order.clock)}
    if "rows" in old or old.get("by_hand"):
        new["rows"] = old.get("rows", [])  # until a load has newer ones

    top = await order.greatest(base) or (mark and kept["mark"])
    setbacks = await setbacks_of(order, mark, base, top, old, new, say) if top else []
    start, setback = min([(base, ""), *setbacks], key=lambda each: order.rank(each[0]))
    reasons.append(setback)
    if mark is not None and start is not None:
        start, looked = order.looked_back(start, new["first"])
        reasons.append(looked)

    what = "every row" if start is None else f"the rows with {column.name} from {start} on"
    say(f"Reading {what}: {'; '.join(filter(None, reasons))}")
    return Increment(
        condition_for(order, start, old),
        {"value": stored(column, top), "notes": new} if top else None,
    )


async def usable(order: Order, kept: Kept) -> tuple[str | None, Notes, str]:
    if kept["mark"] is None:
        return None, {}, kept["why"]
    mark = await order.column.checked(kept["mark"], "the watermark")
    if flaw := order.flaw(mark, kept["notes"]):
        return None, {}, flaw
    return mark, kept["notes"], kept["why"]


async def setbacks_of(
    order: Order,
    mark: str | None,
    base: str | None,
    top: str,
    old: Notes,
    new: Notes,
    say: Callable[[str], None],
) -> list[late_rows.Setback]:
    setbacks = []
    if not isinstance(order, Texts):  # whose tally holds every row
        now_open = await order.column.open_transactions(old.get("open", {}))
        if now_open:
            say(
                f"Still open in the source: {', '.join(sorted(now_open.values()))}. The run after "
                "one has ended reads what it has written"
            )
        setbacks += late_rows.by_transactions(order, now_open, base, old, new)
    if order.is_tallied:
        setbacks += await late_rows.by_tally(order, mark, top, old, new)
    return setbacks


def condition_for(order: Order, start: str | None, old: Notes) -> str:
    """Rows with just that value are read again, since more may have come."""
    if start is None:
        return EVERY_ROW
    # Nothing tells when a row with NULL there came.
    conditions = [order.since(start), f"{order.column.sql} IS NULL"]
    if isinstance(order, Texts) and "clock" in old and "tally" not in old:
        conditions.append(order.column.at_least(start))  # 0.1.0 took it in alphabetical order
    return f"({' OR '.join(conditions)})"


def stored(column: IncrementalColumn, mark: str) -> int | str:
    is_small = len(mark) <= LONGEST_EXACT and mark.lstrip("-").isdecimal()
    return int(mark) if column.holds == "whole" and is_small else mark
