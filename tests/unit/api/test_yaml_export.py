import pytest

from headrace.checks.validation import check
from headrace.definitions.catalog import Catalog
from headrace.definitions.kinds.registry import to_body
from headrace.definitions.parsing.loader import load
from headrace.portability.inline_secrets import seal
from headrace.portability.values_file import apply_values
from headrace_api.definition_store.yaml_export import portable, to_yaml
from tests.unit.definitions.samples import EVERYTHING, definitions, name_for, problems, workflow

STORED = [seal(each, name_for)[0] for each in definitions(EVERYTHING)]
PORTABLE = to_yaml(to_body(portable(each)) for each in STORED)
VALUES = """\
bucket: s3://lake
region: us
Workflow/daily-sales/region: eu
api_key: k3y
Script:
  cleanup: {cutoff: 2020-01-01}
Connection/warehouse/url.password: s3cr3t
Connection/crm/headers.Authorization: t0k3n
Notifier/oncall/url: json://hooks.example.com/h00k
"""


def with_file(values):
    return apply_values(load(PORTABLE, "f"), values, "values")


def test_an_export_reads_as_a_person_would_write_it():
    jobs = [{"script": "a\nb\n", "after": ["x"], "type": "bash", "name": "j"}]
    params = {"at": {"value": "18:00"}, "ok": {"value": "no"}, "file": {}}
    assert to_yaml([{"jobs": jobs, "params": params, "name": "w", "kind": "Workflow"}]) == (
        "kind: Workflow\nname: w\nparams:\n  at: '18:00'\n  ok: 'no'\n  file: {}\n"
        "jobs:\n  - name: j\n    type: bash\n    after: [x]\n    script: |\n      a\n      b\n"
    )


def test_export_then_load_changes_nothing():
    assert definitions(to_yaml(map(to_body, STORED))) == STORED


def test_a_portable_export_keeps_constants_expressions_and_required_parameters():
    *_, child, sales = definitions(PORTABLE)
    kept = {name: each.value for name, each in sales.params.items() if not each.unset}
    assert list(kept) == ["day", "batch", "schema"] and all(kept.values())
    assert to_body(child)["params"] == {"file": {}}
    assert "sealed." not in PORTABLE


def test_what_was_never_sealed_is_dropped_all_the_same():
    assert [portable(each) for each in definitions(EVERYTHING)] == definitions(PORTABLE)


def test_a_users_own_secret_stays_in_a_portable_export():
    [written] = definitions("kind: Connection\nname: c\nurl: https://h\ntoken: ${secret.mine}")
    assert portable(written) == written


def test_applying_a_portable_export_names_each_dropped_value():
    assert [problem.split('Put "')[1].split(":")[0] for problem in problems(PORTABLE)] == [
        "Workspace/bucket",
        "Connection/warehouse/url.password",
        "Connection/crm/headers.Authorization",
        "Notifier/oncall/url",
        "Script/cleanup/cutoff",
        "Workflow/daily-sales/region",
        "Workflow/daily-sales/api_key",
    ]


def test_a_values_file_restores_what_was_dropped():
    loaded = with_file(VALUES)
    assert loaded.problems + check(loaded.documents, Catalog()) == []
    assert [document.definition for document in loaded.documents] == definitions(EVERYTHING)


def test_values_still_apply_beside_a_job_that_cannot_be_read():
    jobs = "- {name: a, type: http, url: 'http://u:${unset.k}@h'}\n- {name: b, type: spark}"
    loaded = apply_values(load(workflow(jobs), "f"), "Workflow/w/k: x", "values")
    assert [p.line for p in loaded.problems + check(loaded.documents, Catalog())] == [5]


def test_a_password_given_for_a_url_arrives_exactly():
    warehouse = with_file(VALUES.replace("s3cr3t", "a/b@%41")).documents[1].definition
    assert list(seal(warehouse, name_for)[1].values()) == ["a/b@%41"]


def test_a_bad_value_is_reported_on_its_parameters_line():
    [problem] = check(with_file(VALUES.replace(": eu", ": asia")).documents, Catalog())
    assert PORTABLE.splitlines()[problem.line - 1] == "  region:"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("regoin: a", 'Did you mean "region"?'),
        ("file: a", 'Did you mean "Workflow/child/file"?'),
        ("company: a", "A constant cannot be set"),
        ("day: [a]", "needs one value"),
        ("Script/cleanup/cutoff: a", "given twice"),
    ],
)
def test_a_value_that_sets_nothing_is_an_error(line, cause):
    [problem] = with_file(VALUES + line).problems
    assert str(problem).startswith("values:10: ") and cause in problem.message
