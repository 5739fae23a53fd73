import pytest

from headrace.checks.validation import check
from headrace.definitions.catalog import Catalog
from headrace.definitions.kinds.registry import to_body
from headrace.definitions.parsing.loader import load
from headrace.portability.inline_secrets import seal
from headrace.portability.values_file import apply_values
from tests.unit.definitions.samples import name_for

DEFINITIONS = """\
{kind: Connection, name: dw, url: "postgresql://dev:dev-pw@localhost/dev", options: {a: b}}
---
{kind: Connection, name: crm}
---
{kind: Notifier, name: team, url: "json://localhost/dev"}
---
{kind: Cluster, name: big, master: "local[2]"}
---
{kind: Node, name: box, password: x, host_key: "SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s"}
---
{kind: Workspace}
---
kind: Workflow
name: w
params: {owner: ann, timezone: {value: UTC, constant: true}}
jobs: [{name: a, type: bash, script: "true"}]
"""
REQUIRED = "Connection/crm/url: https://crm.test\nNode/box: {host: box.test, user: etl}\n"


def applied(values):
    loaded = apply_values(load(DEFINITIONS, "f"), f"{values}\n{REQUIRED}", "values")
    problems = loaded.problems + check(loaded.documents, Catalog())
    return {each.definition.name: each.definition for each in loaded.documents}, problems


@pytest.mark.parametrize(
    ("line", "name", "expected"),
    [
        ("Connection/dw/user: etl", "dw", {"user": "etl"}),
        ("Connection/crm/token: t", "crm", {"url": "https://crm.test", "token": "t"}),
        ("Connection/dw/url.password: a/b", "dw", {"url": "postgresql://dev:a%2Fb@localhost/dev"}),
        (
            "Connection/dw/options.sslmode: require",
            "dw",
            {"options": {"a": "b", "sslmode": "require"}},
        ),
        ("Connection: {dw: {options: {a: c}}}", "dw", {"options": {"a": "c"}}),
        ("Connection/crm/headers.X-Env: prod", "crm", {"headers": {"X-Env": "prod"}}),
        ("Notifier/team/url: json://hooks.test/p", "team", {"url": "json://hooks.test/p"}),
        ("Cluster/big/master: spark://m:7077", "big", {"master": "spark://m:7077"}),
        ("Cluster/big/conf.spark.a.b: 4", "big", {"conf": {"spark.a.b": "4"}}),
        ("Node/box/port: 2222", "box", {"host": "box.test", "user": "etl", "port": 2222}),
        ("Workspace/timezone: Asia/Tokyo", "settings", {"timezone": "Asia/Tokyo"}),
        ("Workspace/defaults.timeout: 1h", "settings", {"defaults": {"timeout": "1h"}}),
        ("Workflow/w/max_active_runs: 3", "w", {"max_active_runs": 3}),
    ],
)
def test_a_values_file_sets_any_key_that_differs_between_workspaces(line, name, expected):
    definitions, problems = applied(line)
    assert problems == [] and expected.items() <= to_body(definitions[name]).items()


def test_a_whole_url_replaces_the_old_one_and_its_password_is_sealed():
    definitions, problems = applied("Connection/dw/url: postgresql://etl:p%40ss@prod/dw")
    sealed, secrets = seal(definitions["dw"], name_for)
    assert problems == [] and list(secrets.values()) == ["p@ss"]
    assert sealed.url == f"postgresql://etl:${{secret.{next(iter(secrets))}}}@prod/dw"


def test_a_parameter_goes_before_a_key_of_its_name():
    workflow = applied("Workflow/w/owner: bob")[0]["w"]
    assert (workflow.owner, workflow.params["owner"].value) == (None, "bob")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Connection/dw/url: etl@prod/hunter2", "must start with a scheme"),
        ("Connection/dw/url: postgresql://etl:hunter2/x@prod/dw", "a password with /"),
        ("Node/box/port: ssh", '"port"'),
        ("Workspace/defaults.timeot: 1h", 'Did you mean "timeout"?'),
        ("Connection/dw/ulr: x", 'Did you mean "Connection/dw/url"?'),
        ("Connection/dw/options: x", 'Did you mean "Connection/dw/options.NAME"?'),
        ("Connection/dw/name: other", "names no variable or key"),
        ("Connection/crm/url.password: hunter2", "names no variable or key"),
        ("Workflow/w/timezone: Asia/Tokyo", "names no variable or key"),
    ],
)
def test_a_bad_value_is_reported_on_its_own_line_and_shows_no_password(line, cause):
    [problem] = applied(line)[1]
    assert str(problem).startswith("values:1: ")
    assert cause in problem.message and "hunter2" not in problem.message


def test_a_required_key_that_no_value_gives_is_still_missed():
    loaded = apply_values(load(DEFINITIONS, "f"), "Node/box: {host: h, user: u}", "values")
    assert [(each.file, each.line) for each in loaded.problems] == [("f", 3)]


def test_empty_text_takes_an_optional_key_away():
    limited = load("{kind: Connection, name: dw, url: 'https://a.test', max_active_jobs: 2}", "f")
    loaded = apply_values(limited, 'Connection/dw/max_active_jobs: ""', "values")
    assert (loaded.problems, loaded.documents[0].definition.max_active_jobs) == ([], None)
