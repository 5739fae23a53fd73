"""Checks definitions against each other, and against the workspace that they are applied to."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from headrace.checks.findings import Finding, KnownDefinitions, title
from headrace.checks.jobs.checker import JobChecker
from headrace.checks.kinds.calendars import check_calendar, check_week
from headrace.checks.kinds.connections import check_oauth, check_url
from headrace.checks.kinds.nodes import check_node, check_ssh_login
from headrace.checks.kinds.notifiers import check_alerts, check_notifier
from headrace.checks.kinds.scripts import ScriptRules
from headrace.checks.kinds.spark import check_cluster, check_container, check_function
from headrace.checks.kinds.tables import check_table
from headrace.checks.templates.airflow import airflow_templates
from headrace.checks.templates.definition_templates import TemplateRules
from headrace.checks.templates.parameters import check_parameters
from headrace.checks.uses import check_connection
from headrace.checks.workflows.former_parameters import check_former_parameters
from headrace.checks.workflows.job_templates import JobTemplateRules
from headrace.checks.workflows.order import JobOrder, workflow_loops
from headrace.checks.workflows.schedules import check_schedules
from headrace.checks.workflows.triggers import TriggerRules
from headrace.checks.workflows.unattended import check_unattended
from headrace.checks.workflows.upstream import check_upstream, upstream_loops
from headrace.definitions.catalog import Catalog
from headrace.definitions.jobs.approval import MOST_APPROVALS, ApprovalJob
from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.container import Container
from headrace.definitions.kinds.file import S3
from headrace.definitions.kinds.function import Function
from headrace.definitions.kinds.node import Node
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.kinds.registry import Resource, WithParameters, address_of
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.table import Table
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import Workspace
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import MOST_PROBLEMS, Problem, first_problems


def check(documents: Sequence[Document], catalog: Catalog | None) -> list[Problem]:
    """Errors, then notes. There are notes only without a catalog: names that it could hold."""
    errors: dict[Problem, None] = {}
    notes: dict[str, Problem] = {}
    for document, finding in _findings(documents, KnownDefinitions(documents, catalog)):
        if document.lacks(*finding.path):
            continue
        if not finding.is_note:
            errors[problem_of(document, finding)] = None
        elif len(notes) <= MOST_PROBLEMS:
            # One note for a name is enough, however many jobs use it.
            about = finding.misspelt[1] if finding.misspelt else finding.message
            if about not in notes:
                notes[about] = problem_of(document, finding)
        if len(errors) > MOST_PROBLEMS:
            break
    return first_problems(errors) + first_problems(notes.values())


def errors_by_document(
    documents: Sequence[Document], catalog: Catalog | None
) -> list[tuple[Document, Problem]]:
    """The errors of `check`, each with the document that has it."""
    errors = (
        (document, problem_of(document, finding))
        for document, finding in _findings(documents, KnownDefinitions(documents, catalog))
        if not finding.is_note and not document.lacks(*finding.path)
    )
    return list(islice(errors, MOST_PROBLEMS + 1))


def airflow_notes(documents: Sequence[Document]) -> list[Problem]:
    """Leftover Airflow templates. They refuse nothing, since a script may mean to print one."""
    return first_problems(
        replace(problem_of(document, finding), note=True)
        for document in documents
        for finding in airflow_templates(document)
    )


def left_dangling(document: Document, former: Collection[str], catalog: Catalog) -> list[Problem]:
    """Reads of parameters that are gone. `former` are those from before the change."""
    findings = check_former_parameters(document, former, catalog)
    return first_problems(problem_of(document, finding) for finding in findings)


def _findings(
    documents: Sequence[Document], known: KnownDefinitions
) -> Iterator[tuple[Document, Finding]]:
    loops, scripts = workflow_loops(documents, known), ScriptRules(documents, known)
    given = {each.definition.name for each in documents if isinstance(each.definition, Workflow)}
    loops = upstream_loops(given, known) | loops
    seen: dict[str, Document] = {}
    for document in documents:
        definition = document.definition
        first = seen.setdefault(address_of(definition), document)
        if first is not document and not first.lacks("name"):
            message = (
                f"{title(document)} is defined twice; the first is at {first.file}:{first.line}"
            )
            yield document, Finding(("name",), message, advice="Keep one of them")
        if isinstance(definition, Workflow) and definition.name in loops:
            yield document, loops.pop(definition.name)
        for finding in _of_document(document, known, scripts):
            yield document, finding


def _of_document(
    document: Document, known: KnownDefinitions, scripts: ScriptRules
) -> Iterator[Finding]:
    definition, templates = document.definition, TemplateRules(document, known)
    yield from templates.unset()
    if isinstance(definition, WithParameters):
        yield from check_parameters(definition.params, address_of(definition))
    if isinstance(definition, Connection | Notifier | Resource):
        yield from templates.of_address(definition)
    if isinstance(definition, Resource):
        yield from _of_resource(document, definition, known)
    match definition:
        case Connection():
            yield from check_url(definition, title(document), known)
            yield from check_oauth(definition, title(document))
        case Notifier():
            yield from check_notifier(definition, title(document))
        case Calendar():
            faults = list(check_calendar(definition, title(document), whole=not document.gaps))
            yield from (
                faults if faults or document.gaps else check_week(definition, title(document))
            )
        case Script():
            yield from scripts.findings(document, definition)
        case Table():
            yield from check_table(definition, title(document), known, whole=not document.gaps)
        case Workflow():
            yield from _of_workflow(definition, templates, scripts)
        case Workspace():
            yield from templates.of_parameters(definition.params, templates.references())
            yield from check_alerts(definition.defaults.alerts, ("defaults", "alerts"), known)


def _of_resource(
    document: Document, definition: Resource, known: KnownDefinitions
) -> Iterator[Finding]:
    match definition:
        case Cluster():
            yield from check_cluster(definition, title(document), whole=not document.gaps)
        case Container():
            yield from check_container(definition, title(document), known)
        case Function():
            yield from check_function(definition, title(document))
        case Node():
            yield from check_node(document, definition)
        case Connection() if definition.key or definition.host_key:
            yield from check_ssh_login(document, definition)


def _of_workflow(
    workflow: Workflow, templates: TemplateRules, scripts: ScriptRules
) -> Iterator[Finding]:
    document, known = templates.document, templates.known
    yield from check_unattended(document, workflow, known)
    yield from check_schedules(document, workflow, known)
    if workflow.agency:
        yield from check_connection("agency", title(document), workflow.agency, (S3,), known)
    if workflow.events:
        yield from TriggerRules(templates, workflow).findings()
    if workflow.upstream:
        yield from check_upstream(document, workflow.upstream, known)
    yield from check_alerts(workflow.alerts or [], ("alerts",), known)
    for index in (at for at, each in enumerate(workflow.alerts or ()) if "stale" in each.when):
        message = f'alert {index + 1} has "stale", which only a table can be'
        advice = 'Put it in the "alerts" of a Table, or in the Workspace\'s "defaults"'
        yield Finding(("alerts", index, "when"), message, advice=advice)
    yield from _approval_count(document, workflow)
    order = JobOrder(document, workflow)
    yield from order.findings()
    for index in range(len(workflow.jobs)):
        yield from JobChecker(document, workflow, index, order, known).findings()
    yield from JobTemplateRules(scripts, templates, workflow, order).findings()


def _approval_count(document: Document, workflow: Workflow) -> Iterator[Finding]:
    found = [index for index, job in enumerate(workflow.jobs) if isinstance(job, ApprovalJob)]
    if len(found) > MOST_APPROVALS:
        message = f"{title(document)} has more than {MOST_APPROVALS} approval jobs"
        advice = 'One with "for_each" asks about many things'
        yield Finding(("jobs", found[MOST_APPROVALS]), message, advice=advice)


def problem_of(document: Document, finding: Finding) -> Problem:
    hint = finding.misspelt[0].hint(finding.misspelt[1]) if finding.misspelt else ""
    more = hint or (finding.advice and f" {finding.advice}")
    message = f"{finding.message.removesuffix('.')}.{more}" if more else finding.message
    file, line = document.place_of(finding.path, finding.offset)
    return Problem(file, line, message, finding.is_note, finding.path, finding.offset)
