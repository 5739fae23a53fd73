"""Sorts a graph of names by dependency, and finds its loops and ancestors."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

LONGEST_SHOWN = 12

Graph = Mapping[str, Iterable[str]]
"""What each name needs. A name that is not a key is ignored."""


@dataclass(frozen=True, slots=True)
class Walk:
    order: list[str]
    """Each name after those that it needs, except within a loop."""
    loops: list[list[str]]
    """No name is in two of them."""


def walk(graph: Graph) -> Walk:
    order: list[str] = []
    loops: list[list[str]] = []
    done: set[str] = set()
    for first in graph:
        if first in done:
            continue
        trail, ahead, places = [first], [iter(graph[first])], {first: 0}
        looped = 0  # So many names at the start of the trail may be in a loop already.
        while trail:
            name = next(ahead[-1], None)
            if name is None:
                ahead.pop()
                order.append(trail.pop())
                done.add(order[-1])
                looped = min(looped, len(trail))
            elif name in done or name not in graph:
                continue
            elif name not in places:
                places[name] = len(trail)
                trail.append(name)
                ahead.append(iter(graph[name]))
            elif places[name] >= looped:
                loops.append(trail[places[name] :])
                looped = len(trail)
    return Walk(order, loops)


def groups(graph: Graph) -> list[set[str]]:
    """The names that need each other, however indirectly: the strongly connected components."""
    needing: dict[str, list[str]] = {name: [] for name in graph}
    for name in graph:
        for other in graph[name]:
            needing.get(other, []).append(name)
    found, placed = [], set()
    for first in reversed(walk(graph).order):
        group, ahead = set(), [first]
        while ahead:
            if (name := ahead.pop()) not in placed:
                placed.add(name)
                group.add(name)
                ahead += needing[name]
        found += [group] if group else []
    return found


def show_loop(loop: list[str]) -> str:
    return show_chain([*loop, loop[0]])


def show_chain(chain: list[str]) -> str:
    names = list(chain)
    if len(names) > LONGEST_SHOWN:
        names[LONGEST_SHOWN - 3 : -2] = [f"({len(names) - LONGEST_SHOWN + 1:,} more)"]
    return " → ".join(names)


class Ancestry:
    """The names that each one needs, however indirectly, stored as one bit for each pair."""

    def __init__(self, graph: Graph, doubtful: Collection[str]) -> None:
        """What a `doubtful` name needs is not known, so it may need anything."""
        order = walk(graph).order
        self._places = {name: place for place, name in enumerate(order)}
        self._needed: dict[str, int] = {}
        for name in order:
            bits = -1 if name in doubtful else 0
            for other in graph[name]:
                known = other in self._needed
                bits |= self._needed[other] | 1 << self._places[other] if known else -1
            self._needed[name] = bits

    def may_need(self, name: str, other: str) -> bool:
        return bool(self._needed[name] >> self._places[other] & 1)
