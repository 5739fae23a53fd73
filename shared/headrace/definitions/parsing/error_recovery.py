"""Keeps what is valid in a definition with mistakes, so that the rest can still be checked."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import ValidationError

from headrace.definitions.fields import Model, keys_of
from headrace.definitions.jobs import JOB_TYPES
from headrace.definitions.jobs.job import Job
from headrace.definitions.kinds.registry import KINDS, Definition, WithParameters
from headrace.definitions.kinds.workflow import MOST_JOBS, Workflow
from headrace.definitions.problems import MOST_PROBLEMS, Path
from headrace.definitions.sections.alert import Alert
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.sections.schedule import Schedule
from headrace.definitions.sections.trigger import EventTrigger
from headrace.definitions.spelling import nearest_keyword

STAND_IN = "_"
STAND_IN_JOBS = [{"name": STAND_IN, "type": "bash"}]
# In these lists, a mistake leaves the other items, and the rest of its own, to be checked.
LISTED: dict[str, type[Model]] = {"schedules": Schedule, "events": EventTrigger, "alerts": Alert}

M = TypeVar("M", bound=Model)


@dataclass(frozen=True, slots=True)
class FieldError:
    path: Path
    cause: str
    """One of Pydantic's error types, or `tag` for a kind or type that is not known."""
    details: Mapping[str, Any] = field(default_factory=dict)


class ErrorRecovery:
    """Leaves out what is wrong, and records the mistakes and the gaps that they leave."""

    def __init__(self) -> None:
        self.mistakes: list[FieldError] = []
        self.gaps: set[Path] = set()

    def definition(self, data: object) -> Definition | None:
        if not isinstance(data, dict):
            self.mistakes.append(FieldError((), "model_type"))
            return None
        kind = self._tag(data, (), "kind", KINDS) or _evident_kind(data)
        if kind is None:
            return None
        data = {**_without_misspelt(data, "kind", KINDS[kind]), "kind": kind}
        if KINDS[kind] is not Workflow:
            return self.model(KINDS[kind], data, ())
        for name, model in LISTED.items():
            if isinstance(items := data.get(name), list) and len(items) <= MOST_PROBLEMS:
                data[name] = [self._item(model, item, (name, n)) for n, item in enumerate(items)]
        return self._workflow(data)

    def _item(self, model: type[M], data: object, path: Path) -> M:
        if isinstance(data, dict):
            return self.model(model, data, path)
        self.mistakes.append(FieldError(path, "model_type"))
        self.gaps.add(path)
        return model.model_validate(_stand_ins(model))

    def _workflow(self, data: dict[str, Any]) -> Workflow:
        key = next((key for key in data if key == "jobs"), None) or _meant_as(
            "jobs", data, Workflow
        )
        jobs = data.get(key)
        if not isinstance(jobs, list) or not jobs:
            return self.model(Workflow, data, ())
        workflow = self.model(Workflow, {**data, key: STAND_IN_JOBS}, ())
        if len(jobs) > MOST_JOBS:
            self.mistakes.append(FieldError((key,), "too_long", {"max_length": MOST_JOBS}))
        if len(jobs) > MOST_JOBS or key != "jobs":
            self.gaps.add(("jobs",))
            return workflow
        recovered = []
        for index, job in enumerate(jobs):
            recovered.append(self._job(job, ("jobs", index)))
            if len(self.mistakes) > MOST_PROBLEMS:
                self.gaps.add(("jobs",))
                break
        return workflow.model_copy(update={"jobs": recovered})

    def _job(self, data: object, path: Path) -> Job:
        if not isinstance(data, dict):
            self.mistakes.append(FieldError(path, "model_type"))
            self.gaps.add(path)
            return Job(name=STAND_IN, type=STAND_IN)
        if name := self._tag(data, path, "type", JOB_TYPES):
            model = JOB_TYPES[name]
            return self.model(model, {**_without_misspelt(data, "type", model), "type": name}, path)
        # Without its type, only the keys that every job has can be checked.
        common = {key: value for key, value in data.items() if key in keys_of(Job)}
        self.gaps.add((*path, "type"))
        return self.model(Job, {**common, "type": STAND_IN}, path)

    def _tag(
        self, data: dict[str, Any], path: Path, key: str, known: Collection[str]
    ) -> str | None:
        """The kind or type that is given, or clearly meant."""
        written = key if key in data else _meant_as(key, data, Job if path else Workflow) or key
        given = data.get(written)
        if written != key:
            self.mistakes.append(FieldError((*path, written), "extra_forbidden", {"meant": key}))
        if isinstance(given, str) and given in known:
            return given
        meant = nearest_keyword(given, known) if isinstance(given, str) else None
        self.mistakes.append(FieldError((*path, written), "tag", {"known": known, "meant": meant}))
        # spark_sql is near to sql, but its keys are not to be checked as those of sql.
        return meant if meant and (not path or abs(len(meant) - len(str(given))) < 2) else None

    def model(self, model: type[M], data: dict[str, Any], path: Path) -> M:
        data, first = dict(data), True
        while True:
            try:
                return model.model_validate(data)
            except ValidationError as error:
                mistakes = list(mistakes_in(error, model, data))
            if first:
                self.mistakes += [FieldError(path + m.path, m.cause, m.details) for m in mistakes]
            first = False
            if isinstance(data.get("params"), dict):
                data["params"] = dict(data["params"])
            for mistake in mistakes:
                self._leave_out(model, data, path, mistake)

    def _leave_out(
        self, model: type[Model], data: dict[str, Any], at: Path, mistake: FieldError
    ) -> None:
        key = str(mistake.path[0])
        if key not in keys_of(model):
            value, meant = data.pop(key), mistake.details.get("meant")
            if meant and meant not in data:
                data[meant] = value
        elif key == "params" and len(mistake.path) > 1 and issubclass(model, WithParameters):
            self.gaps.add(mistake.path[:2])
            if "[key]" in mistake.details:
                data[key].pop(mistake.path[1], None)
            elif mistake.path[1] in data[key]:
                data[key][mistake.path[1]] = Parameter(value="")
        else:
            self.gaps.add((*at, key))
            data.pop(key, None)
            if keys_of(model)[key].is_required():
                data[key] = _stand_in(model, key)


def mistakes_in(
    error: ValidationError, model: type[Model], data: dict[str, Any]
) -> Iterator[FieldError]:
    errors = error.errors(include_url=False, include_input=False)
    meant: dict[Path, str] = {}
    for found in errors[: MOST_PROBLEMS + 1]:
        if found["type"] == "extra_forbidden":
            *parent, key = found["loc"]
            if near := _nearest_key(str(key), _model_at(model, tuple(parent))):
                meant[found["loc"]] = near
    misspelt = {(*path[:-1], key) for path, key in meant.items()}
    for found in errors:
        path, details = found["loc"], dict(found.get("ctx", {}))
        if found["type"] == "missing" and path in misspelt:
            continue
        if found["type"] == "extra_forbidden":
            details = {"meant": meant.get(path), "known": keys_of(_model_at(model, path[:-1]))}
        elif len(path) > 2 and path[-1] == "[key]":
            path, details["[key]"] = path[:-1], True
        yield FieldError(path, found["type"], details)


def _model_at(model: type[Model], path: Path) -> type[Model]:
    for step in path:
        # Steps that are not keys of a model are names or positions in a collection of models.
        if model is not Parameter and step in keys_of(model):
            model = next(models_in(keys_of(model)[str(step)].annotation), model)
    return model


def models_in(annotation: Any) -> Iterator[type[Model]]:
    if get_origin(annotation) is None and isinstance(annotation, type):
        yield from [annotation] if issubclass(annotation, Model) else []
    for part in get_args(annotation):
        yield from models_in(part)


def _nearest_key(word: str, model: type[Model]) -> str | None:
    return nearest_keyword(word, keys_of(model))


def _meant_as(key: str, data: dict[str, Any], model: type[Model]) -> str:
    unknown = [word for word in data if word not in keys_of(model)][:10]
    return next((word for word in unknown if _nearest_key(word[:64], model) == key), "")


def _without_misspelt(data: dict[str, Any], key: str, model: type[Model]) -> dict[str, Any]:
    misspelt = None if key in data else _meant_as(key, data, model)
    return {word: value for word, value in data.items() if word != misspelt or not word}


def _evident_kind(data: dict[str, Any]) -> str | None:
    if data.get("kind") is not None:
        return None
    signs = {"jobs": "Workflow", "url": "Connection", "language": "Script"}
    return next((kind for key, kind in signs.items() if key in data), None)


def _stand_ins(model: type[Model]) -> dict[str, object]:
    required = (key for key, field in keys_of(model).items() if field.is_required())
    return {key: _stand_in(model, key) for key in required}


def _stand_in(model: type[Model], key: str) -> object:
    annotation = keys_of(model)[key].annotation
    if get_origin(annotation) is Literal:
        return get_args(annotation)[0]
    if get_origin(annotation) is None and (inner := next(models_in(annotation), None)):
        return _stand_ins(inner)
    return {"jobs": STAND_IN_JOBS, "when": "failed"}.get(key, STAND_IN)
