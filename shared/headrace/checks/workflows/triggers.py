"""Checks that an event trigger reads only what the scheduler has: no secret, and no job."""

from collections.abc import Iterator
from dataclasses import replace

from headrace.checks.findings import Finding
from headrace.checks.templates.definition_templates import TemplateRules
from headrace.checks.templates.parameters import NUMERAL, value_fault
from headrace.checks.templates.references import Template
from headrace.checks.workflows.file_triggers import check_file_trigger
from headrace.checks.workflows.unattended import required_of
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.problems import Path, listed, quoted
from headrace.definitions.sections.trigger import EventTrigger
from headrace.definitions.spelling import Speller
from headrace.definitions.template_fields import is_plain, templates_of
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.parameter_layers import bind
from headrace.templates.scope import Layers

SEEN = "It sees only Event, the plan time and the workspace's parameters that are not secret"


class TriggerRules:
    def __init__(self, own: TemplateRules, workflow: Workflow) -> None:
        self.workflow, self.document, self.known = workflow, own.document, own.known
        self._references = own.references()

    def findings(self) -> Iterator[Finding]:
        for index, trigger in enumerate(self.workflow.events):
            at, subject = ("events", index), f"event trigger {index + 1}"
            for path, text, language in templates_of(trigger):
                template = Template(text, language)
                yield from self._template(template, at + path, f'"{path[0]}" of {subject}')
            if not self.document.lacks("params"):
                yield from self._input(trigger, at, subject)
            if not any(self.document.lacks(*at, key) for key in ("type", "file")):
                yield from self._kind(trigger, at, subject)

    def _kind(self, trigger: EventTrigger, at: Path, subject: str) -> Iterator[Finding]:
        if trigger.type is None and trigger.file is None:
            yield Finding(at, f'{subject} needs "type" or "file"')
            return
        own = "type" if trigger.file is None else "file"
        for key in ("pool", "poll_interval") if own == "type" else ("type", "source"):
            if getattr(trigger, key) is not None:
                message = f'{subject} has "{own}", so it cannot have "{key}"'
                yield Finding((*at, key), message, advice="Remove it")
        if own == "file":
            first = next(each for each in self.workflow.events if each.file == trigger.file)
            if (first.pool, first.interval) != (trigger.pool, trigger.interval):
                message = f'{subject} shares its "file" with an earlier one, and so its looks'
                yield Finding(at, message, advice='Give both the same "pool" and "poll_interval"')
            yield from check_file_trigger(self.workflow, trigger, at, subject, self.known.catalog)

    def _template(self, template: Template, path: Path, subject: str) -> Iterator[Finding]:
        for finding in self._references.findings(template, path, subject):
            name = finding.misspelt[1] if finding.misspelt else ""
            if name in self.workflow.params:
                message = f"{subject} reads {quoted(name)}, a parameter of the workflow"
                finding = replace(finding, message=message, misspelt=None, advice=SEEN)
            yield finding
        for what in self._unavailable(template):
            yield Finding(path, f"{subject} reads {what}", advice=SEEN)

    def _unavailable(self, template: Template) -> Iterator[str]:
        """Also follows the workspace's parameters that the template reads."""
        catalog = self.known.catalog
        texts = [(template.text, template.language)]
        read = needs(texts, self._references.layers, catalog.variable_format)
        masked = sorted(name for name in read.params if catalog.params[name].masked)
        if masked:
            yield f"the masked parameter {quoted(masked[0])}"
        elif read.secrets:
            yield f"the secret {quoted(min(read.secrets))}"
        if read.jobs or read.any_job or read.run:
            yield "a job or the run, which does not exist yet"
        if read.named_calendars:
            yield "a calendar"

    def _input(self, trigger: EventTrigger, at: Path, subject: str) -> Iterator[Finding]:
        declared = self.workflow.params
        for name, text in trigger.params.items():
            path, start = (*at, "params", name), f"{subject} sets {quoted(name)}"
            if name not in declared:
                message = f"{start}, which the workflow does not declare"
                advice = f"It has {listed(declared, 'and') or 'no parameters'}"
                yield Finding(path, message, misspelt=(Speller(declared), name), advice=advice)
            elif fault := self._fault(name, text):
                yield Finding(path, f"{start}, which {fault}")
        if not self.document.lacks(*at, "params"):
            for name in required_of(self.workflow, self.known):
                if name not in trigger.params:
                    message = f"{subject} gives no value for {quoted(name)}, which has none"
                    yield Finding(at, message, advice='Set it in the trigger\'s "params"')

    def _fault(self, name: str, text: str) -> str | None:
        layers = Layers(workflow=self.workflow.params, workspace=self.known.catalog.params)
        binding = bind(layers, name)
        if binding.masked:
            return "is masked, but events are kept in clear"
        if binding.constant:
            return "is a constant"
        if binding.type == "number" and is_plain(text) and not NUMERAL.fullmatch(text):
            return "must be a number, or a reference that gives one"
        return value_fault(self.workflow.params[name], text)
