import itertools

import pytest

from tests.support.databases import Database, sync_job


@pytest.fixture
def database(request):
    """Makes an empty database of a kind."""
    numbers = itertools.count(1)
    return lambda kind: Database(request, kind, f"{kind}{next(numbers)}")


@pytest.fixture
def sync(api):
    """Runs a sync job. Gives its row count, or with `fails` its error."""

    def run(source, target, *, fails=False, **keys):
        run.last = api.run_jobs(sync_job(source, target, **keys))
        [job] = run.last["jobs"]
        error = job["attempts"][-1]["error"]
        assert job["state"] == ("failed" if fails else "succeeded"), error
        return error if fails else job["output"]

    return run
