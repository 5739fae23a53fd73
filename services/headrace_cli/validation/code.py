"""Checks the bash and Python of jobs and Scripts, and the functions that jobs call."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from headrace.checks.findings import Finding, job_title, title
from headrace.checks.validation import problem_of
from headrace.client.apply.project import LocalProject
from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import Language
from headrace.definitions.jobs.job import ProcessJob
from headrace.definitions.jobs.python import PythonJob
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.code_files import Code, code_in
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Problem, first_problems, quoted
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.template_fields import is_plain
from headrace.templates.pieces import Piece, Reference
from headrace.templates.quoting.holes import TooDeepError, skeleton
from headrace.templates.quoting.python.reader import places
from headrace.templates.scanner import scan
from headrace_cli.validation.calls import CallChecker
from headrace_cli.validation.template_syntax import fault_in

NAMED = re.compile(r"\$\{([^\s${}]+)\}")


def check_code(documents: Sequence[Document], project: LocalProject | None) -> list[Problem]:
    catalog, found = Catalog().after(documents), list[Problem]()
    calls = CallChecker(project)
    for document in documents:
        for code in code_in(document):
            if isinstance(code.owner, PythonJob) and code.owner.call:
                found += calls.problems(document, int(code.at[1]), code.owner)
            elif not document.lacks(*code.key) and not document.lacks(*code.at, "language"):
                found += (problem_of(document, each) for each in of_script(document, code, catalog))
    # A file that many jobs name is reported once.
    once = {(e.file, e.line, e.message if e.offset is None else e.offset): e for e in found[::-1]}
    return first_problems(each for each in once.values() if not each.note) + first_problems(
        each for each in once.values() if each.note
    )


def of_script(document: Document, code: Code, catalog: Catalog) -> Iterator[Finding]:
    owner, definition = code.owner, document.definition
    written_in = owner.language if isinstance(owner, Script) else owner.script_language
    if written_in not in ("bash", "python") or not code.text:
        return
    assert isinstance(definition, Script | Workflow)
    language, params = Language(written_in), catalog.params | definition.params
    subject = job_title(document, int(code.at[1]), owner.name) if code.at else title(document)
    mentioned = set(NAMED.findall(code.text))
    declared = set(params)
    if not isinstance(owner, ProcessJob) or owner.for_each is not None:
        declared |= {name for name in mentioned if name.partition(".")[0] == "item"}

    def pieces_with(names: Container[str]) -> list[Piece]:
        return scan(code.text, language, names, catalog.variable_format)

    values, pieces = plain_values(params), pieces_with(declared)
    if language is Language.PYTHON:
        yield from in_f_strings(pieces, code, subject)
    if not (fault := fault_in(code.text, pieces, language, values)):
        return
    name = "bash" if language is Language.BASH else "Python"
    finding = Finding(code.key, f"the {name} of {subject} {fault.told}", fault.offset)
    unknown = {at.start(): at[1] for at in NAMED.finditer(code.text) if at[1] not in declared}
    if language is Language.BASH or not unknown:  # bash has ${NAME} itself
        yield replace(finding, is_note=not fault.is_certain)
    elif other := fault_in(code.text, pieces_with(declared | mentioned), language, values):
        message = f"the {name} of {subject} {other.told}"
        yield Finding(code.key, message, other.offset, is_note=not other.is_certain)
    elif code.at and not document.lacks("params"):  # a Script also gets its users' parameters
        read = unknown[min(unknown, key=lambda start: abs(start - fault.offset))]
        finding = replace(finding, message=f"{subject} reads {quoted(read)}, which is")
        if catalog.workspace:
            advice = 'Declare it under "params"'
            yield replace(finding, message=f"{finding.message} no parameter", advice=advice)
        else:
            message = f"{finding.message} not in these files, so the workspace must have it"
            yield replace(finding, message=message, is_note=True)


def plain_values(params: Mapping[str, Parameter]) -> dict[str, str]:
    """What `${NAME}` gives unless a run says otherwise."""
    return {
        f"${{{prefix}{name}}}": each.value
        for name, each in params.items()
        for prefix in ("", "dlf.")
        if each.value is not None and is_plain(each.value) and not each.masked
    }


def in_f_strings(pieces: list[Piece], code: Code, subject: str) -> Iterator[Finding]:
    """`f"${price}"` looks like a dollar sign before Python's own `{price}`."""
    text, references = skeleton(pieces)
    try:
        found = zip(references, places(text) if references else (), strict=True)
    except TooDeepError:
        return
    first: dict[str, Reference] = {}
    for reference, place in found:
        if place.string and "f" in place.string.prefix:
            first.setdefault(reference.source, reference)
    for source, reference in first.items():
        message = (
            f"in {subject}, Headrace replaces {quoted(source)} before Python reads its f-string"
        )
        advice = "If you mean Headrace's value, assign it on a line of its own"
        if named := NAMED.fullmatch(source):
            advice += f'. For a $ and then a Python value, write "$${{{named[1]}}}"'
        yield Finding(code.key, message, reference.offset, advice=advice, is_note=True)
