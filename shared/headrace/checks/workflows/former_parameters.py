"""Finds templates that still read a parameter which a change renames or removes.

In bash and Python, `${old}` would quietly become text, and anywhere `Job.getParam('old')` null.
Only the stored definitions can tell that it was a parameter.
"""

from collections.abc import Collection, Iterator

from headrace.checks.findings import Finding, title
from headrace.checks.templates.bash_variables import may_set
from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import Language
from headrace.definitions.jobs.bash import BashJob
from headrace.definitions.kinds.registry import WithParameters
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path, quoted
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.template_fields import templates_of
from headrace.templates.analysis.linter import lint
from headrace.templates.scanner import scan
from headrace.templates.scope import Layers


def check_former_parameters(
    document: Document, former: Collection[str], catalog: Catalog
) -> Iterator[Finding]:
    definition = document.definition
    own = definition.params if isinstance(definition, WithParameters) else {}
    if not (gone := set(former).difference(own, catalog.params)):
        return
    for path, text, language, given in _templates(document, catalog):
        for name, offset in _read(text, language, gone - given, catalog).items():
            subject, is_used = title(document), path[2:] == ("use",)
            if isinstance(definition, Workflow) and path[0] == "jobs":
                subject = f"job {quoted(definition.jobs[int(path[1])].name)}"
            if is_used:
                subject = f"the script of {subject}"
            message = f"{subject} still reads {quoted(name)}, which would no longer be a parameter"
            advice = "Write its new name there, or $${ for the text ${"
            if language is Language.BASH:
                advice = f"Write its new name there, or $${{{name}}} for bash's own ${{{name}}}"
            yield Finding(path, message, None if is_used else offset, advice=advice)


def _templates(
    document: Document, catalog: Catalog
) -> Iterator[tuple[Path, str, Language, set[str]]]:
    """Each template, with the names that its job or script supplies."""
    definition = document.definition
    given: dict[Path, set[str]] = {}
    if isinstance(definition, Script):
        yield ("text",), definition.text, definition.written_in, set()
    for index, job in enumerate(definition.jobs if isinstance(definition, Workflow) else ()):
        names = given["jobs", index] = set()
        if isinstance(job, BashJob):
            names.update(job.env, job.connections)
        if script := catalog.scripts.get(job.stored_script or ""):
            names.update(script.params)
            yield ("jobs", index, "use"), script.text, script.written_in, names
    for path, text, language in templates_of(definition):
        yield path, text, language, given.get(path[:2], set())


def _read(text: str, language: Language, gone: set[str], catalog: Catalog) -> dict[str, int]:
    if not (named := {name for name in gone if name in text}):
        return {}
    layers = Layers(workflow=dict.fromkeys(named, Parameter()))
    found = lint(text, language, layers, catalog.variable_format)
    if language is Language.BASH:
        from headrace.templates.quoting.bash import assigned_names, set_when_expanded

        pieces = scan(text, language, (), catalog.variable_format)
        named -= assigned_names(pieces)
        expanded = set_when_expanded(pieces)
        named -= {n for n in named if n in expanded and (expanded[n] or may_set(text, n))}
    # In other languages a name that is no parameter is an error of its own.
    bare = found.params if language in (Language.BASH, Language.PYTHON) else []
    return {name: offset for name, offset in reversed([*bare, *found.asked]) if name in named}
