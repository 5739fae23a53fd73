"""Checks that the function of a job's `call` exists, and takes the arguments in its `with`."""

import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from importlib.util import decode_source

from headrace.checks.findings import Finding, job_title
from headrace.checks.validation import problem_of
from headrace.client.apply.ignored import ignored_among
from headrace.client.apply.project import LocalProject, shown
from headrace.client.apply.snapshot.left_out import excluded_by
from headrace.definitions.jobs.python import PythonJob
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path as Key
from headrace.definitions.problems import Problem, listed, quoted
from headrace.definitions.spelling import Speller
from headrace_cli.validation.python_modules import SCOPES, Function, Module, Modules
from headrace_cli.validation.python_syntax import python_fault

PACKAGE_FILES = ("pyproject.toml", "uv.lock", "requirements.txt")


class CallChecker:
    def __init__(self, project: LocalProject | None) -> None:
        self._project = project.folder if project else None
        self._modules = project and Modules(project.folder)
        self._is_excluded = excluded_by(project.model.exclude if project else [])
        self._faults: dict[Module, Problem | None] = {}

    def problems(self, document: Document, index: int, job: PythonJob) -> Iterator[Problem]:
        name, _, attribute = (job.call or "").partition(":")
        at, subject = ("jobs", index), job_title(document, index, job.name)
        start = Finding((*at, "call"), f"{subject} calls {quoted(job.call)}, but")
        modules = self._modules
        if not modules or not (module := modules.find(name)):
            yield from (problem_of(document, each) for each in self._no_module(start, name, job))
        elif fault := self._fault_in(module):
            yield fault
        elif not (found := modules.look_up(module, attribute.partition(".")[0])):
            known = [key for key, nodes in module.bindings.items() if isinstance(nodes[0], SCOPES)]
            word = attribute.partition(".")[0]
            message = f"{start.message} {shown(module.file)} has no {quoted(word)}"
            advice = f"It has {listed(sorted(known), 'and') or 'no functions'}"
            finding = replace(
                start, message=message, misspelt=(Speller(known), word), advice=advice
            )
            yield problem_of(document, finding)
        elif found.function and "." not in attribute and not document.has_gaps_in(*at, "with"):
            for each in misfits(found.function, job.with_, at, subject):
                yield problem_of(document, each)

    def _no_module(self, start: Finding, name: str, job: PythonJob) -> Iterator[Finding]:
        """It may also come from Python itself, a package, an uploaded file or the machine."""
        top, modules = name.partition(".")[0], self._modules
        own = modules and modules.find(top)
        is_regular = bool(own and not own.file.is_dir())
        mentioned = {*self._packages, *words_in(" ".join([*job.requirements, *job.files]))}
        if not is_regular and (
            top in sys.stdlib_module_names or (not own and top.lower() in mentioned)
        ):
            return
        misspelt = (
            Speller(modules.beside(name if own else top) if modules else []),
            name if own else top,
        )
        has_others = self._packages or job.requirements or job.files or job.node or job.image
        where = "the project has" if modules else "there is no project, and so"
        message = f"{start.message} {where} no module {quoted(name)}"
        # A folder with no __init__.py shares its name with installed packages, as google does.
        is_shared = own and not is_regular and top.lower() in self._prefixes
        if is_shared or (has_others and not own):
            message = f"{message}, so its environment must have it"
            yield replace(start, message=message, misspelt=misspelt, is_note=True)
            return
        advice = "Modules are found in the project's folder and in its src/"
        if not modules:
            advice = 'Put a headrace.yaml beside the code, or list its package in "requirements"'
        yield replace(start, message=message, misspelt=misspelt, advice=advice)

    def _fault_in(self, module: Module) -> Problem | None:
        if module not in self._faults:
            self._faults[module] = self._read(module)
        return self._faults[module]

    def _read(self, module: Module) -> Problem | None:
        assert self._project
        file, path = shown(module.file), module.file.relative_to(self._project).as_posix()
        if module.file.suffix != ".py":
            return None
        if ignored_among(self._project, [path]):
            return Problem(
                file, 1, "a job calls this module, but git ignores it, so it is not applied"
            )
        if self._is_excluded(path, False):
            return Problem(file, 1, 'a job calls this module, but "exclude" leaves it out')
        try:
            fault = python_fault(decode_source(module.file.read_bytes()))
        except (OSError, SyntaxError, ValueError) as error:
            return Problem(file, 1, f"a job calls this module, which cannot be read: {error}")
        if fault is None:
            return None
        told = (
            f"was not checked: {fault.doubt}"
            if fault.doubt
            else f"has a syntax error: {fault.message}"
        )
        return Problem(
            file, fault.line, f"a job calls this module, which {told}", bool(fault.doubt)
        )

    @cached_property
    def _listing(self) -> str:
        files = [self._project / each for each in PACKAGE_FILES] if self._project else []
        return "\n".join(each.read_text(errors="replace") for each in files if each.is_file())

    @cached_property
    def _packages(self) -> set[str]:
        """Every word of the project's lists of packages, which is more than their names."""
        return words_in(self._listing)

    @cached_property
    def _prefixes(self) -> set[str]:
        return {word.partition("_")[0] for word in self._packages if "_" in word}


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower().replace("-", "_")))


def misfits(function: Function, given: Collection[str], at: Key, subject: str) -> Iterator[Finding]:
    takes, name = function.args, f"{function.name}()"
    named = [each.arg for each in (*takes.args, *takes.kwonlyargs)]
    positional = [*takes.posonlyargs, *takes.args]
    needed = [each.arg for each in positional[: len(positional) - len(takes.defaults)]]
    needed += (k.arg for k, v in zip(takes.kwonlyargs, takes.kw_defaults, strict=True) if v is None)
    speller, meant = Speller(named), set()
    for key in (key for key in given if key not in named and not takes.kwarg):
        meant.add(speller.nearest(key))
        message = f"{subject} gives {quoted(key)}, which {name} does not take"
        advice = f"It takes {listed(named, 'and') or 'no argument by name'}"
        yield Finding((*at, "with", key), message, misspelt=(speller, key), advice=advice)
    for key in (key for key in needed if key not in meant):
        if key not in named:
            message = f"{subject} cannot give {quoted(key)}, which {name} takes only by position"
            yield Finding((*at, "call"), message, advice="Remove the / from its signature")
        elif key not in given:
            message = f"{subject} gives no {quoted(key)}, which {name} needs"
            yield Finding((*at, "call"), message, advice='Add it to "with"')
