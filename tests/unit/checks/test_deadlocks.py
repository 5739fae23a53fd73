import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace.checks.graphs import groups
from headrace.definitions.kinds.registry import from_body, to_body
from headrace_api.definition_store.yaml_export import to_yaml
from tests.unit.definitions.samples import (
    catalog_of,
    definitions,
    only_problem,
    problems,
    workflow,
)


def needing(name, other, keys="", cron=None, type="wait", head="", before=""):
    head += f"schedules: [{{cron: '{cron}'}}]\n" if cron else ""
    jobs = f"{before}- {{name: j, type: {type}, workflow: {other}, {keys}}}"
    return workflow(jobs, head, name) + "---\n"


NIGHT, MORNING = "0 2 * * *", "0 6 * * *"
SKIPPED = "- {name: first, type: bash, script: x, if: '#{1 > 2}'}\n"


@pytest.mark.parametrize(
    "text",
    [
        needing("a", "b") + needing("b", "a"),
        needing("a", "b", cron=NIGHT) + needing("b", "a", cron=NIGHT),
        needing("a", "b", cron="*/5 * * * *") + needing("b", "a", cron=MORNING),
        needing("a", "b", cron="0 0 * * mon") + needing("b", "a", cron="0 0 1 * *"),
        needing("a", "b", "offset: 4h", NIGHT) + needing("b", "a", cron=MORNING),
        needing("a", "b", "offset: -1d", NIGHT) + needing("b", "a", "offset: 1d", NIGHT),
        needing("a", "b", "offset: 1d", NIGHT) + needing("b", "a", cron=NIGHT),
        needing("a", "b", cron=NIGHT)
        + needing("b", "a", cron="0 11 * * *", head="timezone: Asia/Tokyo\n"),
        needing("a", "b", cron=NIGHT, type="workflow") + needing("b", "a"),
        needing("a", "b", "after: first, when: finished", before=SKIPPED) + needing("b", "a"),
    ],
)
def test_workflows_that_wait_for_each_other_are_refused(text):
    problem = only_problem(text)
    assert "a → b → a" in problem or "b → a → b" in problem
    assert 'an "offset" such as -1d' in problem


@pytest.mark.parametrize(
    "text",
    [
        needing("a", "b", "offset: -1d") + needing("b", "a"),
        needing("a", "b", "offset: -1s", NIGHT) + needing("b", "a", cron=NIGHT),
        needing("a", "b", cron=NIGHT) + needing("b", "a", cron=MORNING),
        needing("a", "b", "offset: 3h", NIGHT) + needing("b", "a", cron=MORNING),
        needing("a", "b", "offset: -2d", NIGHT) + needing("b", "a", "offset: 1d", NIGHT),
        needing("a", "b", cron=NIGHT, type="workflow") + needing("b", "a", "offset: -1d"),
        needing("a", "b", "if: '#{1 > 2}'") + needing("b", "a"),
        needing("a", "b", "after: first", before=SKIPPED) + needing("b", "a"),
        needing("a", "b", "optional: true, timeout: 1m") + needing("b", "a"),
    ],
)
def test_workflows_may_wait_for_each_others_earlier_runs_or_only_sometimes(text):
    assert problems(text) == []


def test_a_broken_schedule_in_a_loop_is_reported_as_that():
    assert "five fields" in only_problem(needing("a", "b", cron="x") + needing("b", "a"))


def test_the_workflow_that_closes_a_loop_of_stored_ones_is_refused_at_its_job():
    stored = catalog_of(needing("a", "b", cron=NIGHT) + needing("b", "c", type="workflow"))
    problem = only_problem(needing("c", "a"), stored)
    assert problem.startswith('f:4: workflow "c" waits for itself, in a loop: c → a → b → c')
    assert "T02:00 could never end" in problem


def test_stored_workflows_that_are_now_refused_still_open_and_export_and_say_what_to_change():
    ignoring = workflow("- {name: j, type: bash, script: 'echo ${d:-x}'}", "params: {d: a}\n")
    bodies = [
        to_body(each) for each in definitions(needing("a", "b") + needing("b", "a") + ignoring)
    ]
    assert [from_body(body).name for body in bodies] == ["a", "b", "w"]
    loop, default = problems(to_yaml(bodies))
    assert "Remove one of these jobs" in loop
    assert 'Set value="${d}" first' in default


def chain(length):
    links = (needing(f"w{n}", f"w{n + 1}", type="workflow") for n in range(length))
    return "".join(links) + workflow("- {name: j, type: bash, script: x}", name=f"w{length}")


def test_workflows_nest_twenty_deep_and_no_more():
    assert problems(chain(20)) == []
    assert 'workflow "w0" nests workflows more than 20 deep: w0 → w1' in only_problem(chain(21))


NAMES = st.sampled_from("abcdef")


@given(st.dictionaries(NAMES, st.lists(NAMES, max_size=3)))
def test_a_group_holds_the_names_that_reach_each_other(graph):
    reach = {name: {name} for name in graph}
    for _ in graph:
        for name, others in graph.items():
            reach[name].update(*(reach.get(other, ()) for other in others))
    expected = {frozenset(b for b in reach[a] if a in reach[b]) for a in graph}
    assert sorted(map(sorted, groups(graph))) == sorted(map(sorted, expected))
