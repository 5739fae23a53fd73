"""Records where a run's time went: every test in a file, and the slowest files on the screen."""

from collections import Counter, defaultdict

import pytest

REPORT = "test-durations.txt"
SHOWN = 10


class Durations:
    """A test's seconds include the start and the end of the servers that it was first to use."""

    def __init__(self):
        self.files = defaultdict(Counter)

    def pytest_runtest_logreport(self, report):
        file, _, test = report.nodeid.partition("::")
        self.files[file][test] += report.duration

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter, config):
        if not self.files:
            return
        totals = Counter({file: tests.total() for file, tests in self.files.items()})
        with (config.rootpath / REPORT).open("w") as report:
            for file, total in totals.most_common():
                print(f"{total:7.1f} s  {file}", file=report)
                for test, seconds in self.files[file].most_common():
                    print(f"{seconds:11.1f} s  {test}", file=report)
        if len(totals) > 1:
            terminalreporter.section(f"slowest files (every test is in {REPORT})")
            for file, total in totals.most_common(SHOWN):
                terminalreporter.line(f"{total:7.1f} s  {file}")
