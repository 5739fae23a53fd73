"""Gives each job and Script that has a `path` the text of that file, which the command has read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from headrace.definitions.jobs.job import ScriptedJob
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import CodeFile, Document
from headrace.definitions.problems import Path

CodeFiles = Mapping[str, CodeFile]
"""By the `path` that names each."""


class Code(NamedTuple):
    """A job or Script that holds code, and its place in its definition."""

    owner: ScriptedJob | Script
    at: Path

    @property
    def key(self) -> Path:
        return (*self.at, self.owner.code_key)

    @property
    def text(self) -> str:
        return getattr(self.owner, self.owner.code_key) or ""


def code_in(document: Document) -> Iterator[Code]:
    definition = document.definition
    if isinstance(definition, Script):
        yield Code(definition, ())
    elif isinstance(definition, Workflow):
        for index, job in enumerate(definition.jobs):
            if isinstance(job, ScriptedJob):
                yield Code(job, ("jobs", index))


def with_code(document: Document, files: CodeFiles) -> Document:
    """A text that is there already stays, as in an export."""
    read = [
        (code, files[code.owner.path])
        for code in code_in(document)
        if code.owner.path and code.owner.path in files and not code.text
    ]
    if not read:
        return document
    owners = {
        code.at: code.owner.model_copy(update={code.owner.code_key: file.text})
        for code, file in read
    }
    definition = document.definition
    if isinstance(definition, Workflow):
        jobs = [owners.get(("jobs", index), job) for index, job in enumerate(definition.jobs)]
        definition = definition.model_copy(update={"jobs": jobs})
    elif isinstance(script := owners[()], Script):
        definition = script
    return replace(document, definition=definition, code={code.key: file for code, file in read})
