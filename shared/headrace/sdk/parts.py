"""What the classes share: each takes its model's keys, and checks them as it is built."""

import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, ClassVar, NoReturn, dataclass_transform

from pydantic import ValidationError

from headrace.definitions.fields import Model, keys_of
from headrace.definitions.hints import Names
from headrace.definitions.parsing.error_messages import describe_within
from headrace.definitions.parsing.error_recovery import mistakes_in, models_in
from headrace.definitions.problems import Problem, listed, quoted
from headrace.definitions.spelling import did_you_mean, nearest_keyword
from headrace.sdk.call_sites import CallSite, Sources, call_sites
from headrace.sdk.calls import name_of_call
from headrace.sdk.models import TAGS, argument_for
from headrace.sdk.values import as_written, fixed

BUILT: ContextVar["list[Definition]"] = ContextVar("built")
"""While a file of definitions runs: all that it builds, whether it keeps them or not."""


class DefinitionError(ValueError):
    """An object was given keys that it cannot have. Each line names a file, a line and a cause."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


@dataclass_transform(kw_only_default=True, eq_default=False, frozen_default=True)
class Part:
    """A definition, a job, or a section of one. It cannot be changed."""

    _model: ClassVar[type[Model]]
    _sites: list[CallSite]
    _written: dict[str, Any]
    """By the keys of the YAML: plain data, and the parts that it holds."""

    def __init__(self, *unnamed: object, **given: Any) -> None:
        __tracebackhide__ = True  # pytest then shows the test's own line
        keys = {name: key for key in keys_of(self._model) for name in (key, argument_for(key))}
        state = vars(self)
        state.update(_sites=call_sites(sys._getframe(1)), _written=dict(TAGS.get(self._model, {})))
        title = (
            f"{type(self).__name__} {quoted(given['name'])}"
            if "name" in given
            else type(self).__name__
        )
        if unnamed:
            _refuse(self, [("", f"{title} takes its arguments by name, as in name=…")])
        faults = []
        for name, value in given.items():
            if name not in keys:
                faults.append(
                    (name, f"{title} has no argument {quoted(name)}.{_advice(self, name)}")
                )
                continue
            try:
                state[argument_for(keys[name])] = value = fixed(value)
                self._written[keys[name]] = _written(self, keys[name], value)
            except ValueError as error:
                faults.append((name, f"{quoted(name)} of {title} {error}"))
        if faults := faults or list(_mistakes(self, title)):
            _refuse(self, faults)
        if isinstance(self, Definition):
            BUILT.get([]).append(self)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(
            f"a {type(self).__name__} cannot be changed. Give {name}=… as you build it"
        )

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_")
        return f"{type(self).__name__}({', '.join(given)})"

    def __deepcopy__(self, memo: object) -> "Part":
        return self


class Definition(Part):
    """What `apply` saves: a workflow, a connection, or any other kind."""


class Job(Part):
    """A job of any type."""

    name: str


def plain(value: Any) -> Any:
    """With each part as the mapping that YAML would have."""
    if isinstance(value, Part):
        data = plain(value._written)
        if isinstance(path := data.get("path"), str) and os.path.isabs(path):  # noqa: PTH117
            data["path"] = os.path.relpath(
                path, "/"
            )  # `apply` knows the folder that it starts from
        return data
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def _written(part: Part, key: str, value: object) -> object:
    field = keys_of(part._model)[key]
    named = next((mark.kind for mark in field.metadata if isinstance(mark, Names)), None)

    def of_object(item: object) -> object:
        if key == "call" and callable(item):
            return name_of_call(item, {site.file for site in part._sites})
        if not isinstance(item, Part):
            raise ValueError(
                f"holds a {type(item).__name__}. A definition holds only text, numbers, dates,"
                " durations, lists and dicts"
            )
        if named == ("Job" if isinstance(item, Job) else item._model.__name__):
            return item._written["name"]
        if item._model in models_in(field.annotation):
            return item
        advice = (
            isinstance(item, Job) and f'. Its result is "${{jobs.{item.name}.output}}", or .table'
        )
        raise ValueError(f"cannot hold a {type(item).__name__}{advice or ''}")

    return as_written(value, of_object)


def _advice(part: Part, name: str) -> str:
    known = [key for key in keys_of(part._model) if key not in TAGS.get(part._model, ())]
    near = nearest_keyword(name, known)
    every = f" It takes {listed(map(argument_for, known), 'and')}"
    return did_you_mean(argument_for(near)) if near else every


def _mistakes(part: Part, title: str) -> Iterator[tuple[str, str]]:
    data = plain(part)
    try:
        part._model.model_validate(data)
    except ValidationError as error:
        for mistake in mistakes_in(error, part._model, data):
            key = argument_for(str(mistake.path[0])) if mistake.path else ""
            yield key, describe_within(title, mistake, data)


def _refuse(part: Part, faults: list[tuple[str, str]]) -> NoReturn:
    """Each fault is the argument that it is about, and a message."""
    __tracebackhide__ = True
    sources, site = Sources(), part._sites[0]
    lines = {name: argument.lineno for name, argument in sources.arguments(site).items()}
    raise DefinitionError(
        [Problem(site.file, lines.get(name) or sources.line(site), text) for name, text in faults]
    )
