"""Checks a workflow's templates, including that a job reads only the jobs upstream of it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from headrace.checks.findings import Finding, job_title
from headrace.checks.graphs import walk
from headrace.checks.kinds.scripts import ScriptRules
from headrace.checks.templates.bash_variables import (
    bad_substitutions,
    unknown_names,
    unset_variables,
)
from headrace.checks.templates.definition_templates import TemplateRules, value_template
from headrace.checks.templates.folded_lines import joined_lines
from headrace.checks.templates.references import ReferenceChecker, Template
from headrace.checks.workflows.order import JobOrder
from headrace.definitions.ends.http_source import REQUEST_KEYS, RESPONSE_KEYS
from headrace.definitions.fields import Language
from headrace.definitions.jobs.bash import BashJob
from headrace.definitions.jobs.job import Job
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.problems import Path, quoted
from headrace.definitions.template_fields import is_plain, templates_of
from headrace.templates.errors import place

BEFORE_THE_LOOP = ("if", "for_each", "pool")


class JobTemplateRules:
    def __init__(
        self, scripts: ScriptRules, own: TemplateRules, workflow: Workflow, order: JobOrder
    ) -> None:
        self.scripts, self.own, self.workflow, self.order = scripts, own, workflow, order
        self.document, self.known = own.document, own.known
        self._reference_checkers: dict[tuple[str | None, frozenset[str]], ReferenceChecker] = {}
        self._through: dict[str, set[str]] = {}
        self._of_the_run = own.references(workflow=workflow.params)

    def findings(self) -> Iterator[Finding]:
        yield from self.own.of_parameters(self.workflow.params, self._of_the_run)
        yield from self._jobs_in_parameters()
        for index, job in enumerate(self.workflow.jobs):
            yield from self._of_job(index, job)

    def _jobs_in_parameters(self) -> Iterator[Finding]:
        """Also notes which jobs each parameter reads, itself or through others."""
        references = self._of_the_run
        lints = {
            name: references.lint(value_template(references, name, parameter.value, in_loop=False))
            for name, parameter in self.workflow.params.items()
            if parameter.value and not is_plain(parameter.value)
        }
        graph = {name: [each.name for each in found.params] for name, found in lints.items()}
        for name in walk(graph).order:
            jobs = self._through[name] = set()
            jobs.update(*(self._through.get(other, ()) for other in graph[name]))
            for other, offset in lints[name].jobs:
                if other in self.order.places:
                    jobs.add(other)
                elif not self.document.lacks("jobs"):
                    start = f"parameter {quoted(name)} reads the job {quoted(other)}"
                    yield self._no_job(Finding(("params", name, "value"), start, offset), other)

    def _of_job(self, index: int, job: Job) -> Iterator[Finding]:
        subject = job_title(self.document, index, job.name)
        use = job.stored_script
        looping = job.has_items or self.document.lacks("jobs", index, "for_each")
        references, below = (
            self._references(index, use, job.params if use else {}),
            self._references(index, use, {}),
        )
        tables = job.passed_tables  # which the job's own checks cover
        for path, text, language in (each for each in templates_of(job) if each[0] not in tables):
            yield from joined_lines(self.document, ("jobs", index, *path), language, subject)
            if is_plain(text) and language is not Language.CONDITION and path[0] != "params":
                continue
            in_loop = looping and path[0] not in BEFORE_THE_LOOP
            of_source = path[1] if path[0] == "source" else None
            has_response = path[0] == "poll" or of_source in RESPONSE_KEYS
            has_page = of_source in (*REQUEST_KEYS, *RESPONSE_KEYS)
            template = Template(text, language, in_loop, has_response, has_page=has_page)
            if path[0] == "params" and use:
                template = value_template(below, str(path[1]), text, in_loop)
            elif path[0] == "params":
                template = replace(template, in_parameter=True)
            seen, at = below if path[0] == "params" else references, ("jobs", index, *path)
            yield from self.own.of_template(seen, template, at, f'"{path[0]}" of {subject}')
            yield from self._upstream(index, seen, template, at, subject)
        if script := self.known.catalog.scripts.get(use or ""):
            yield from self._of_script(index, job, script, references, looping)
        if isinstance(job, BashJob) and self.known.catalog.variable_format == "${}":
            yield from self._variables(index, job, script, references)

    def _variables(
        self, index: int, job: BashJob, script: Script | None, references: ReferenceChecker
    ) -> Iterator[Finding]:
        at, subject = ("jobs", index), job_title(self.document, index, job.name)
        if any(self.document.lacks(*at, key) for key in ("env", "connections")):
            return
        for rule in (unset_variables, unknown_names, bad_substitutions):
            if job.script:
                yield from rule(
                    job.script, job, references, (*at, "script"), f'"script" of {subject}'
                )
            elif script and script.language == "bash":
                user = f"the script {quoted(script.name)} of {subject}"
                for finding in rule(script.text, job, references, (*at, "use"), user):
                    yield replace(finding, offset=None)

    def _of_script(
        self, index: int, job: Job, script: Script, references: ReferenceChecker, looping: bool
    ) -> Iterator[Finding]:
        if self.known.lacks("Script", script.name, "language"):
            return
        at = ("jobs", index, "use")
        templates: dict[Path, Template] = {
            ("text",): Template(script.text, script.written_in, looping)
        }
        for name, parameter in script.params.items():
            overridden = any(name in each for each in (job.params, self.workflow.params))
            if parameter.value and not parameter.masked and not overridden:
                path = ("params", name, "value")
                templates[path] = value_template(references, name, parameter.value, looping)
        subject = f"the script {quoted(script.name)} of {job_title(self.document, index, job.name)}"
        for path_in_script, template in templates.items():
            for finding in (
                *references.findings(template, at, subject),
                *references.secret_findings(template, at, subject),
                *self._upstream(index, references, template, at, subject),
            ):
                if (path_in_script, finding.offset) not in self.scripts.reported_on(script):
                    where = place(template.text, finding.offset or 0)
                    of = script.path or "the script"
                    of = of if len(path_in_script) == 1 else f"the value of {path_in_script[1]}"
                    message = f"{finding.message.removesuffix('.')} ({where} of {of})"
                    yield replace(finding, message=message, offset=None)

    def _references(
        self, index: int, use: str | None, given: Mapping[str, str]
    ) -> ReferenceChecker:
        if use is None and not self.document.lacks("jobs", index, "use"):
            return self._of_the_run
        key = use, frozenset(given)
        if key not in self._reference_checkers:
            script = self.known.catalog.scripts.get(use or "")
            self._reference_checkers[key] = self.own.references(
                sees_all=script is not None
                and not self.known.lacks("Script", script.name, "params"),
                job=dict.fromkeys(given, ""),
                workflow=self.workflow.params,
                script=script.params if script else {},
            )
        return self._reference_checkers[key]

    def _upstream(
        self, index: int, references: ReferenceChecker, template: Template, path: Path, subject: str
    ) -> Iterator[Finding]:
        found, name = references.lint(template), self.workflow.jobs[index].name
        read = [(other, offset, "") for other, offset in found.jobs]
        for parameter, offset in found.params:
            if parameter in self._through and parameter not in references.layers.job:
                through = f", through the parameter {quoted(parameter)},"
                read += [(other, offset, through) for other in sorted(self._through[parameter])]
        for other, offset, through in read:
            start = Finding(path, f"{subject}{through} reads the job {quoted(other)}", offset)
            if other not in self.order.places:
                yield self._no_job(start, other)
            elif other == name and path[2:] != ("fail_if",):
                yield replace(start, message=f'{start.message}, itself: only its "fail_if" can')
            elif other != name and not self.order.may_follow(index, other):
                message = f"{start.message}, but does not wait for it"
                yield replace(start, message=message, advice=f'Add {quoted(other)} to its "after"')

    def _no_job(self, start: Finding, name: str) -> Finding:
        message = f"{start.message}, which does not exist"
        return replace(start, message=message, misspelt=(self.order.speller, name))
