"""Do the keys of a job fit together, and is what it uses there and of the right sort?"""

from collections.abc import Iterator

from headrace.checks.findings import Finding, KnownDefinitions, job_title
from headrace.checks.jobs.loads import check_load
from headrace.checks.jobs.sheets import check_sheet
from headrace.checks.jobs.waits import check_wait
from headrace.checks.kinds.connections import DATABASE, WEB, check_reference
from headrace.checks.kinds.files import check_file_names
from headrace.checks.kinds.notifiers import check_notifier_name
from headrace.checks.kinds.spark import check_application, check_settings
from headrace.checks.kinds.uses import check_uses
from headrace.checks.templates.parameters import value_fault
from headrace.checks.templates.prql import check_query
from headrace.definitions.fields import NAME
from headrace.definitions.jobs.excel import ExcelJob
from headrace.definitions.jobs.http import HttpJob
from headrace.definitions.jobs.job import DatabaseJob, Job, ProcessJob, ScriptedJob
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.notify import NotifyJob
from headrace.definitions.jobs.prql import PrqlJob
from headrace.definitions.jobs.spark_app import SparkAppJob
from headrace.definitions.jobs.wait import WaitJob
from headrace.definitions.jobs.workflow import WorkflowJob
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path, listed, quoted
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.sections.spark import SparkSettings
from headrace.definitions.spelling import Speller
from headrace.templates.scanner import is_plain


class JobRules:
    def __init__(
        self, document: Document, workflow: Workflow, index: int, known: KnownDefinitions
    ) -> None:
        self.document, self.workflow, self.known = document, workflow, known
        self.job: Job = workflow.jobs[index]
        self.index = index
        self.at: Path = ("jobs", index)
        self.title = job_title(document, index, self.job.name)

    def findings(self) -> Iterator[Finding]:
        job = self.job
        yield from self._control()
        yield from self._spark()
        yield from check_file_names(self.at, self.title, job)
        yield from check_uses(self.at, self.title, job.uses(), self.known)
        if isinstance(job, ScriptedJob):
            yield from self._code(job)
        if isinstance(job, ProcessJob):
            yield from self._process(job)
        elif isinstance(job, DatabaseJob):
            yield from self._connection(("connection",), job.connection, DATABASE)
        elif isinstance(job, PrqlJob):
            yield from self._connection(("connection",), job.connection, DATABASE)
            at = (*self.at, "prql")
            yield from check_query(at, self.title, job.prql or "", job.connection, self.known)
        elif isinstance(job, HttpJob):
            yield from self._request(job)
        elif isinstance(job, LoadJob):
            yield from check_load(self.document, self.index, job, self.known)
            if isinstance(job, ExcelJob):
                yield from check_sheet(self.at, self.title, job)
        elif isinstance(job, WorkflowJob):
            yield from self._sub_workflow(job)
        elif isinstance(job, WaitJob):
            yield from check_wait(self.document, self.index, job, self.known)
        elif isinstance(job, NotifyJob):
            yield from self._message(job)

    def _says(self, key: Path, message: str, advice: str = "") -> Finding:
        return Finding(self.at + key, f"{self.title} {message}", advice=advice)

    def _surely_without(self, *keys: str) -> bool:
        return not any(self.document.lacks(*self.at, key) for key in keys)

    def _control(self) -> Iterator[Finding]:
        job = self.job
        if job.when != "succeeded" and not job.after and self._surely_without("after"):
            message = f'has "when: {job.when}" but no "after"'
            yield self._says(("when",), message, 'List in "after" the jobs that it is about')
        if job.max_parallel and job.for_each is None and self._surely_without("for_each"):
            advice = 'To limit the jobs of a run, set "max_active_jobs" on the workflow'
            yield self._says(("max_parallel",), 'has "max_parallel" but no "for_each"', advice)
        if isinstance(job.for_each, str) and is_plain(job.for_each) and not _is_list(job.for_each):
            advice = "Write a list such as [a, b], or an expression that gives one"
            yield self._says(("for_each",), 'has a "for_each" that is not a list', advice)
        if is_plain(job.pool) and not NAME.fullmatch(job.pool):
            advice = "A name has 1 to 64 letters, digits, - and _"
            yield self._says(
                ("pool",), f"has the pool {quoted(job.pool)}, which is no name", advice
            )
        takes_params = isinstance(job, WorkflowJob) or getattr(job, "use", None)
        if job.params and not takes_params and self._surely_without("use", "type"):
            message = 'has "params", but uses no stored script and runs no workflow'
            advice = 'Use "query" for a URL\'s query' if isinstance(job, HttpJob) else ""
            yield self._says(("params",), message, advice or "Move them to the workflow's params")

    def _spark(self) -> Iterator[Finding]:
        if isinstance(self.job, SparkSettings):
            yield from check_settings(self.at, self.title, self.job, self.known)
        if isinstance(self.job, SparkAppJob) and self._surely_without("program", "cluster"):
            yield from check_application(self.at, self.title, self.job, self.known)

    def _code(self, job: ScriptedJob) -> Iterator[Finding]:
        key = job.code_key
        language = job.type if key == "script" else key
        language = "spark_sql" if job.type.startswith("spark") else language
        written = getattr(job, key)
        if job.use is None:
            if written is None and self._surely_without(key, "use"):
                yield self._says((), f'needs "{key}", or "use" with the name of a stored script')
            elif written is not None and not written.strip():
                yield self._says((key,), f'has an empty "{key}"', "Indent its lines under the key")
            return
        if written is not None:
            yield self._says(("use",), f'has both "{key}" and "use"', "Keep one of them")
        script = self.known.catalog.scripts.get(job.use)
        if script is None:
            yield self.known.missing((*self.at, "use"), f"{self.title} uses", "Script", job.use)
            return
        if script.language != language and not self.known.lacks("Script", script.name, "language"):
            message = f"is a {job.type} job, but the script {quoted(job.use)} is {script.language}"
            yield self._says(("use",), message, "Change the job's type, or use another script")
        if not self.known.lacks("Script", script.name, "params"):
            yield from self._params(script.params, f"the script {quoted(job.use)}", inherits=True)

    def _sub_workflow(self, job: WorkflowJob) -> Iterator[Finding]:
        other = self.known.catalog.workflows.get(job.workflow)
        if other is None:
            path = (*self.at, "workflow")
            yield self.known.missing(path, f"{self.title} runs", "Workflow", job.workflow)
        elif other.mode == "continuous":
            message = f"runs {quoted(other.name)}, which is continuous and never ends"
            yield self._says(("workflow",), message)
        elif not self.known.lacks("Workflow", other.name, "params"):
            yield from self._params(other.params, f"the workflow {quoted(other.name)}")

    def _params(
        self, declared: dict[str, Parameter], owner: str, *, inherits: bool = False
    ) -> Iterator[Finding]:
        """A script `inherits` the workflow's values. For a sub-workflow these are a run's input."""
        for name, text in self.job.params.items():
            path, start = (*self.at, "params", name), f"{self.title} sets {quoted(name)}"
            if name not in declared:
                message = f"{start}, which {owner} does not declare"
                advice = f"It has {listed(declared, 'and') or 'no parameters'}"
                yield Finding(path, message, meant=(Speller(declared), name), advice=advice)
            elif declared[name].constant and not inherits:
                yield Finding(path, f"{start}, which is a constant of {owner}")
            elif fault := value_fault(declared[name], text):
                yield Finding(path, f"{start}, which {fault}")
        if not self._surely_without("params") or self.document.lacks("params"):
            return
        for name, parameter in declared.items():
            if parameter.value is None and not parameter.unset and not self._gives(name, inherits):
                message = f"{self.title} gives no value for {quoted(name)}, which {owner} needs"
                unseen = inherits and self.known.offline and not self.known.catalog.workspace
                yield Finding(
                    self.at, message, advice='Set it in the job\'s "params"', unseen=unseen
                )

    def _gives(self, name: str, inherits: bool) -> bool:
        layers = (
            self.job.params,
            self.known.catalog.params,
            self.workflow.params if inherits else {},
        )
        return any(name in layer for layer in layers)

    def _process(self, job: ProcessJob) -> Iterator[Finding]:
        for variable, name in job.connections.items():
            if variable in job.env:
                message = f'sets {variable} in both "env" and "connections"'
                yield self._says(("connections", variable), message, "Keep one of them")
            yield from self._connection(("connections", variable), name, ())

    def _request(self, job: HttpJob) -> Iterator[Finding]:
        given = {"json": job.json_, "form": job.form, "body": job.body}
        bodies = [key for key, body in given.items() if body is not None]
        if len(bodies) > 1:
            message = f"has {listed(map(quoted, bodies), 'and')}, but a request has one body"
            yield self._says((bodies[1],), message, "Keep one of them")
        if job.connection:
            yield from self._connection(("connection",), job.connection, WEB)
        elif self._surely_without("connection", "url"):
            if not job.url:
                yield self._says((), 'needs "url" or "connection"')
            elif is_plain(job.url) and not job.url.strip().lower().startswith(WEB):
                message = 'has no "connection", so its "url" must start with http:// or https://'
                yield self._says(("url",), message)

    def _message(self, job: NotifyJob) -> Iterator[Finding]:
        yield from check_notifier_name((*self.at, "notifier"), self.title, job.notifier, self.known)
        is_empty = not (job.subject.strip() or job.text.strip() or job.attach)
        if is_empty and self._surely_without("subject", "text", "attach"):
            yield self._says((), 'needs "subject", "text" or "attach"')

    def _connection(self, key: Path, name: str, sort: tuple[str, ...]) -> Iterator[Finding]:
        return check_reference(self.at + key, self.title, name, sort, self.known)


def _is_list(text: str) -> bool:
    return text.strip().startswith("[") and text.strip().endswith("]")
