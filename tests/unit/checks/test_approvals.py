import pytest

from headrace.definitions.catalog import Catalog, mentions
from tests.unit.definitions.samples import definitions, job, only_problem, problems

CATALOG = Catalog(members={"ada", "ben@example.com"})


@pytest.mark.parametrize("keys", ["", "approvers: ada", "approvers: [ben@example.com]\nnotify: []"])
def test_an_approval_needs_no_key(keys):
    assert problems(job(keys, "approval"), CATALOG) == []


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("approvers: [adda]", 'not a member of this workspace, or is disabled. Did you mean "ada"'),
        ("approvers: [operator]", 'For a role, write "role"'),
        ("approvers: []", "approvers"),
        ("role: boss", "operator"),
        ("notify: oncall", 'the notifier "oncall", which does not exist'),
        ("table: totals", 'shows the table of the job "totals", which does not exist'),
        ("text: ${nothing}", "nothing"),
    ],
)
def test_what_an_approval_names_must_be_there(keys, cause):
    assert cause in only_problem(job(keys, "approval"), CATALOG)


def test_a_notifier_that_an_approval_names_is_in_use():
    assert mentions(*definitions(job("notify: oncall", "approval"))).notifiers == {"oncall"}


def test_a_workflow_has_at_most_a_hundred_and_a_continuous_one_none():
    jobs = ", ".join(f"{{name: a{number}, type: approval}}" for number in range(101))
    assert "more than 100 approval" in only_problem(f"{{kind: Workflow, name: w, jobs: [{jobs}]}}")
    kept = "{kind: Workflow, name: w, mode: continuous, jobs: [{name: a, type: approval}]}"
    assert "cannot be an approval" in only_problem(kept)
