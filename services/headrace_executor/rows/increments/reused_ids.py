"""Notices a source that has given its ids out anew, and grown past the watermark again.

The ids cannot show it, so a watermark is kept with digests of the first row and of its own.
"""

import asyncio

from headrace_executor.rows.increments.column import IncrementalColumn, Notes

CLOCK_TICK = 1.0  # MySQL's and SQLite's `now` counts whole seconds


async def are_reused(column: IncrementalColumn, old: Notes, new: Notes) -> bool:
    """A column differs in every noted row that is still there. One edit of a row is no sign."""
    then: dict[str, dict[str, str]] = old.get("digests", {})
    if volatile := old.get("volatile", []):
        new["volatile"] = volatile
    now = await column.digests(list(then))
    if not (differing := differing_in_all(then, now) - set(volatile)):
        return False
    await asyncio.sleep(CLOCK_TICK)
    again = differing_in_all(now, await column.digests(list(now)))
    new["volatile"] = sorted({*volatile, *again})  # such as `now() AS loaded_at`
    return bool(differing - again)


async def note_rows(column: IncrementalColumn, top: str, old: Notes, new: Notes) -> None:
    """The least id is looked for again only when its row is gone."""
    known = list(old.get("digests", ()))[:1]
    digests = await column.digests([*known, top])
    if not (known and known[0] in digests) and (least := await column.least()):
        digests = await column.digests([least, top])
    if digests:
        new["digests"] = digests


def differing_in_all(then: dict[str, dict[str, str]], now: dict[str, dict[str, str]]) -> set[str]:
    changes = [
        {name for name, digest in row.items() if then[key].get(name, digest) != digest}
        for key, row in now.items()
    ]
    return set.intersection(*changes) if changes else set()
