import pytest

from tests.support.databases import EVERY


@pytest.fixture(params=EVERY)
def db(request, database):
    """An empty database of each kind in turn."""
    return database(request.param)
