"""Scopes for tests, written as briefly as a workflow file would."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from headrace.definitions.fields import Language
from headrace.definitions.sections.parameters import Parameter, long_form
from headrace.results.models import Column, Output, Table
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Given, Layers, Scope, Upstream


def layers(input=None, job=None, **declared):
    return Layers(
        input={
            name: given if isinstance(given, Given) else Given(text=given)
            for name, given in (input or {}).items()
        },
        job=job or {},
        **{
            layer: {name: Parameter(**long_form(value)) for name, value in params.items()}
            for layer, params in declared.items()
        },
    )


def scope(at="2024-03-01T02:30", timezone="UTC", **more):
    names = [layer for layer in Layers.model_fields if layer in more]
    params = layers(**{layer: more.pop(layer) for layer in names})
    return Scope(
        workspace_id="ws-1",
        workflow="sales",
        workflow_id="wf-1",
        plan_time=datetime.fromisoformat(at).replace(tzinfo=ZoneInfo(timezone)),
        timezone=timezone,
        params=params,
        **more,
    )


def in_job(**more):
    """`job` names a layer in `scope`, so the job's name is set here."""
    return scope(run_id="run-1", **more).model_copy(update={"job": "load"})


def given(**texts):
    return {"input": texts, "workflow": {name: {} for name in texts}}


def returned(value, changed=None):
    return Upstream(state="succeeded", output=Output(value=value, changed=changed))


def queried(rows, **flags):
    columns = [Column(name="name", type="text"), Column(name="n", type="int4")]
    first = Output(value=rows[0][0] if rows else None)
    table = Table(columns=columns, rows=rows, **flags)
    return Upstream(state="succeeded", output=first, table=table)


def text(template, language=Language.TEXT, within=None, **more):
    return Renderer(within or scope(**more)).render(template, language)


def failure(template, language=Language.TEXT, **more):
    with pytest.raises(TemplateError) as raised:
        text(template, language, **more)
    return raised.value
