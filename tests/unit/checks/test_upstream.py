import pytest

from headrace.definitions.parsing.loader import load
from headrace.portability.trial import for_trial
from tests.unit.definitions.samples import catalog_of, only_problem, problems, workflow

JOB = "- {name: j, type: bash, script: x}"
CATALOG = catalog_of(
    "---\n".join(
        [
            workflow(JOB, name="fx"),
            workflow(JOB, "mode: continuous\n", "stream"),
            workflow(JOB, "upstream: {workflows: w}\n", "follower"),
            workflow("- {name: j, type: workflow, workflow: fx}", name="parent"),
        ]
    )
)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("upstream: {any: true}", 'needs "tables" or "workflows"'),
        ("upstream: {workflows: [fz]}", 'the workflow "fz", which does not exist'),
        ("upstream: {workflows: stream}", "is continuous and so never succeeds"),
        ("upstream: {tables: sales.orders}", "Write CONNECTION/SCHEMA.TABLE"),
        ("upstream: {tables: 'dw/raw.${x}'}", "takes no template or pattern"),
        ("upstream: {workflows: w}", "starts itself, in a loop: w → w"),
        ("upstream: {workflows: [fx, follower]}", "in a loop: w → follower → w"),
        ("upstream: {workflows: fx}\nmode: continuous", 'takes no "upstream"'),
        ("upstream: {workflows: fx}\nparams: {p: {}}", 'needs a value, as the workflow has "upstr'),
    ],
)
def test_an_upstream_that_cannot_work_is_refused(keys, message):
    assert message in only_problem(workflow(JOB, f"{keys}\n"), CATALOG)


def test_a_loop_may_pass_through_sub_workflows():
    runs_parent = "- {name: j, type: workflow, workflow: parent}"
    text = workflow(runs_parent, "upstream: {workflows: fx}\n")
    assert "w → parent → fx → w" in only_problem(text, CATALOG)
    assert problems(workflow(JOB, "upstream: {workflows: [fx, parent]}\n"), CATALOG) == []


def test_a_trial_leaves_upstream_out():
    loaded = load(workflow(JOB, "upstream: {workflows: fx}\n"), "w.yaml")
    [document] = for_trial(loaded, ["w"], ()).documents
    assert document.definition.upstream is None
