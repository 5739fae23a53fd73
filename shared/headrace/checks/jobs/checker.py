"""Runs a job's own checks, and those that need the other definitions or a template's parser."""

from collections.abc import Iterator
from datetime import UTC, datetime

from headrace.checks.findings import Finding, KnownDefinitions, job_title
from headrace.checks.jobs.date_formats import EXAMPLE, format_fault
from headrace.checks.jobs.load_items import file_clash, item_clash
from headrace.checks.templates.parameters import value_fault
from headrace.checks.templates.prql import check_query
from headrace.checks.uses import SCHEME, check_file_names, check_scheme, check_uses
from headrace.checks.workflows.order import JobOrder
from headrace.definitions.jobs.job import Job
from headrace.definitions.jobs.load import LoadJob, deletes_rows
from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path, listed, quoted
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.sections.stated_lineage import stated_connections
from headrace.definitions.spelling import Speller
from headrace.definitions.template_fields import is_plain
from headrace.definitions.uses import Use
from headrace.schedules.wait_times import wait_until
from headrace.sql_lineage.table_ids import EXAMPLE as TABLE_ID
from headrace.sql_lineage.table_ids import split_id

ANY_PLAN_TIME = datetime(2025, 1, 1, tzinfo=UTC)


class JobChecker:
    """The `Checker` that a job's model is given, where its methods are described."""

    def __init__(
        self,
        document: Document,
        workflow: Workflow,
        index: int,
        order: JobOrder,
        known: KnownDefinitions,
    ) -> None:
        self.document, self.workflow, self.order, self.known = document, workflow, order, known
        self.job: Job = workflow.jobs[index]
        self.index = index
        self.at: Path = ("jobs", index)
        self.subject = job_title(document, index, self.job.name)
        self.workflow_name = workflow.name
        self.is_continuous = workflow.mode == "continuous"
        self.is_whole = not document.has_gaps_in(*self.at)
        self._found: list[Finding] = []

    def findings(self) -> Iterator[Finding]:
        job, known = self.job, self.known
        job.check(self)
        has_items, form = self.is_whole and job.for_each is not None, known.catalog.variable_format
        if has_items and deletes_rows(job) and (clash := item_clash(job, form)):
            self.refuse(*clash)
        if isinstance(job, LoadJob) and job.lists_items and (clash := file_clash(job, form)):
            self.refuse(*clash)
        yield from self._found
        yield from check_file_names(self.at, self.subject, job)
        for use in job.uses() + stated_connections(job):
            if use.kind == "Workflow":
                yield from self._other_workflow(use)
            else:
                yield from check_uses(self.at, self.subject, [use], known)
        script = known.catalog.scripts.get(job.stored_script or "")
        if script and not known.lacks("Script", script.name, "params"):
            owner = f"the script {quoted(job.stored_script)}"
            yield from self._params(script.params, owner, inherits=True)

    def refuse(self, key: Path, message: str, advice: str = "") -> None:
        self._found.append(Finding(self.at + key, f"{self.subject} {message}", advice=advice))

    def refuse_value(self, key: str, message: str) -> None:
        self._found.append(Finding((*self.at, key), f'the "{key}" of {self.subject} {message}'))

    def was_read(self, *keys: str) -> bool:
        return not any(self.document.lacks(*self.at, key) for key in keys)

    def url_of(self, connection: str) -> str | None:
        found = self.known.catalog.connections.get(connection)
        return found.url if found and SCHEME.match(found.url) else None

    def has_driver(self, connection: str) -> bool:
        found = self.known.catalog.connections.get(connection)
        return bool(found and found.driver)

    def require_scheme(self, key: Path, connection: str, schemes: tuple[str, ...]) -> None:
        self._found += check_scheme(self.at + key, self.subject, connection, schemes, self.known)

    def require_script_language(self, key: Path, language: str) -> None:
        use, known = self.job.stored_script or "", self.known
        script = known.catalog.scripts.get(use)
        if not script or known.lacks("Script", script.name, "language"):
            return
        if script.language != language:
            message = f"is a {self.job.type} job, but the script {quoted(use)} is {script.language}"
            self.refuse(key, message, "Change the job's type, or use another script")

    def require_spark_version(self, key: Path, cluster: str, version: str) -> None:
        found = self.known.catalog.resource("Cluster", cluster)
        if not isinstance(found, Cluster) or self.known.has_gaps("Cluster", cluster):
            return
        if version not in found.versions:
            start = f"{self.subject} asks for Spark {quoted(version)}"
            message = f"{start}, which the cluster does not list"
            advice = f'Its "versions" has {listed(found.versions, "and") or "none"}'
            misspelt = Speller(found.versions), version
            self._found.append(Finding(self.at + key, message, misspelt=misspelt, advice=advice))

    def require_kubernetes(self, key: Path, cluster: str) -> None:
        found = self.known.catalog.resource("Cluster", cluster)
        if not isinstance(found, Cluster) or self.known.has_gaps("Cluster", cluster):
            return
        if is_plain(found.master) and not found.master.strip().startswith("k8s://"):
            message = f"runs an image on the cluster {quoted(cluster)}, which is not Kubernetes"
            self.refuse(key, message, 'To run it on the executor\'s machine, leave out "cluster"')

    def require_table_of(self, key: Path, job: str, verb: str, *, of_items: bool = False) -> None:
        self._found += self.order.table_findings(self.index, key, verb, job, of_items)

    def require_job_of(self, key: Path, workflow: str, job: str) -> None:
        other = self.known.catalog.workflows.get(workflow)
        if not other or self.known.has_gaps("Workflow", workflow):
            return
        if job not in (names := [each.name for each in other.jobs]):
            start = f"{self.subject} waits for the job {quoted(job)}"
            message = f"{start}, which the workflow {quoted(workflow)} does not have"
            advice, misspelt = f"It has {listed(names, 'and')}", (Speller(names), job)
            self._found.append(Finding(self.at + key, message, misspelt=misspelt, advice=advice))

    def require_table_id(self, key: Path, table: str) -> None:
        try:
            _, name = split_id(table)
        except ValueError as error:
            self.refuse(key, f"has the table {quoted(table)}, which {error}")
            return
        if "*" in name or not name.strip():
            self.refuse(key, f"has the table {quoted(table)}, which is not {TABLE_ID}")

    def require_prql(self, key: Path, query: str, connection: str) -> None:
        self._found += check_query(self.at + key, self.subject, query, connection, self.known)

    def require_time(self, key: Path, text: str) -> None:
        try:
            wait_until(text, ANY_PLAN_TIME, "UTC")
        except ValueError as error:
            self._found.append(Finding(self.at + key, f"in {self.subject}, {error}"))

    def require_date_format(self, key: Path, pattern: str) -> None:
        if fault := format_fault(pattern):
            self.refuse(key, f'has the "{key[-1]}" {quoted(pattern)}, {fault}', EXAMPLE)

    def _other_workflow(self, use: Use) -> Iterator[Finding]:
        path, is_child = self.at + use.path, use.written == self.job.child_workflow
        start = f"{self.subject} {'runs' if is_child else 'waits for'}"
        other = self.known.catalog.workflows.get(use.written)
        if other is None:
            yield self.known.missing(path, start, "Workflow", use.written)
        elif other.mode == "continuous" and (is_child or other.name != self.workflow_name):
            yield Finding(path, f"{start} {quoted(other.name)}, which is continuous and never ends")
        elif is_child and not self.known.lacks("Workflow", other.name, "params"):
            yield from self._params(other.params, f"the workflow {quoted(other.name)}")

    def _params(
        self, declared: dict[str, Parameter], owner: str, *, inherits: bool = False
    ) -> Iterator[Finding]:
        """A script `inherits` the workflow's values. For a sub-workflow these are a run's input."""
        for name, text in self.job.params.items():
            path, start = (*self.at, "params", name), f"{self.subject} sets {quoted(name)}"
            if name not in declared:
                message = f"{start}, which {owner} does not declare"
                advice = f"It has {listed(declared, 'and') or 'no parameters'}"
                yield Finding(path, message, misspelt=(Speller(declared), name), advice=advice)
            elif declared[name].constant and not inherits:
                yield Finding(path, f"{start}, which is a constant of {owner}")
            elif fault := value_fault(declared[name], text):
                yield Finding(path, f"{start}, which {fault}")
        if not self.was_read("params") or self.document.lacks("params"):
            return
        for name, parameter in declared.items():
            if parameter.value is None and not parameter.unset and not self._gives(name, inherits):
                message = f"{self.subject} gives no value for {quoted(name)}, which {owner} needs"
                is_note = inherits and self.known.offline and not self.known.catalog.workspace
                yield Finding(
                    self.at, message, advice='Set it in the job\'s "params"', is_note=is_note
                )

    def _gives(self, name: str, inherits: bool) -> bool:
        layers = (
            self.job.params,
            self.known.catalog.params,
            self.workflow.params if inherits else {},
        )
        return any(name in layer for layer in layers)
