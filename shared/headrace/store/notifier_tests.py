"""A notifier's test is a row among the alerts. It carries its URL, and goes once it is tried."""

TEST = "test"
"""Its `when`."""
TEST_LANE = "(tests)"
"""In place of the notifier's name, so that tests and alerts do not wait for each other."""
