import pytest

from tests.unit.definitions.samples import catalog_of, headed, only_problem, problems

WORKSPACE = catalog_of(
    """\
kind: Workspace
params:
  region: eu
  key: {value: "${secret.key}", masked: true}
  address: "https://${secret.key}@example.com"
  company: {value: acme, constant: true}
""",
    secrets={"key"},
)
PARAMS = (
    "{day: x, size: {type: number, value: 1}, zone: {value: a, choices: [a]}, company: {}, "
    "fixed: {value: x, constant: true}, token: {value: x, masked: true}, key: x}"
)


def triggered(keys, params=PARAMS):
    return headed(f"params: {params}\nevents:\n  - {{{keys}}}")


def test_a_trigger_reads_the_event_the_plan_time_and_the_workspaces_parameters():
    keys = (
        "type: orders.landed, source: shop, if: '#{Event.data.region == region}', params: "
        "{day: '${yyyymmdd}/#{Job.getPreviousWorkday(1, \"dd\")}', size: '#{Event.data.size}'}"
    )
    assert problems(triggered(keys), WORKSPACE) == []


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("source: shop", 'event trigger 1 needs "type"'),
        ("type: orders.*", "is matched exactly"),
        ("type: ''", "must not be empty"),
        ("type: a, if: Event.id == 1", "a condition must give true or false"),
        ("type: a, if: '#{Event.dta}'", 'Did you mean "Event.data"?'),
        ("type: a, if: '#{empty day}'", '"day", a parameter of the workflow. It sees only Event'),
        ("type: a, if: '#{Event.id == key}'", 'reads the masked parameter "key"'),
        ("type: a, if: '#{empty Env.get(Event.id)}'", 'reads the masked parameter "key"'),
        ("type: a, params: {day: '${secret.key}'}", 'reads the secret "key"'),
        ("type: a, params: {day: '${address}'}", 'reads the secret "key"'),
        ("type: a, params: {day: '${jobs.j.output}'}", "which does not exist yet"),
        ("type: a, params: {day: '#{Job.startTime}'}", "which does not exist yet"),
        ("type: a, if: \"#{empty Job.getCalendarNextWorkday('c', 1, 'd')}\"", "reads a calendar"),
        ("type: a, params: {dya: x}", 'does not declare. Did you mean "day"?'),
        ("type: a, params: {fixed: x}", "is a constant"),
        ("type: a, params: {company: x}", "is a constant"),
        ("type: a, params: {token: x}", "is masked"),
        ("type: a, params: {key: x}", "is masked"),
        ("type: a, params: {size: 2 * 3}", "must be a number"),
        ("type: a, params: {zone: b}", 'must be "a"'),
        ("type: a, params: {day: [x]}", "must be text"),
    ],
)
def test_a_trigger_that_the_scheduler_could_not_render_is_refused_on_its_line(keys, cause):
    problem = only_problem(triggered(keys), WORKSPACE)
    assert problem.startswith("f:5: ") and cause in problem


def test_a_trigger_sets_every_parameter_that_has_no_value():
    assert 'gives no value for "file"' in only_problem(triggered("type: a", "{file: {}}"))
    assert problems(triggered("type: a, params: {file: x}", "{file: {}}")) == []
