import pytest
from jsonschema import Draft202012Validator

from docs.generate import generated
from headrace.definitions.json_schema import json_schema
from headrace.definitions.parsing.loader import load
from tests.support.json_schema import schema_problems
from tests.unit.definitions.samples import EVERYTHING, job, scheduled

LOAD = "source: {connection: a, table: b}\ntarget: {connection: a, table: c}\n"


def schema_accepts(text):
    return not schema_problems(text)


def test_the_schema_is_a_valid_one():
    Draft202012Validator.check_schema(json_schema())
    assert schema_accepts(EVERYTHING + "---\n---\n[{kind: Workspace}]")


@pytest.mark.parametrize(
    ("text", "accepted"),
    [
        ("kind: Workspace\nparams: {a: 1, b: true, c: x, d: null, é.e: {value: 1.5}}", True),
        ("kind: Script\nname: 名前\nlanguage: SQL\ntext: 1\ntags: a", True),
        (job("script: true\nafter: a\nargs: [1, 2.5]\nenv:\ntimeout: 90\noptional: yes"), True),
        (job("use: a@3\nretry: {max: '3', backoff: 1.5, interval: 1m}"), True),
        (job("method: post\nexpect: 200\njson: {a: [1]}\nfor_each: '${a}'", "http"), True),
        (scheduled("{frequency: Weekly, weekdays: [Mon, friday], start: 2027-01-04 2:30}"), True),
        (scheduled("{frequency: monthly, days: [1, '15', Last], start: 2027-01-04}"), True),
        (scheduled("{cron: '@daily', expires: 2027/01/04}"), True),
        (job("workflow: a\noffset: -1d", "wait"), True),
        (job("notifier: a\nattach: [{job: b, format: CSV}]", "notify"), True),
        (job(LOAD + "columns: [id, 2027, {from: a, to: b}]", "sync"), True),
        (job(LOAD + "columns: [[id]]", "sync"), False),
        (job("notifier: a\nattach: [b]", "notify"), False),
        (scheduled("{start: 2027-01-04}"), False),
        (scheduled("{frequency: monthly, days: [32]}"), False),
        (scheduled("{frequency: weekly, weekdays: [1]}"), False),
        (scheduled("{frequency: daily, start: 04.01.2027}"), False),
        ("kind: Workspace\nparams: {a: {valu: 1}}", False),
        ("kind: Workspace\nparams: {a: [1]}", False),
        ("kind: Workspace\nname: a", False),
        ("kind: Cluster", False),
        ("kind: Connection\nname: a b\nurl: x", False),
        (job("scrpt: a"), False),
        (job("sql: a"), False),
        (job("retry: {max: many}"), False),
        (job("optional: perhaps"), False),
        (job("sql: a", "sql"), False),
        (job("method: fetch", "http"), False),
        (job("", "spark"), False),
    ],
)
def test_the_schema_and_the_loader_agree(text, accepted):
    assert schema_accepts(text) is accepted
    assert (load(text, "f").problems == []) is accepted


def test_the_published_schema_and_reference_are_current():
    for path, content in generated().items():
        assert path.read_text(encoding="utf-8") == content, "run: python docs/generate.py"
