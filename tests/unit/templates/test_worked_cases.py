"""The worked cases, as a preview answers them."""

import json
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from headrace.definitions.sections.parameters import Parameter
from headrace.templates.render.run_input import check_input, shown_params
from headrace.templates.scope import Given, Layers, Scope

CASES = json.loads((Path(__file__).parents[2] / "cases/expressions.json").read_bytes())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["template"][:70])
def test_a_preview_gives_what_the_case_expects(case):
    given = case.get("params", {})
    layers = Layers(
        input={name: Given(text=text) for name, text in given.items()},
        workflow={"case": Parameter(value=case["template"]), **dict.fromkeys(given, Parameter())},
    )
    zone = ZoneInfo(case["timezone"])
    scope = Scope(
        workspace_id="ws",
        workflow="sales",
        workflow_id="wf",
        plan_time=datetime.fromisoformat(case["plan_time"]).replace(tzinfo=zone),
        timezone=case["timezone"],
        params=layers,
    )

    texts, errors = shown_params(scope)

    assert check_input(layers) == []
    assert (texts.get("case"), len(errors)) == (case.get("expect"), int("error" in case)), errors
