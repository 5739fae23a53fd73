"""Checks the templates in a definition's keys and in its parameters' values."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from headrace.checks.findings import Finding, KnownDefinitions, title
from headrace.checks.graphs import show_loop, walk
from headrace.checks.templates.parameters import values_advice
from headrace.checks.templates.references import ReferenceChecker, Template
from headrace.definitions.fields import Language
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.kinds.registry import Resource, address_of
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path, quoted
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.template_fields import is_plain, templates_of
from headrace.portability.credentials import UNSET, Credential, credentials_of
from headrace.templates.parameter_layers import bind
from headrace.templates.scope import Layers


class TemplateRules:
    """Checks the templates of one definition, and never quotes those that hold credentials."""

    def __init__(self, document: Document, known: KnownDefinitions) -> None:
        self.document, self.known = document, known
        self._credentials: dict[Path, list[Credential]] = {}
        for credential in credentials_of(document.definition, known.catalog):
            self._credentials.setdefault(credential.path, []).append(credential)

    def references(
        self, *, sees_all: bool = True, **layers: Mapping[str, object]
    ) -> ReferenceChecker:
        known = self.known
        unread = self.document.lacks("params") or known.lacks("Workspace", "settings", "params")
        stacked = Layers().model_copy(update={"workspace": known.catalog.params, **layers})
        return ReferenceChecker(stacked, known, sees_all=sees_all and not unread)

    def unset(self) -> Iterator[Finding]:
        for path, credentials in self._credentials.items():
            for label in (label for each in credentials for label in UNSET.findall(each.text)):
                subject = f"{quoted(label)} of {title(self.document)}"
                message = f"{subject} must be set again, as a portable export dropped its value"
                key = f"{address_of(self.document.definition)}/{label}"
                yield Finding(path, message, advice=values_advice(key))

    def of_template(
        self, references: ReferenceChecker, text: Template, path: Path, subject: str
    ) -> Iterator[Finding]:
        credentials = self._credentials.get(path, [])
        if any(UNSET.search(each.text) for each in credentials):
            return
        for finding in references.findings(text, path, subject):
            offset = finding.offset or 0
            if any(each.start <= offset <= each.start + len(each.text) for each in credentials):
                # What looks like a reference may be a part of the password.
                message = f"{subject} holds a reference that is broken or names nothing known here"
                advice = "Write $${ for the text ${, or keep the value in a secret"
                finding = replace(finding, message=message, misspelt=None, advice=advice)
            yield finding
        yield from references.secret_findings(text, path, subject)
        if not credentials:
            yield from references.calendar_findings(text, path, subject)

    def of_address(self, address: Connection | Notifier | Resource) -> Iterator[Finding]:
        references = self.references()
        for path, text, language in templates_of(address):
            subject, template = f'"{path[0]}" of {title(self.document)}', Template(text, language)
            yield from self.of_template(references, template, path, subject)
            if references.lint(template).jobs:
                kind = address.kind.lower()
                yield Finding(path, f"{subject} reads a job, which a {kind} cannot do")

    def of_parameters(
        self,
        params: Mapping[str, Parameter],
        references: ReferenceChecker,
        *,
        in_script: bool = False,
    ) -> Iterator[Finding]:
        graph: dict[str, list[str]] = {}
        for name, parameter in params.items():
            path, subject = ("params", name, "value"), f"parameter {quoted(name)}"
            template = value_template(references, name, parameter.value or "", in_script)
            if not parameter.value or (parameter.masked and is_plain(parameter.value)):
                continue
            yield from self.of_template(references, template, path, subject)
            graph[name] = [each.name for each in references.lint(template).params]
            if references.lint(template).jobs and self.document.definition.kind == "Workspace":
                yield Finding(path, f"{subject} reads a job, which the workspace's cannot do")
        for loop in walk(graph).loops:
            message = f"parameter {quoted(loop[0])} needs itself, in a cycle: {show_loop(loop)}"
            yield Finding(("params", loop[0]), message)


def value_template(references: ReferenceChecker, name: str, text: str, in_loop: bool) -> Template:
    number = bind(references.layers, name).type == "number"
    return Template(text, Language.TEXT, in_loop=in_loop, in_parameter=True, number=number)
