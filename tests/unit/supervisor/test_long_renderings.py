"""An `if` or `for_each` that is rendered between two steps."""

from types import SimpleNamespace

import pytest

from headrace.definitions.kinds.registry import from_body
from headrace.results.models import Output
from headrace.templates import scope_reader
from headrace.templates.scope import Scope, Upstream
from headrace_supervisor.state.job_conditions import render_at_length, rendered_in_step
from headrace_supervisor.state.step import ITEMS_IN_A_STEP, LongRendering, Step

pytestmark = pytest.mark.anyio


def job_with(**keys):
    job = {"name": "each", "for_each": "${jobs.list.output}", **keys}
    return from_body({"kind": "Workflow", "name": "w", "jobs": [job]}).jobs[0]


def after(listed):
    ids = {"workspace_id": "1", "workflow": "w", "workflow_id": "2"}
    jobs = {"list": Upstream(state="succeeded", output=Output(value=listed))}
    return Scope(**ids, plan_time="2026-03-01T00:00Z", jobs=jobs)


async def expanded(job, item, rendered=None):
    async def for_job(*_):
        return after([item] * (ITEMS_IN_A_STEP + 1)), None

    step = Step(None, None, {}, is_expansion=True, rendered=rendered)
    locked = SimpleNamespace(run=SimpleNamespace(plan=None))
    return await rendered_in_step(step, locked, job, {}, SimpleNamespace(for_job=for_job))


async def test_a_result_is_taken_only_if_the_job_and_what_it_read_are_the_same():
    job, other = (job_with(type="bash", script="true", pool=pool) for pool in "ab")
    long = await expanded(job, 1)
    long.result = render_at_length(long)
    assert set((await expanded(job, 1, long)).items) == {"1"}
    for changed in ((job, 2), (job, True), (other, 1)):
        again = await expanded(*changed, long)
        assert isinstance(again, LongRendering) and again.result is None


def test_the_targets_of_all_items_share_one_parse_of_a_result(monkeypatch):
    where = "id = #{JSONUtil.parse(Job.getNodeOutput('list'))[Loop.offset] % 100}"
    ends = {
        "source": {"connection": "a", "table": "t"},
        "target": {"connection": "b", "table": "t", "replace_where": where},
    }
    job, parse, parsed = (
        job_with(type="sync", mode="overwrite", **ends),
        scope_reader.parse_json,
        [],
    )
    monkeypatch.setattr(scope_reader, "parse_json", lambda *args: parsed.append(1) or parse(*args))
    assert len(render_at_length(LongRendering(job, after([*range(100)]))).items) == 100
    assert len(parsed) == 1
    assert (
        "same target for its items 1 and 101"
        in render_at_length(LongRendering(job, after([*range(101)]))).error
    )
