import pytest

from tests.integration.cli.shell import Headrace


@pytest.fixture
def headrace(api, tmp_path):
    """The command, in an empty folder and a workspace of the test's own."""
    with Headrace(tmp_path, url=api.url, token=api.token, workspace=api.workspace) as command:
        yield command


@pytest.fixture
def offline(tmp_path):
    """The command, where no stack runs."""
    with Headrace(tmp_path) as command:
        yield command
