import pytest

from tests.support.stack import Stack


@pytest.fixture(scope="session")
def fragile_stack():
    with Stack(lease="4s", drain_grace="2s") as running:
        yield running


@pytest.fixture
def stack(fragile_stack):
    """A stack that tests may break, with a short lease."""
    fragile_stack.wait_until_ready()
    return fragile_stack
