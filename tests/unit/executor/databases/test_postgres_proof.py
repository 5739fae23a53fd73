import pytest

from headrace_executor.databases.postgres.proof import fate
from headrace_executor.errors import JobError

THEN = {"id": "7", "reset": "10", "replayed": "300", "written": "5000", "time": "1000"}
CALM = {"reset": "10", "replayed": "300", "last_replayed": ""}


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ({"status": "committed"}, "yes"),
        ({"status": "aborted"}, "no"),
        ({"status": ""}, "maybe"),
        ({"status": "committed", "replayed": ""}, "yes"),  # restarted cleanly
        ({"status": "committed", "reset": "1001", "replayed": "5100"}, "yes"),
        ({"status": "committed", "reset": "1001", "replayed": "4000"}, "no"),  # another has its id
        ({"status": "in progress", "reset": "1001", "replayed": "4000"}, "no"),
        ({"status": "committed", "reset": "1200", "replayed": "9000"}, "maybe"),  # twice, perhaps
        ({"status": "committed", "reset": "1001", "replayed": ""}, "maybe"),
        ({"status": "committed", "reset": "3", "replayed": "5100", "last_replayed": "1001"}, "yes"),
    ],
)
def test_a_status_is_believed_only_if_it_is_of_the_same_transaction(now, expected):
    assert fate(THEN, CALM | now) == expected


def test_an_open_transaction_is_asked_about_again():
    with pytest.raises(JobError, match="still open"):
        fate(THEN, CALM | {"status": "in progress"})
