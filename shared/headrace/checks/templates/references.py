"""Checks that each reference in a template parses, and names something that it may read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.definitions.fields import SEALED_PREFIX, Language
from headrace.definitions.problems import Path, quoted
from headrace.definitions.spelling import Speller
from headrace.templates.analysis.linter import Lint, Mention, lint
from headrace.templates.dates.short_forms import is_business_date
from headrace.templates.parameter_layers import Declared
from headrace.templates.reference_forms import OBJECTS
from headrace.templates.scanner import scan
from headrace.templates.scope import Layers

ITEM = re.compile(r"(?<!\$)\$\{item\}")


@dataclass(frozen=True, slots=True)
class Template:
    text: str
    language: Language
    in_loop: bool = False
    has_response: bool = False
    in_parameter: bool = False
    number: bool = False
    has_page: bool = False
    alone: bool = False
    """It is a stored script's, apart from any job, so `${item}` may be its own variable."""


class ReferenceChecker:
    """Checks templates that see the same parameters. A repeated text is parsed once."""

    def __init__(self, layers: Layers, known: KnownDefinitions, *, sees_all: bool = True) -> None:
        """Without `sees_all`, some parameters could not be read, so no name counts as unknown."""
        self.layers, self._known, self.sees_all = layers, known, sees_all
        self._lints: dict[Template, tuple[Lint, list[Mention]]] = {}
        self._speller: Speller | None = None

    def lint(self, template: Template) -> Lint:
        return self._read(template)[0]

    def findings(self, template: Template, path: Path, subject: str) -> Iterator[Finding]:
        """Whether the jobs that it reads are upstream is left to the caller."""
        found, shadowed = self._read(template)
        for error in found.errors:
            yield Finding(path, f"in {subject}, {error}", error.offset)
        for name, offset in found.unknown if self.sees_all else ():
            yield self.unknown(name, Finding(path, f"{subject} reads {quoted(name)}", offset))
        for name, offset in shadowed:
            message = f"{subject} assigns {name}, but ${{{name}}} is the parameter of that name"
            advice = f"Rename the variable, or read it as ${name} or $${{{name}}}"
            yield Finding(path, message, offset, advice=advice)

    def secret_findings(self, template: Template, path: Path, subject: str) -> Iterator[Finding]:
        for name, offset in self.lint(template).secrets:
            if name in self._known.catalog.secrets:
                continue
            finding = self._known.missing(path, f"{subject} reads", "secret", name)
            if name.startswith(SEALED_PREFIX):
                advice = "Write the value again, or move definitions with `export --portable`"
                finding = replace(finding, misspelt=None, advice=advice)
            yield replace(finding, offset=offset)

    def calendar_findings(self, template: Template, path: Path, subject: str) -> Iterator[Finding]:
        for name, offset in _first_of_each(self.lint(template).calendars):
            if name not in self._known.catalog.calendars:
                finding = self._known.missing(path, f"{subject} reads", "Calendar", name)
                yield replace(finding, offset=offset)

    def unknown(self, name: str, start: Finding, what: str = "no parameter") -> Finding:
        if name.partition(".")[0] == "item":
            message = f'{start.message}, which is known only for each item of a "for_each"'
            return replace(start, message=message)
        if name in OBJECTS:
            return replace(start, message=f"{start.message}, which is no value: write {name}.NAME")
        if spelling := self._right_spelling(name):
            message = f"{start.message}, which is no parameter"
            return replace(start, message=message, advice=f"Write {spelling}")
        if is_business_date(name.lower()):
            advice = (
                f"For the business date, write ${{{name.lower()}}}; "
                "in an expression, put a date pattern in quotes"
            )
            return replace(start, message=f"{start.message}, which is no parameter", advice=advice)
        self._speller = self._speller or Speller([*Declared(self.layers), *OBJECTS])
        start = replace(start, misspelt=(self._speller, name))
        if self._known.offline and self._known.catalog.workspace is None:
            message = f"{start.message}, which is not in these files, so the workspace must have it"
            return replace(start, message=message, is_note=True)
        advice = 'Declare it under "params", or write $${ for the text ${'
        return replace(start, message=f"{start.message}, which is {what}", advice=advice)

    def _right_spelling(self, name: str) -> str | None:
        """For a name in the style of another tool, such as `loop.item` or `params.day`."""
        first, _, rest = name.partition(".")
        if first.lower() == "loop" and rest:
            key, dot, keys = rest.partition(".")
            if key in ("item", "current", "value"):
                return f"${{item{dot}{keys}}}"
            if key in ("index", "index0", "offset"):
                return "#{Loop.offset}, which counts from 0"
        if first in OBJECTS:
            return f"#{{{name}}}"
        if first in ("param", "params", "inputs", "vars") and rest in Declared(self.layers):
            return f"${{{rest}}}"
        prefix = {"job": "jobs", "secrets": "secret"}.get(first)
        is_whole = rest.endswith(".output") if prefix == "jobs" else rest
        return f"${{{prefix}.{rest}}}" if prefix and is_whole else None

    def _read(self, template: Template) -> tuple[Lint, list[Mention]]:
        if template not in self._lints:
            found = lint(
                template.text,
                template.language,
                self.layers,
                self._known.catalog.variable_format,
                in_loop=template.in_loop,
                has_response=template.has_response,
                has_page=template.has_page,
                in_parameter=template.in_parameter,
                number=template.number,
            )
            found.unknown, found.secrets = (
                _first_of_each(found.unknown),
                _first_of_each(found.secrets),
            )
            shadowed = self._shadowed(template, found)
            found.jobs, found.params = _first_of_each(found.jobs), _first_of_each(found.params)
            self._lints[template] = found, shadowed
        return self._lints[template]

    def _shadowed(self, template: Template, found: Lint) -> list[Mention]:
        """The parameters that a bash script reads as ${name}, and also assigns."""
        text, variable_format = template.text, self._known.catalog.variable_format
        if template.language is not Language.BASH or variable_format != "${}":
            return []
        read = [each for each in found.params if text.startswith(f"${{{each.name}}}", each.offset)]
        if template.in_loop and not template.alone and (item := ITEM.search(text)):
            read.append(Mention("item", item.start()))
        if not read:
            return []
        # Most files have no use for the bash reader, which takes time to load.
        from headrace.templates.quoting.bash import assigned_names

        declared = Declared(self.layers, in_loop=template.in_loop)
        assigned = assigned_names(scan(text, Language.BASH, declared, variable_format))
        return _first_of_each([each for each in read if each.name in assigned])


def _first_of_each(mentions: list[Mention]) -> list[Mention]:
    return sorted({each.name: each for each in reversed(mentions)}.values(), key=lambda m: m.offset)
