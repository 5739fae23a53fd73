"""Finds the other definitions that a model names, by the `Names` marks on its fields."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel

from headrace.definitions.hints import Names
from headrace.definitions.problems import Path

NOT_DEFINITIONS = ("Job", "Column", "File", "TableId")


class Use(NamedTuple):
    kind: str
    """A kind of definition, or `Member`."""
    written: str
    """The name, which may be a template."""
    path: Path


class _Field(NamedTuple):
    attribute: str
    key: str
    kind: str | None
    is_optional: bool


def marked_uses(model: BaseModel) -> Iterator[Use]:
    """Also the `uses` of the models that it holds."""
    for attribute, key, kind, is_optional in _fields(type(model)):
        value = getattr(model, attribute)
        if not value and (is_optional or value != ""):
            continue
        for path, item in _items(key, value):
            if kind:
                yield Use(kind, item, path)
            else:
                yield from (Use(use.kind, use.written, path + use.path) for use in item.uses())


def _items(key: str, value: Any) -> list[tuple[Path, Any]]:
    if isinstance(value, list):
        return [((key, index), item) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return [((key, name), item) for name, item in value.items()]
    return [((key,), value)]


@cache
def _fields(model: type[BaseModel]) -> list[_Field]:
    """Those that name a definition, or hold a model with such a field."""
    found = []
    for attribute, field in model.model_fields.items():
        kind = next((mark.kind for mark in field.metadata if isinstance(mark, Names)), None)
        if kind not in NOT_DEFINITIONS and (kind or _may_name(field.annotation)):
            found.append(_Field(attribute, field.alias or attribute, kind, field.default is None))
    return found


def _may_name(annotation: Any) -> bool:
    if get_origin(annotation) is None and isinstance(annotation, type):
        return issubclass(annotation, BaseModel) and bool(_fields(annotation))
    return any(map(_may_name, get_args(annotation)))
