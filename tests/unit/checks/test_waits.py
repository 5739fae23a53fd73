from datetime import timedelta

import pytest

from headrace.definitions.catalog import mentions
from headrace.definitions.kinds.registry import from_body, to_body
from tests.unit.definitions.samples import (
    catalog_of,
    definitions,
    job,
    only_problem,
    problems,
    workflow,
)

CATALOG = catalog_of(
    workflow("- {name: j, type: bash, script: x}", name="parent")
    + "---\n"
    + workflow("- {name: j, type: bash, script: x}", "mode: continuous\n", "stream")
)


@pytest.mark.parametrize(("offset", "hours"), [("-1d", -24), ("+1h30m", 1.5), ("-3600", -1)])
def test_an_offset_has_a_sign_which_is_stored(offset, hours):
    [written] = definitions(job(f"workflow: parent\noffset: {offset}", "wait"))
    assert from_body(to_body(written)).jobs[0].offset == timedelta(hours=hours)


@pytest.mark.parametrize(
    "keys", ["workflow: w\noffset: -1s", "workflow: parent", "until: 6:00", "until: $[hh24:mi]"]
)
def test_a_job_waits_for_a_time_an_earlier_run_of_its_own_or_any_other_workflow(keys):
    assert problems(job(keys, "wait"), CATALOG) == []


def test_the_workflow_that_is_waited_for_is_mentioned():
    assert mentions(*definitions(job("workflow: parent", "wait"))).workflows == {"parent"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("timeout: 1h", 'needs "workflow", "table", "until" or "file"'),
        ("job: j\nuntil: 6:00", 'a "job" but no "workflow"'),
        ("workflow: parent\njob: k", 'job "k", which the workflow "parent" does not have'),
        ("workflow: parent\ntable: dw/a.b", "has both"),
        ("workflow: parent\nuntil: 6:00", "has both"),
        ("until: 6:00\noffset: -1d", 'an "offset" but no "workflow"'),
        ("table: sales.orders", "is not CONNECTION/SCHEMA.TABLE"),
        ("until: tomorrow", "must be a time of day"),
        ("workflow: w", "waits for its own workflow"),
        ("workflow: w\noffset: yesterday", "must be a duration"),
        ("workflow: parnet", 'Did you mean "parent"?'),
        ("workflow: stream", "continuous and never ends"),
    ],
)
def test_a_wait_that_could_not_end_is_refused(keys, cause):
    assert cause in only_problem(job(keys, "wait"), CATALOG)


def test_no_job_runs_a_continuous_workflow():
    assert "never ends" in only_problem(job("workflow: stream", "workflow"), CATALOG)


@pytest.mark.parametrize(
    ("a_needs", "b_needs", "is_loop"),
    [
        ("early", "early", False),
        ("early", "late", False),
        ("late", "early", False),
        ("late", "late", True),
        ("late", "wait", True),
    ],
)
def test_two_workflows_may_wait_for_each_others_earlier_jobs(a_needs, b_needs, is_loop):
    def waiting(name, other, needed):
        jobs = (
            "- {name: early, type: bash, script: x}\n"
            f"- {{name: wait, type: wait, workflow: {other}, job: {needed}, after: early}}\n"
            "- {name: late, type: bash, script: x, after: wait}"
        )
        return workflow(jobs, name=name)

    found = problems(waiting("a", "b", a_needs) + "---\n" + waiting("b", "a", b_needs), CATALOG)
    assert ["in a loop" in str(each) for each in found] == [True] * is_loop
