"""Serves the JSON Schema of definitions: as people may write them, and plainly, for forms."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from pydantic import BaseModel

from headrace.definitions.fields import keys_of
from headrace.definitions.jobs import JOB_TYPES
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.json_schema import json_schema
from headrace.definitions.kinds.registry import KINDS
from headrace.portability.credentials import SECRET_NAME
from headrace_api.authoring.connection_tests import Sampled
from headrace_api.authoring.form_schema import Shape, shape_of
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import Who, needs

router = new_router("definitions")


class PlainSchema(BaseModel, use_attribute_docstrings=True):
    kinds: dict[str, Shape]
    jobs: dict[str, Shape]
    """By type. The `jobs` of a workflow's own schema have only the keys that all types share."""
    sampled: dict[str, list[str]]
    """By job type: the keys that `POST /sample` takes from such a job."""
    secret_keys: str
    """A regular expression, for any case. Headers and options so named are stored as secrets."""
    time_zones: list[str]


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"Factory", "localtime"})


@router.get("/schema")
@needs(Who.SIGNED_IN)
def read_schema() -> dict[str, Any]:
    """The JSON Schema of a file of definitions, with every way to write each value."""
    return json_schema()


@router.get("/schema/plain", response_model_exclude_none=True)
@needs(Who.SIGNED_IN)
def read_plain_schema() -> PlainSchema:
    """A JSON Schema for each kind and job type, with one way to write each value."""
    return PlainSchema(
        kinds={name: shape_of(kind) for name, kind in KINDS.items()},
        jobs={name: shape_of(job) for name, job in JOB_TYPES.items()},
        sampled={
            name: [key for key in keys_of(Sampled) if key in keys_of(job)]
            for name, job in JOB_TYPES.items()
            if issubclass(job, LoadJob)
        },
        secret_keys=SECRET_NAME.pattern.removeprefix("(?i)"),
        time_zones=time_zones(),
    )
