"""Writes `classes.py` from the models. Editors and type checkers need the classes spelt out."""

import json
import textwrap
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BeforeValidator, JsonValue
from pydantic.fields import FieldInfo

from headrace.definitions import fields, times
from headrace.definitions.fields import Model, format_duration, keys_of
from headrace.definitions.hints import Names
from headrace.definitions.jobs.load import as_mapping
from headrace.definitions.sections.parameters import long_form
from headrace.sdk.models import MODELS, TAGS, argument_for

HEAD = '''"""A class for each kind of definition, job type and section.

`python docs/generate.py` writes this file from the models in `headrace.definitions`.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal
from zoneinfo import ZoneInfo

from headrace.sdk.models import MODELS
from headrace.sdk.parts import Definition, Job, Part
'''
CLASSES = {model: name for name, model in MODELS.items()}
BASES = {"kind": "Definition", "type": "Job"}
PLAIN: dict[object, list[str]] = {
    str: ["str"],
    int: ["int"],
    float: ["float"],
    bool: ["bool"],
    timedelta: ["dt.timedelta", "str", "float"],
    date: ["dt.date", "str"],
    datetime: ["dt.date", "str"],
    time: ["dt.time", "str"],
    NoneType: [],
}
SHORT_FORMS: dict[object, list[str]] = {
    long_form: ["str", "float", "dt.date", "None"],
    as_mapping: ["str"],
    times.parse_weekday: ["str"],
}
ALSO = {
    "call": ["Callable[..., object]"],
    "cpu": ["str"],
    "initial": ["float", "dt.date"],
    "lookback": ["float", "dt.timedelta"],
    "path": ["PathLike[str]"],
    "timezone": ["ZoneInfo"],
    "value": ["float", "dt.date"],
}
"""What the keys of these names take, besides what their models say."""


def classes_source() -> str:
    names = "".join(f'    "{name}",\n' for name in sorted(MODELS))
    classes = ("\n".join(class_lines(name, model)) + "\n" for name, model in MODELS.items())
    return "\n\n".join([f"{HEAD}\n__all__ = [\n{names}]\n", *classes])


def class_lines(name: str, model: type[Model]) -> Iterator[str]:
    tag = next(iter(TAGS.get(model, ())), "")
    yield f"class {name}({BASES.get(tag, 'Part')}):"
    yield docstring(model.__doc__ or "")
    yield f'\n    _model = MODELS["{name}"]\n'
    for key, field in keys_of(model).items():
        if key != tag:
            types = [*types_of(field.annotation, field.metadata), *ALSO.get(key, ())]
            # A schedule's is evident from its `cron`.
            is_required = field.is_required() and key != "frequency"
            written = union(types) if is_required else f"{union([*types, 'None'])} = None"
            yield f"    {argument_for(key)}: {written}"
            if meaning := f"{field.description or ''}{default_of(field)}".strip():
                yield docstring(meaning)


def types_of(annotation: Any, marks: list[Any], *, is_item: bool = False) -> list[str]:
    """What may be given, which is more than what the model holds."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation is JsonValue:
        return ["Any"]
    if origin is Annotated:
        return types_of(parts[0], [*marks, *parts[1:]], is_item=is_item)
    if origin in (Union, UnionType):
        return [each for part in parts for each in types_of(part, marks, is_item=is_item)]
    readers = [mark.func for mark in marks if isinstance(mark, BeforeValidator)]
    names = [mark for mark in marks if isinstance(mark, Names)]
    if origin in (list, dict):
        items = types_of(parts[-1], names, is_item=True)
        alone = items if fields.as_list in readers or times.with_ranges_listed in readers else []
        whole = f"Iterable[{union(items)}]" if origin is list else f"Mapping[str, {union(items)}]"
        return [whole, *alone]
    short_forms = [each for reader in readers for each in SHORT_FORMS.get(reader, ())]
    if origin is Literal:
        return short_forms or [f"Literal[{', '.join(map(json.dumps, parts))}]"]
    if annotation in CLASSES:
        return [CLASSES[annotation], *short_forms]
    if annotation is str and names:
        return ["str", *(mark.kind for mark in names if mark.kind in (*MODELS, "Job"))]
    is_value = annotation is str and is_item and fields.as_text in readers
    return ["str", "float"] if is_value else PLAIN.get(annotation, ["Any"])


def union(types: list[str]) -> str:
    return " | ".join(dict.fromkeys(types))


def default_of(field: FieldInfo) -> str:
    value = field.default
    if field.is_required() or isinstance(value, Model) or not value:
        return ""
    return f" Default: `{format_duration(value) if isinstance(value, timedelta) else value}`."


def docstring(text: str) -> str:
    escaped = " ".join(text.split()).replace("\\", "\\\\").replace('"""', r"\"\"\"")
    ending = " " * escaped.endswith('"')
    lines = textwrap.fill(f'"""{escaped}{ending}"""', 96, break_long_words=False)
    return textwrap.indent(lines, "    ")
