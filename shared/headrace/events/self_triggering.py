"""Ends the loop of a workflow that writes files which match its own trigger.

Nothing says who wrote a file. But in such a loop, files arrive only while the workflow is at work.
So after a long chain of such arrivals, the new files wait until it has been idle for a while. A
file that arrives in that time shows that they come from elsewhere.
"""

from datetime import datetime, timedelta

from pydantic import BaseModel

SUSPECT = 20
"""The length from which each round waits for a pause, four times as long as the last."""
CERTAIN = SUSPECT + 4


class Chain(BaseModel):
    """Rounds of runs, each started by files that arrived while earlier runs were at work."""

    length: int = 0
    has_started: bool = False
    """Runs have been started since the last round was counted."""
    counted_at: datetime | None = None

    @property
    def is_suspect(self) -> bool:
        return self.length >= SUSPECT

    @property
    def is_loop(self) -> bool:
        return self.length >= CERTAIN

    def note_arrival(self, now: datetime, interval: timedelta, *, during_work: bool) -> None:
        """A burst of files counts once in each `interval`."""
        if not during_work:
            self.length = 0
        elif self.has_started and not (self.counted_at and now - self.counted_at < interval):
            self.length, self.has_started, self.counted_at = self.length + 1, False, now

    def allows_runs(self, now: datetime, interval: timedelta, worked_at: datetime | None) -> bool:
        """`worked_at` is when the workflow was last at work."""
        if self.is_loop or not self.is_suspect:
            return not self.is_loop
        pause: timedelta = 2 * interval * 4 ** (self.length - SUSPECT)
        return worked_at is None or now - worked_at >= pause
