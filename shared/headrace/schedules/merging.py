"""How do the fires of many days, which may overlap, come out in order and only when asked for?"""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from headrace.schedules.errors import ScheduleError


class Entry(NamedTuple):
    at: int
    plan_time: int
    skipped: str | None = None


Group = tuple[int, Iterable[Entry]]
"""An instant that neither it nor any later group has an entry before, and its entries in order."""


def merged(groups: Iterator[Group]) -> Iterator[Entry]:
    """If the groups end in a ScheduleError, it is raised after the last of their entries."""
    heap: list[tuple[int, int, int, Entry, Iterator[Entry]]] = []
    ties = count()

    def take(entries: Iterator[Entry]) -> None:
        if entry := next(entries, None):
            heappush(heap, (entry.at, entry.plan_time, next(ties), entry, entries))

    def before(bound: float) -> Iterator[Entry]:
        while heap and heap[0][0] < bound:
            *_, entry, rest = heappop(heap)
            yield entry
            take(rest)

    try:
        for bound, entries in groups:
            yield from before(bound)
            take(iter(entries))
    except ScheduleError:
        yield from before(float("inf"))
        raise
    yield from before(float("inf"))
