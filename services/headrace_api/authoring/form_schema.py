"""The plain JSON Schema of definitions, from which forms are made: one way to write each value."""

import inspect
from collections.abc import Sequence
from dataclasses import asdict
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, Field, JsonValue
from pydantic.fields import FieldInfo

from headrace.definitions import fields, times
from headrace.definitions.ends.end import End, EndKind, parts_of_end
from headrace.definitions.fields import Language, Model, keys_of
from headrace.definitions.hints import Hint, Names, OnlyWith
from headrace.definitions.jobs import JOB_TYPES
from headrace.definitions.jobs.job import Job
from headrace.definitions.jobs.load import LoadJob, as_mapping
from headrace.definitions.sections.check import Check
from headrace.definitions.sections.month_days import ALL_DAYS, parse_month_day
from headrace.definitions.sections.parameters import long_form
from headrace.definitions.sections.trigger import EventTrigger
from headrace_api.authoring.load_exclusions import exclusions_of

Format = Literal[
    "duration", "local-date-time", "date", "month-day", "time", "time-zone", "lines", "code"
]
FORMATS: dict[object, Format] = {
    fields.parse_duration: "duration",
    fields.valid_zone: "time-zone",
    times.parse_offset: "duration",
    times.parse_date: "date",
    times.parse_time: "time",
    times.parse_first_moment: "local-date-time",
    times.parse_last_moment: "local-date-time",
    Hint.LINES: "lines",
    Hint.CODE: "code",
}
SHORT_FORMS: dict[object, str] = {long_form: "value", as_mapping: "from"}
TYPES: dict[object, Any] = {bool: "boolean", int: "integer", float: "number"}
TRIGGER_KINDS = {
    EndKind("file", "a new file", ("file",)): ["file", "pool", "poll_interval", "if", "params"],
    EndKind("event", "an event"): ["type", "source", "if", "params"],
}
CHECK_KINDS = {
    EndKind(rule, title, (rule,)): [*keys, rule, "warn", "name"]
    for rule, title, keys in (
        ("sql", "a query finds no bad rows", []),
        ("rows", "the number of rows is within limits", []),
        ("references", "a column's values are in another table", ["column"]),
        ("one_of", "a column has only certain values", ["column"]),
        ("unique", "columns are unique", []),
        ("not_null", "columns hold no NULL", []),
    )
}


class EndChoice(BaseModel, use_attribute_docstrings=True):
    """A kind of source, target, trigger or check."""

    name: str
    title: str
    marks: list[str]
    """An end that has one of these keys is of this kind. If none fits, it is of the last."""
    keys: list[str]
    """All the keys that it takes."""
    job_keys: list[str]
    """Keys of the job, such as `incremental`, that go only with the kinds that list them."""
    is_database: bool
    """Its `connection` is to a database."""


class Shape(BaseModel, use_attribute_docstrings=True):
    """A JSON Schema with no references, and with the keywords that a form needs."""

    type: Literal["object", "array", "string", "integer", "number", "boolean"] | None = None
    """Without one, it is any JSON value."""
    title: str | None = None
    description: str | None = None
    default: Any = None
    enum: list[str | int] | None = None
    format: Format | None = None
    """`code` is in the language that the key `language` beside it names."""
    properties: "dict[str, Shape] | None" = None
    required: list[str] | None = None
    items: "Shape | None" = None
    values: "Shape | None" = Field(default=None, serialization_alias="additionalProperties")
    choices: "list[Shape] | None" = Field(default=None, serialization_alias="anyOf")
    language: Language | None = None
    """It is a template in this language."""
    names: str | None = None
    """It is a name: of this kind of definition, or of a `Job` or a `Column`, or a `TableId`."""
    secret: bool | None = None
    main: bool | None = None
    """A form shows it from the start."""
    only_with: dict[str, list[str]] | None = None
    """It applies only while that key has one of these values."""
    short_form: str | None = None
    """A value may stand in place of this object, for this key of it."""
    ends: list[EndChoice] | None = None
    """Of a source, a target, a trigger or a check: the kinds that it may be of."""
    exclusions: dict[str, list[str]] | None = None
    """Of a load: for each choice, such as `source:file` or `mode:upsert`, the choices and the keys,
    such as `source.sql`, that cannot go with it."""


def shape_of(model: type[Model]) -> Shape:
    keys = keys_of(model)
    return Shape(
        type="object",
        title=model.__name__,
        description=inspect.getdoc(model),
        properties={key: _of_field(field) for key, field in keys.items()},
        # A form reads no `path`, so it needs the code itself.
        required=[
            key for key, each in keys.items() if each.is_required() or Hint.CODE in each.metadata
        ],
        ends=_ends_of(model),
        exclusions=exclusions_of(model) if issubclass(model, LoadJob) else None,
    )


def _ends_of(model: type[Model]) -> list[EndChoice] | None:
    if model is EventTrigger:
        kinds = TRIGGER_KINDS
    elif model is Check:
        kinds = CHECK_KINDS
    elif issubclass(model, End):
        kinds = {part.about: list(keys_of(part)) for part in parts_of_end(model)}
    else:
        return None
    return [EndChoice.model_validate(asdict(kind) | {"keys": keys}) for kind, keys in kinds.items()]


def _of_field(field: FieldInfo) -> Shape:
    shape = _of_type(field.annotation, field.metadata)
    shape.description = field.description or shape.description
    shape.main = field.is_required() or Hint.MAIN in field.metadata or None
    if isinstance(field.default, str | int | float):
        shape.default = field.default
    elif shape.format == "duration" and field.default and not field.is_required():
        shape.default = fields.format_duration(field.default)
    elif isinstance(field.default, list):
        shape.default = field.default or None
    for mark in field.metadata:
        if isinstance(mark, OnlyWith):
            shape.only_with = {mark.key: list(mark.values)}
    return shape


def _of_type(annotation: Any, marks: Sequence[Any]) -> Shape:
    origin, parts = get_origin(annotation), get_args(annotation)
    steps = [getattr(mark, "func", None) for mark in marks]
    if annotation is JsonValue or Language.JSON in marks:
        return Shape(language=Language.JSON)
    if parse_month_day in steps:
        return Shape(enum=[*ALL_DAYS], format="month-day")
    if origin is Annotated:
        return _of_type(parts[0], [*marks, *parts[1:]])
    if origin in (Union, UnionType):
        if set(parts) == set(JOB_TYPES.values()):
            return shape_of(Job)
        choices = [_of_type(part, marks) for part in parts if part is not NoneType]
        return Shape(choices=choices) if len(choices) > 1 else choices[0]
    if origin is list:
        return Shape(type="array", items=_of_type(parts[0], marks))
    if origin is dict:
        return Shape(type="object", values=_of_type(parts[1], marks))
    if origin is Literal:
        return Shape(type="string", enum=list(parts))
    if isinstance(annotation, type) and issubclass(annotation, Model):
        shape = shape_of(annotation)
        shape.short_form = next((SHORT_FORMS[s] for s in steps if s in SHORT_FORMS), None)
        return shape
    language = next((mark for mark in marks if isinstance(mark, Language)), None)
    named = (mark.kind for mark in marks if isinstance(mark, Names))
    return Shape(
        type=TYPES.get(annotation, "string"),
        format=next((form for sign, form in FORMATS.items() if sign in (*marks, *steps)), None),
        language=language,
        names=next(named, "File" if language and language.is_file else None),
        secret=Hint.SECRET in marks or None,
    )
