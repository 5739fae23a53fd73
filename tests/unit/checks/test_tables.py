import pytest

from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.kinds.registry import to_body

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
