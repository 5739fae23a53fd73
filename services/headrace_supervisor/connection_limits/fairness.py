"""Decides which attempts get a place on the limited connections that they use. It does no I/O."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

Queue = tuple[str, str]
"""A pool, and a type of job."""
Places = dict[str, int]
"""The limited connections that an attempt may use, each with its limit at the time."""


class Claim(NamedTuple):
    """An attempt that uses connections."""

    id: int
    priority: int
    queue: Queue
    connections: Sequence[str] | None
    """None while they are not known. A running attempt then counts against every limit."""
    queued_at: datetime
    started_at: datetime | None = None

    @property
    def rank(self) -> tuple[int, int]:
        return -self.priority, self.id

    def needs(self, limits: Mapping[str, int]) -> Places:
        names = limits if self.connections is None else self.connections
        return {name: limits[name] for name in names if name in limits}

    def has_overtaken(self, other: "Claim") -> bool:
        started_since = self.started_at is not None and self.started_at > other.queued_at
        return started_since and self.rank > other.rank


def in_use(limits: Mapping[str, int], claims: Iterable[Claim]) -> Counter[str]:
    return Counter(name for claim in claims for name in claim.needs(limits))


def share_out(
    limits: Mapping[str, int],
    running: Collection[Claim],
    candidates: Iterable[Claim],
    served: Collection[Queue],
    stalled: Collection[Queue] = (),
) -> dict[int, Places]:
    """Return the places of the candidates that may be queued, by id. The others wait.

    An attempt gets all its places or none, so later attempts can overtake it on its other
    connections. Once only overtakers are in its way, places are reserved for it, or it might wait
    for ever.
    """
    taken, chosen = in_use(limits, running), dict[int, Places]()
    blocked: set[frozenset[str]] = set()
    unserved: set[Queue] = set()
    for claim in sorted(candidates, key=lambda each: (each.queue in stalled, each.rank)):
        needs = claim.needs(limits)
        if claim.queue not in served:
            # It would hold places for nothing. The first is queued to show the want of an executor.
            if claim.queue not in unserved:
                unserved.add(claim.queue)
                chosen[claim.id] = {}
        elif has_room(needs, taken):
            chosen[claim.id] = needs
            taken.update(list(needs))
        elif frozenset(needs) not in blocked:
            blocked.add(frozenset(needs))
            overtakers = (each for each in running if each.has_overtaken(claim))
            if has_room(needs, taken - in_use(limits, overtakers)):
                taken.update(list(needs))
    return chosen


def has_room(needs: Places, taken: Counter[str]) -> bool:
    return all(taken[name] < limit for name, limit in needs.items())
