"""Which workflows can start which, by `upstream` or as sub-workflows."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from headrace.checks.graphs import groups, walk


def reach(first: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    """`first`, and all that follows from those."""
    found: set[str] = set()
    ahead = list(first)
    while ahead:
        if (name := ahead.pop()) not in found:
            found.add(name)
            ahead += following(name)
    return found


def _sets() -> defaultdict[str, set[str]]:
    return defaultdict(set)


@dataclass
class StartGraph:
    sources: defaultdict[str, set[str]] = field(default_factory=_sets)
    """For each workflow, those that update its inputs."""
    inputs: dict[tuple[str, str], str] = field(default_factory=dict)
    """For a workflow and one of its sources, an input that joins them."""
    children: defaultdict[str, set[str]] = field(default_factory=_sets)
    parents: defaultdict[str, set[str]] = field(default_factory=_sets)

    def add_source(self, workflow: str, input_name: str, source: str) -> None:
        self.sources[workflow].add(source)
        self.inputs.setdefault((workflow, source), input_name)

    def add_child(self, workflow: str, child: str) -> None:
        self.children[workflow].add(child)
        self.parents[child].add(workflow)

    def starters(self, workflow: str) -> set[str]:
        return self.sources[workflow] | self.parents[workflow]

    def upstream_of(self, workflow: str) -> set[str]:
        """Those whose runs can lead to an update of its inputs."""
        return reach(self.sources[workflow], self.starters)

    def with_sub_workflows(self, workflow: str) -> set[str]:
        return reach([workflow], self.children.__getitem__)

    def new_loop(self, before: "StartGraph") -> list[str]:
        """One with a step that `before` lacks. Each workflow in it starts the next."""
        names = sorted({*self.sources, *self.parents})
        for group in groups({name: self.starters(name) for name in names}):
            for name in sorted(group):
                for starter in sorted((self.starters(name) & group) - before.starters(name)):
                    return self._way(name, starter)
        return []

    def _way(self, first: str, last: str) -> list[str]:
        """A shortest chain of workflows by which `first` starts `last`."""
        ways, ahead = {last: [last]}, deque([last])
        while first not in ways:
            name = ahead.popleft()
            for starter in sorted(self.starters(name) - ways.keys()):
                ways[starter] = [starter, *ways[name]]
                ahead.append(starter)
        return ways[first]

    def dependants_in_order(self, first: str, without: Collection[str] = ()) -> dict[str, set[str]]:
        """`first`, and all that its run leads `upstream` to start, each with those just before it.

        A workflow comes after those before it. A loop is cut where it closes.
        """
        readers = _sets()
        for workflow, sources in self.sources.items():
            for source in sources:
                readers[source].add(workflow)
        before = _sets()

        def following(name: str) -> set[str]:
            own = self.with_sub_workflows(name)
            found = {each for part in own for each in readers[part] if each not in without}
            for each in found - {first}:
                before[each].add(name)
            return found

        after = {name: sorted(following(name)) for name in (first, *reach([first], following))}
        ordered: dict[str, set[str]] = {}
        for name in reversed(walk(after).order):
            ordered[name] = before[name] & ordered.keys()
        return ordered
