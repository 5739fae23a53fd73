import pytest

from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.kinds.registry import to_body
from tests.unit.checks.test_sync import problems

ENDS = {"source": {"connection": "a", "tables": "*"}, "target": {"connection": "b"}}


@pytest.mark.parametrize(
    ("keys", "mode"),
    [
        ({}, "overwrite"),
        ({"incremental": {"column": "n"}}, "upsert"),
        ({"mode": "append"}, "append"),
    ],
)
def test_tables_are_appended_only_if_the_job_says_so(keys, mode):
    job = SyncJob.model_validate({"name": "j", "type": "sync", **ENDS, **keys})
    assert SyncJob.model_validate(to_body(job)).mode == mode


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"mode": "upsert", "allow_empty": True, "max_parallel": 8}, None),
        ({"source": {"connection": "db", "tables": ["!a"]}}, "only patterns that leave"),
        ({"source": {"connection": "db", "tables": ["a.b.c"]}}, "is not a pattern"),
        ({"source": {"connection": "hive", "tables": ["a"]}}, "cannot use Hive"),
        ({"source": {"connection": "db", "table": "t"}}, 'goes with "tables"'),
        ({"target": {"connection": "db", "table": "t"}}, 'cannot have "table"'),
        ({"target": {"file": "out/${item}.csv"}}, None),
        ({"target": {"file": "out/"}}, 'one "file" for all'),
        ({"keys": "id"}, 'cannot have "keys"'),
    ],
)
def test_keys_that_fit_only_one_table_are_refused(keys, problem):
    source = {"connection": "db", "tables": ["*", "!a"], "where": "t = '${item}'"}
    found = problems(**{"source": source, "target": {"connection": "db", "schema": "raw_*"}} | keys)
    assert [problem in each for each in found] == [True] * bool(problem)
