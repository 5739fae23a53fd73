"""An executor dies while it writes files. A unit test kills it at every step."""

import contextlib

import pytest

from tests.faults.services.test_commits import RETRY, Pool, history
from tests.integration.loading.test_file_targets import export, numbers_in
from tests.support.tripwire import MAY_COMMIT, Tripwire

SECOND_COPY = rb"(?i)x-amz-copy-source: \S+00002\.csv"
LARGE = "select n, repeat('x', 1000) as text from generate_series(1, 9000) n"


@pytest.fixture
def pool(stack):
    with Tripwire(stack.broker_url) as broker, contextlib.ExitStack() as cleanup:
        yield Pool(stack, broker, cleanup)


@pytest.fixture
def lake(api, folder_in):
    folder = folder_in("s3")
    with Tripwire(folder.server.endpoint) as folder.wire:
        api.apply(folder.connection(options={"endpoint": folder.wire.url}))
        yield folder


def test_a_commit_that_dies_between_two_files_is_completed(api, warehouse, pool, lake):
    keys = {"pool": pool.name, "retry": RETRY}
    parts = {"path": lake.path("a.csv"), "file_rows": 1, "mode": "overwrite", "keys": keys}
    api.run_jobs(export(**parts))
    sprung = lake.wire.once(SECOND_COPY, pool.replace)
    run = api.run_jobs(export(**parts, sql="select generate_series(7, 9)"))
    assert sprung.is_set()
    assert (history(run), numbers_in(lake.read_all())) == ([("succeeded", "yes")], [[7], [8], [9]])


@pytest.mark.wide
def test_an_upload_that_dies_is_aborted_though_no_retry_comes(api, warehouse, pool, lake):
    sprung = lake.wire.once(rb"partNumber=2", pool.replace)
    run = api.run_jobs(export(lake.path("a.csv"), LARGE, keys={"pool": pool.name}))
    assert sprung.is_set()
    assert (history(run), lake.names()) == ([("failed", "no")], [])
    assert "Uploads" not in lake.server.client.list_multipart_uploads(Bucket=lake.bucket)


@pytest.mark.wide
@pytest.mark.parametrize("name", ["out/a.csv", "out/"])
def test_files_whose_executor_dies_once_it_may_commit_are_published(
    api, warehouse, pool, place, name
):
    def after_staging():
        sprung.append(pool.broker.once(MAY_COMMIT, pool.replace))
        return True

    sprung = [pool.broker.once(rb'"decision":', after_staging)]
    keys = {"pool": pool.name, "retry": RETRY}
    run = api.run_jobs(export(place.path(name), format="csv", keys=keys))
    assert sprung[1].is_set()
    assert history(run) == [("succeeded", "yes")]
    assert numbers_in(place.read_all()) == [[1, 2, 3, 4, 5]]
