import pytest

from tests.unit.definitions.samples import (
    catalog_of,
    headed,
    job,
    only_problem,
    problems,
    workflow,
)

CATALOG = catalog_of(
    """\
kind: Workspace
params: {inbox: "s3://lake/in"}
---
{kind: Connection, name: db, url: "postgresql://db/shop"}
""",
    secrets={"key"},
)
WRITER = """\
- name: export
  type: sync
  source: {connection: db, table: orders}
  target: {file: "${inbox}/${yyyymmdd}.csv"}
"""


@pytest.mark.parametrize(
    "keys",
    [
        "file: inbox/",
        "file: '${inbox}/**/*.csv', pool: near, poll_interval: 5m, if: '#{Event.data.size > 0}'",
        "file: 'sftp://host/~/out/_SUCCESS'",
    ],
)
def test_a_trigger_takes_files_in_any_place(keys):
    assert problems(headed(f"events:\n  - {{{keys}}}"), CATALOG) == []


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("file: a/, type: b", 'has "file", so it cannot have "type"'),
        ("type: b, poll_interval: 5s", 'cannot have "poll_interval"'),
        ("file: a/, pool: near", "no executor looks for uploads"),
        ("file: 's3://*/a'", "has a * in its bucket"),
        ("file: 's3://lake/${yyyymmdd}/*'", "has a date"),
        ("file: 's3://lake/#{Event.id}'", "reads Event"),
        ("file: 's3://lake/${secret.key}'", 'reads the secret "key"'),
        ("file: a/}\n  - {file: a/, poll_interval: 5s", "and so its looks"),
    ],
)
def test_a_trigger_on_files_that_could_not_work_is_refused(keys, cause):
    assert cause in only_problem(headed(f"events:\n  - {{{keys}}}"), CATALOG)


def test_a_workflow_cannot_be_triggered_by_its_own_target():
    looping = workflow(WRITER, "events: [{file: 's3://lake/in/*.csv'}]\n")
    assert 'takes what job "export" writes' in only_problem(looping, CATALOG)
    assert problems(looping.replace("*.csv", "*.json"), CATALOG) == []


def test_a_wait_takes_a_sound_pattern_in_any_place():
    assert problems(job("file: s3://lake/in/*.csv", "wait"), CATALOG) == []
    assert "** within a name" in only_problem(job("file: in/a**", "wait"), CATALOG)
