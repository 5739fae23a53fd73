"""The plain schema says of each key what a form needs to know."""

import pytest

from headrace.definitions.jobs import JOB_TYPES
from headrace.definitions.kinds.registry import KINDS
from headrace_api.authoring.form_schema import shape_of

MODELS = KINDS | JOB_TYPES


@pytest.mark.parametrize(
    ("model", "key", "expected"),
    [
        ("bash", "script", {"language": "bash", "main": True}),
        ("bash", "timeout", {"format": "duration", "main": None}),
        ("query", "connection", {"names": "Connection", "main": True}),
        ("query", "limit", {"type": "integer", "default": 1000}),
        ("excel", "file", {"names": "File"}),
        ("http", "json", {"type": None, "language": "json"}),
        ("Connection", "password", {"secret": True}),
        ("Container", "idle_timeout", {"default": "30m"}),
        ("Script", "connection", {"only_with": {"language": ["sql", "prql"]}}),
        ("Workspace", "timezone", {"format": "time-zone", "default": "UTC"}),
    ],
)
def test_a_key_is_described_by_its_model(model, key, expected):
    shape = shape_of(MODELS[model]).properties[key].model_dump(mode="json")
    assert {keyword: shape[keyword] for keyword in expected} == expected


def within(shape):
    yield shape
    parts = [*(shape.properties or {}).values(), *(shape.choices or []), shape.items, shape.values]
    for part in filter(None, parts):
        yield from within(part)


def test_what_a_key_names_exists():
    named = {part.names for model in MODELS.values() for part in within(shape_of(model))}
    assert named <= {*KINDS, "Job", "Column", "Member", "TableId", None}


def test_a_source_lists_its_kinds_with_their_keys():
    source = shape_of(MODELS["sync"]).properties["source"]
    kinds = {each.name: each for each in source.ends}
    assert (kinds["job"].marks, kinds["job"].keys, kinds["job"].job_keys) == (["job"], ["job"], [])
    assert source.ends[-1].name == "database"
    assert {key for each in source.ends for key in each.keys} == set(source.properties)


def test_a_trigger_lists_its_kinds_with_all_of_its_keys():
    trigger = shape_of(KINDS["Workflow"]).properties["events"].items
    assert {key for each in trigger.ends for key in each.keys} == set(trigger.properties)


@pytest.mark.parametrize("job", ["sync", "excel"])
def test_exclusions_name_the_choices_and_keys_that_a_load_has(job):
    shape = shape_of(MODELS[job])
    known = {*shape.properties, *(f"mode:{mode}" for mode in shape.properties["mode"].enum)}
    for key, end in shape.properties.items():
        known |= {f"{key}:{kind.name}" for kind in end.ends or []}
        known |= {f"{key}.{part}" for part in end.properties or []}
    assert {name for choice, rest in shape.exclusions.items() for name in (choice, *rest)} <= known
