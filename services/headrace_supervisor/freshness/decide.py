"""Whether a table is stale, and when that can next change."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

SHORTEST_PAUSE = timedelta(seconds=2)
LONGEST_PAUSE = timedelta(minutes=15)
FOLLOWERS_PAUSE = timedelta(seconds=30)


class Standing(NamedTuple):
    stale_since: datetime | None
    due_at: datetime
    news: Literal["stale", "fresh"] | None = None


def standing(
    *,
    within: timedelta,
    since: datetime,
    as_of: datetime | None,
    stale_since: datetime | None,
    now: datetime,
    can_catch_up: bool = False,
) -> Standing:
    """Updates only put a deadline off, so a fresh table needs no look before it.

    An update wakes a stale one. Its pauses are for a wake-up that is missed, and for a replica or
    a view, which can catch up without an update.
    """
    left = within - (now - (as_of or since))
    if left > timedelta():
        news: Literal["fresh"] | None = "fresh" if stale_since and as_of else None
        return Standing(None, now + left, news)
    longest = FOLLOWERS_PAUSE if can_catch_up else LONGEST_PAUSE
    pause = min(max(now - (stale_since or now), SHORTEST_PAUSE), longest)
    return Standing(stale_since or now, now + pause, None if stale_since else "stale")
