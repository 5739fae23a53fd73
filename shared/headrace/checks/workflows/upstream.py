"""Checks a workflow's `upstream`. Loops through tables are left to the api."""

from collections.abc import Iterator

from headrace.checks.findings import Finding, KnownDefinitions, title
from headrace.checks.graphs import show_loop, walk
from headrace.checks.uses import check_uses
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import quoted
from headrace.definitions.sections.upstream import Upstream
from headrace.definitions.template_fields import is_plain
from headrace.sql_lineage.table_ids import split_id

LOOP_ADVICE = 'Take one of these out of "upstream", and give that workflow a schedule'


def check_upstream(
    document: Document, upstream: Upstream, known: KnownDefinitions
) -> Iterator[Finding]:
    subject = f'the "upstream" of {title(document)}'
    if not (upstream.tables or upstream.workflows or document.gaps):
        yield Finding(("upstream",), f'{subject} needs "tables" or "workflows"')
    yield from check_uses(("upstream",), subject, upstream.uses(), known)
    for index, name in enumerate(upstream.workflows):
        other = known.catalog.workflows.get(name)
        if other and other.mode == "continuous":
            message = f"{subject} has {quoted(name)}, which is continuous and so never succeeds"
            advice = 'Name the tables that it writes, under "tables"'
            yield Finding(("upstream", "workflows", index), message, advice=advice)
    for index, table in enumerate(upstream.tables):
        path = ("upstream", "tables", index)
        if not is_plain(table) or "*" in table:
            message = f"{subject} has {quoted(table)}, but takes no template or pattern"
            yield Finding(path, message, advice="List each table")
            continue
        try:
            split_id(table)
        except ValueError:
            message = f"{subject} has {quoted(table)}, which is no table's id"
            yield Finding(path, message, advice="Write CONNECTION/SCHEMA.TABLE")


def upstream_loops(given: set[str], known: KnownDefinitions) -> dict[str, Finding]:
    """Each loop of `upstream` and sub-workflows, by the name of a `given` workflow in it."""
    workflows = known.catalog.workflows
    starts: dict[str, list[str]] = {name: [] for name in workflows}
    for name, workflow in workflows.items():
        for source in _sources(workflow):
            starts.get(source, []).append(name)
        starts[name] += (job.child_workflow for job in workflow.jobs if job.child_workflow)
    found = {}
    for loop in walk(starts).loops:
        for place, name in enumerate(loop):
            if name in given and loop[place - 1] in (sources := _sources(workflows[name])):
                shown = show_loop(loop[place:] + loop[:place])
                message = f"workflow {quoted(name)} starts itself, in a loop: {shown}"
                path = ("upstream", "workflows", sources.index(loop[place - 1]))
                found[name] = Finding(path, message, advice=LOOP_ADVICE)
                break
    return found


def _sources(workflow: Workflow) -> list[str]:
    return workflow.upstream.workflows if workflow.upstream else []
