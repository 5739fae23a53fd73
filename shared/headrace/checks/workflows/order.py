"""Checks the graph of a workflow's jobs, and of the workflows that they run, for loops."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from headrace.checks.findings import Finding, KnownDefinitions, a_job_of, job_title
from headrace.checks.graphs import Ancestry, show_chain, show_loop, walk
from headrace.checks.workflows.deadlocks import deadlocks
from headrace.definitions.jobs.workflow import DEEPEST_NESTING
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path, quoted
from headrace.definitions.spelling import Speller


class JobOrder:
    def __init__(self, document: Document, workflow: Workflow) -> None:
        self._document, self._jobs = document, workflow.jobs
        self.places: dict[str, int] = {}
        self._graph: dict[str, list[str]] = {}
        for index, job in enumerate(workflow.jobs):
            if not document.lacks("jobs", index, "name"):
                self.places.setdefault(job.name, index)
                self._graph.setdefault(job.name, []).extend(job.after)
        self.speller = Speller(self.places)

    @cached_property
    def _ancestry(self) -> Ancestry:
        lacks = self._document.lacks
        doubtful = {name for name, index in self.places.items() if lacks("jobs", index, "after")}
        return Ancestry(self._graph, doubtful)

    def may_follow(self, index: int, other: str) -> bool:
        name = self._jobs[index].name
        return name not in self.places or self._ancestry.may_need(name, other)

    def findings(self) -> Iterator[Finding]:
        for index, job in enumerate(self._jobs):
            first = self.places.get(job.name, index)
            if first != index:
                line = self._document.line_of(("jobs", first, "name"))
                message = (
                    f"there are two jobs named {quoted(job.name)}; the first is on line {line}"
                )
                yield Finding(("jobs", index, "name"), message, advice="Rename one of them")
            for place, other in enumerate(job.after):
                if other not in self.places:
                    subject = job_title(self._document, index, job.name)
                    message = f"{subject} waits for {quoted(other)}, which does not exist"
                    path = ("jobs", index, "after", place)
                    yield Finding(path, message, misspelt=(self.speller, other))
        for loop in walk(self._graph).loops:
            message = f"job {quoted(loop[0])} waits for itself, in a cycle: {show_loop(loop)}"
            path_to_after = ("jobs", self.places[loop[0]], "after")
            yield Finding(path_to_after, message, advice='Remove one of these from an "after"')

    def table_findings(
        self, index: int, key: Path, verb: str, name: str, of_items: bool
    ) -> Iterator[Finding]:
        """Checks that the named job is upstream of the one at `index`, and returns one table."""
        subject = job_title(self._document, index, self._jobs[index].name)
        path, start = ("jobs", index, *key), f"{subject} {verb} the job {quoted(name)}"
        if name not in self.places:
            yield Finding(path, f"{start}, which does not exist", misspelt=(self.speller, name))
            return
        other = self._jobs[self.places[name]]
        if self._document.lacks("jobs", self.places[name], "type"):
            return
        if not (other.may_return_table or self._document.lacks("jobs", self.places[name], "call")):
            kind = a_job_of(other.type) + (' without "call"' if other.type == "python" else "")
            yield Finding(path, f"{start}, but {kind} returns no table")
        elif other.for_each is not None and not of_items:
            yield Finding(path, f'{start}, which has "for_each" and so no single table')
        elif not self.may_follow(index, name):
            advice = f'Add {quoted(name)} to its "after"'
            yield Finding(path, f"{start}, but does not wait for it", advice=advice)


def workflow_loops(documents: Sequence[Document], known: KnownDefinitions) -> dict[str, Finding]:
    """The given workflows that run or wait for others in a loop, or nest them too deep."""
    workflows = known.catalog.workflows
    given = [d.definition.name for d in documents if isinstance(d.definition, Workflow)]
    graph = {name: _runs(workflows[name]) for name in (*given, *workflows)}
    names, walked = set(given), walk(graph)
    found = deadlocks(names, known)
    if not walked.loops:
        found |= _too_deep(graph, walked.order, names)
    for loop in walked.loops:
        start = next((place for place, name in enumerate(loop) if name in names), None)
        if start is not None:
            turned = loop[start:] + loop[:start]
            name, following = turned[0], turned[1 % len(turned)]
            message = f"workflow {quoted(name)} runs itself, in a loop: {show_loop(turned)}"
            path = ("jobs", graph[name][following], "workflow")
            found[name] = Finding(path, message, advice="Remove one of these jobs")
    return found


def _too_deep(
    graph: dict[str, dict[str, int]], order: list[str], given: set[str]
) -> dict[str, Finding]:
    chains: dict[str, list[str]] = {}
    found = {}
    for name in order:
        below = max((chains.get(other, [other]) for other in graph[name]), key=len, default=[])
        chain = chains[name] = [name, *below[: DEEPEST_NESTING + 1]]
        if name in given and len(below) > DEEPEST_NESTING:
            nesting = f"nests workflows more than {DEEPEST_NESTING} deep"
            message = f"workflow {quoted(name)} {nesting}: {show_chain(chain)}"
            path = ("jobs", graph[name][below[0]], "workflow")
            advice = 'Run some of them from one workflow, joined by "after"'
            found[name] = Finding(path, message, advice=advice)
    return found


def _runs(workflow: Workflow) -> dict[str, int]:
    jobs = enumerate(workflow.jobs)
    return {job.child_workflow: index for index, job in jobs if job.child_workflow}
