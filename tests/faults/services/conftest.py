import pytest

from tests.support.stack import Stack
from tests.support.waiting import eventually

LISTENING = """select count(*) from pg_stat_activity
    where query ~* '^(LISTEN|select$)' and application_name = 'headrace-scheduler'"""


@pytest.fixture(scope="session")
def fragile_stack():
    with Stack(lease="4s", drain_grace="2s") as running:
        yield running


@pytest.fixture
def stack(fragile_stack):
    """A stack that tests may break, with a short lease."""
    fragile_stack.wait_until_ready()
    return fragile_stack


@pytest.fixture
def second_scheduler(stack):
    with stack.serve("scheduler") as process:
        eventually(lambda: stack.sql(LISTENING) == [(2,)])
        yield process
