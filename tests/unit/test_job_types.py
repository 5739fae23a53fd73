"""The lists of job types agree with the models. A failure says what a new type still needs."""

from importlib.util import find_spec
from typing import Annotated, Literal

import pytest

from headrace.definitions.fields import Model, Text, Texts
from headrace.definitions.hints import Names
from headrace.definitions.jobs import JOB_TYPES, WITHOUT_RUNNER
from headrace.definitions.jobs.job import Job
from headrace.definitions.uses import Use
from headrace_executor.jobs import TYPES
from headrace_supervisor.jobs.registry import handlers
from tests.integration.jobs.test_conformance import MAKERS

WITH_RUNNER = sorted(name for name, model in JOB_TYPES.items() if model.has_runner)


def test_executors_take_the_types_that_have_a_runner():
    assert sorted(TYPES) == WITH_RUNNER, "List it in TYPES, in headrace_executor/jobs/__init__.py"


def test_the_supervisor_handles_the_other_types():
    handled = handlers(scopes=None, launcher=None)
    assert sorted(handled) == sorted(WITHOUT_RUNNER), "See headrace_supervisor/jobs/registry.py"


@pytest.mark.parametrize("name", WITH_RUNNER)
def test_a_type_has_a_runner_and_cases_of_conformance(name):
    assert find_spec(f"headrace_executor.jobs.{name}"), f"Write headrace_executor/jobs/{name}.py"
    assert name in MAKERS, "Add its cases to MAKERS, in tests/integration/jobs/test_conformance.py"


def test_a_new_model_uses_what_its_marked_fields_name():
    class End(Model):
        connection: Annotated[Text, Names("Connection")]

    class CopyJob(Job):
        type: Literal["copy"]
        ends: list[End]
        functions: Annotated[Texts, Names("Function")]
        node: Annotated[Text | None, Names("Node")] = None

    job = CopyJob(name="j", type="copy", after=["a"], ends=[{"connection": "db"}], functions="f")
    assert job.uses() == [
        Use("Connection", "db", ("ends", 0, "connection")),
        Use("Function", "f", ("functions", 0)),
    ]
    assert job.connection_names() == ["db"]
