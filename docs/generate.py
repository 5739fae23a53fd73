"""Writes the JSON Schema, the reference's tables, the Python classes and the chart's job types.

Run it after changing a model or a setting: python docs/generate.py
"""

import json
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import ByteSize
from pydantic.fields import FieldInfo

from headrace.definitions.ends.source import Source
from headrace.definitions.ends.target import Target
from headrace.definitions.fields import Language, Model, format_duration, keys_of
from headrace.definitions.jobs import JOB_TYPES
from headrace.definitions.jobs.http import Poll
from headrace.definitions.jobs.job import Job, Retry
from headrace.definitions.jobs.load import ColumnMapping
from headrace.definitions.jobs.notify import Attachment
from headrace.definitions.jobs.sync import Incremental
from headrace.definitions.json_schema import json_schema
from headrace.definitions.kinds.cluster import Toleration
from headrace.definitions.kinds.project import Project
from headrace.definitions.kinds.registry import KINDS
from headrace.definitions.kinds.workspace import Defaults
from headrace.definitions.sections.alert import Alert
from headrace.definitions.sections.check import Check, RowLimits
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.sections.replication_slot import ReplicationSlotLimits
from headrace.definitions.sections.schedule import Repeat, Schedule
from headrace.definitions.sections.spark import Size
from headrace.definitions.sections.trigger import EventTrigger
from headrace.definitions.sections.upstream import Upstream
from headrace.sdk.class_source import classes_source
from headrace.service import settings

DOCS = Path(__file__).parent
SECTION = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
CHART_SCHEMA = DOCS.parent / "deploy/helm/headrace/values.schema.json"
CLASSES = DOCS.parent / "shared/headrace/sdk/classes.py"
CHART_TYPES = re.compile(r'("types": \{.*?"enum": )\[.*?\]', re.DOTALL)
PAGES = ("definitions.md", "job-keys.md", "settings.md")
PARTS = (
    Parameter,
    Schedule,
    Repeat,
    EventTrigger,
    Upstream,
    Alert,
    Defaults,
    Toleration,
    Check,
    RowLimits,
)
JOB_PARTS = (
    ReplicationSlotLimits,
    Job,
    Retry,
    Poll,
    Attachment,
    Source,
    Target,
    ColumnMapping,
    Incremental,
    Size,
)
MODELS = {**KINDS, "Project": Project, **{part.__name__: part for part in (*PARTS, *JOB_PARTS)}}
WORDS = {
    str: "text",
    int: "whole number",
    float: "number",
    bool: "true or false",
    timedelta: "duration",
    datetime: "date and time",
    time: "time of day",
}
SERVICES = {
    "api": settings.ApiSettings,
    "scheduler": settings.SchedulerSettings,
    "supervisor": settings.SupervisorSettings,
    "executor": settings.ExecutorSettings,
}
# `up` and the command load no model of settings, which would slow their start.
OTHER_SETTINGS = [
    (
        "URL",
        "command",
        "",
        "The address of the Headrace to talk to, such as `https://headrace.example.com`. "
        "[Without it](command.md#which-headrace-it-talks-to), the command uses the server that "
        "you signed in to with `headrace login`, or else the one that `headrace up` runs here.",
    ),
    (
        "TOKEN",
        "command",
        "",
        "The [token](../operate/security.md#tokens) that the command signs in with. Set "
        "`HEADRACE_URL` too, or the token goes to the local stack. Without it, the command uses "
        "the token that `headrace login` or `headrace up` saved, but only for the server that "
        "issued it.",
    ),
    (
        "WORKSPACE",
        "command",
        "`default`",
        "The [workspace](../start/glossary.md#workspace) that the command works in. The option "
        "`-w NAME` overrides it, and may stand before or after the subcommand.",
    ),
    (
        "DATA",
        "`up`, command",
        "",
        "The local stack's [data folder](../operate/running.md#the-data-folder). Default: "
        "`/var/lib/headrace` as root, else `~/.local/share/headrace`.",
    ),
    (
        "DOWNLOADS",
        "`up`",
        "",
        "Where [fetched servers](../operate/running.md#servers) are unpacked. Default: "
        "`/var/cache/headrace` as root, else `~/.cache/headrace`.",
    ),
]


def generated() -> dict[Path, str]:
    pages = {
        page: SECTION.sub(lambda m: m[1] + section(m[2]) + m[3], page.read_text(encoding="utf-8"))
        for page in (DOCS / "reference" / name for name in PAGES)
    }
    schema = json.dumps(json_schema(), indent=1) + "\n"
    others = {CHART_SCHEMA: chart_schema(), CLASSES: classes_source()}
    return pages | {DOCS / "headrace.schema.json": schema} | others


def chart_schema() -> str:
    types = json.dumps(sorted(name for name, model in JOB_TYPES.items() if model.has_runner))
    return CHART_TYPES.sub(lambda found: found[1] + types, CHART_SCHEMA.read_text("utf-8"))


def settings_table() -> str:
    readers: dict[tuple[str, str, str], list[str]] = {}
    for service, model in SERVICES.items():
        for name, field in model.model_fields.items():
            meaning = meaning_of(field)
            readers.setdefault((name.upper(), default(field), meaning), []).append(service)
    rows = [
        (name, ", ".join(services), value, meaning)
        for (name, value, meaning), services in readers.items()
    ]
    lines = (
        f"| `{settings.PREFIX}{name}` | {' | '.join(cells)} |"
        for name, *cells in sorted(rows + OTHER_SETTINGS)
    )
    return "\n".join(["| Variable | For | Default | Meaning |", "|---|---|---|---|", *lines, ""])


def section(name: str) -> str:
    if name == "settings":
        return settings_table()
    if name != "job types":
        return table(MODELS[name], without={"kind"})
    return "\n".join(
        f"### `{word}`\n\n{table(model, without=common_keys(model))}"
        for word, model in JOB_TYPES.items()
    )


def common_keys(model: type[Model]) -> set[str]:
    """Those of every job, but for any to which this type gives a meaning of its own."""
    own, common = keys_of(model), keys_of(Job)
    return {"type"} | {key for key in common if own[key].description == common[key].description}


def table(model: type[Model], without: set[str]) -> str:
    rows = [row(key, field) for key, field in keys_of(model).items() if key not in without]
    head = ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
    return "\n".join([" ".join(str(model.__doc__).split()), "", *head, *rows, ""])


def row(key: str, field: FieldInfo) -> str:
    value = " or ".join(dict.fromkeys(shapes(field.annotation)))
    if any(isinstance(mark, Language) for mark in field.metadata):
        value += " †"
    return f"| `{key}` | {value} | {default(field)} | {meaning_of(field)} |"


def meaning_of(field: FieldInfo) -> str:
    """On one line, as a row of a table must be."""
    return " ".join((field.description or "").split())


def shapes(annotation: Any) -> Iterator[str]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        yield ", ".join(f"`{word}`" for word in parts)
    elif origin in (list, dict):
        yield "list" if origin is list else "mapping"
    elif parts:
        yield from (shape for part in parts for shape in shapes(part))
    elif isinstance(annotation, type) and issubclass(annotation, Model):
        words = re.sub(r"\B(?=[A-Z])", " ", annotation.__name__).lower()
        page = "job-keys.md" if annotation in JOB_PARTS else "definitions.md"
        yield f"[{words}]({page}#{words.replace(' ', '-')})"
    elif getattr(annotation, "__name__", "") == "JsonValue":
        yield "any"
    elif isinstance(annotation, type) and annotation in WORDS:
        yield WORDS[annotation]


def default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if isinstance(value, timedelta):
        return f"`{format_duration(value)}`"
    if isinstance(value, ByteSize):
        return f"`{value.human_readable().replace('.0', '')}`"
    if isinstance(value, Model) or value in (None, "", [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content, encoding="utf-8")
