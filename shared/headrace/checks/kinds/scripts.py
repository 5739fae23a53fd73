"""Checks a Script by itself, apart from the jobs that use it."""

from collections.abc import Iterator, Sequence

from headrace.checks.findings import Finding, KnownDefinitions, title
from headrace.checks.templates.definition_templates import TemplateRules
from headrace.checks.templates.folded_lines import joined_lines
from headrace.checks.templates.prql import check_query
from headrace.checks.templates.references import Template
from headrace.checks.uses import check_connection, check_uses
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path
from headrace.definitions.relative_paths import NOT_READ
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.template_fields import templates_of
from headrace.definitions.url_schemes import DATABASE, HIVE


class ScriptRules:
    def __init__(self, documents: Sequence[Document], known: KnownDefinitions) -> None:
        self._known = known
        self._documents = {id(document.definition): document for document in documents}
        self._reported: dict[int, set[tuple[Path, int | None]]] = {}
        self._users: dict[str, list[Workflow]] = {}
        for workflow in (d.definition for d in documents if isinstance(d.definition, Workflow)):
            for use in {job.stored_script for job in workflow.jobs if job.stored_script}:
                self._users.setdefault(use.partition("@")[0], []).append(workflow)

    def findings(self, document: Document, script: Script) -> Iterator[Finding]:
        subject, connection = title(document), script.connection
        if not script.text and script.path:
            advice = NOT_READ.format(key="text")
            yield Finding(("path",), f'{subject} has "path" but no "text"', advice=advice)
        elif "text" not in script.model_fields_set:
            if not document.lacks("text") and not document.lacks("path"):
                yield Finding((), f'{subject} needs "text" or "path"')
        elif not script.text.strip():
            yield Finding(("text",), f'{subject} has an empty "text"', advice="Indent its lines")
        if connection and script.needs_connection:
            yield from check_connection("connection", subject, connection, DATABASE, self._known)
        elif connection and not document.lacks("language"):
            yield Finding(
                ("connection",), f'{subject} is {script.language}, so it takes no "connection"'
            )
        if not document.lacks("language"):
            yield from self._on_spark(script, subject)
            yield from joined_lines(document, ("text",), script.written_in, subject)
        if script.language == "prql":
            yield from check_query(("text",), subject, script.text, connection, self._known)
        yield from self._of_templates(document, script)

    def _on_spark(self, script: Script, subject: str) -> Iterator[Finding]:
        for key in (key for key in ("cluster", "hive", "container") if getattr(script, key)):
            if script.language != "spark_sql":
                yield Finding((key,), f'{subject} is not spark_sql, so it takes no "{key}"')
            elif script.container and key != "container":
                yield Finding((key,), f'{subject} runs in a container, which has its own "{key}"')
        places = (use for use in script.uses() if use.kind != "Connection")
        yield from check_uses((), subject, places, self._known)
        if script.hive:
            yield from check_connection("hive", subject, script.hive, HIVE, self._known)

    def reported_on(self, script: Script) -> set[tuple[Path, int | None]]:
        """The places in a script that are reported on its own document, and not for each job."""
        if id(script) not in self._reported:
            document = self._documents.get(id(script))
            found = self._of_templates(document, script) if document else ()
            self._reported[id(script)] = {(each.path, each.offset) for each in found}
        return self._reported[id(script)]

    def _of_templates(self, document: Document, script: Script) -> Iterator[Finding]:
        # What some workflow supplies, and the loop's item, are checked for each job that uses it.
        own, users = TemplateRules(document, self._known), self._users.get(script.name, [])
        supplied = dict.fromkeys((name for user in users for name in user.params), Parameter())
        references = own.references(script=script.params, workflow=supplied)
        yield from own.of_parameters(script.params, references, in_script=True)
        for path, value, language in templates_of(script):
            if path[0] == "install_env":
                subject = f'"install_env" of {title(document)}'
                yield from own.of_template(references, Template(value, language), path, subject)
        if not document.lacks("language"):
            text = Template(script.text, script.written_in, in_loop=True, alone=True)
            yield from own.of_template(references, text, ("text",), title(document))
