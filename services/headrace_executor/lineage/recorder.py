"""Keeps what one attempt has read and written, for its outcome and for a follower's reports."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from headrace.broker.checks import CheckResult
from headrace.broker.lineage import Lineage, Progress
from headrace_executor.lineage.findings import Findings, Written, message_of
from headrace_executor.lineage.load_facts import LoadFacts
from headrace_executor.output.masking import Masker

SECONDS_BETWEEN_PROGRESS = 1.0
TABLES_IN_A_MESSAGE = 50


class LineageRecorder:
    def __init__(self, attempt: int, masker: Masker, report_due: asyncio.Event) -> None:
        self.on_success: Findings | None = None
        """What holds if the attempt succeeds. A runner sets it before it asks to commit."""
        self.kept: Sequence[Written] = ()
        """The writes that stay even if it fails."""
        self.stated: Findings | None = None
        """The job's `reads` and `writes`, which stand for all that is otherwise unknown."""
        self.load = LoadFacts()
        self._attempt, self._masker, self._report_due = attempt, masker, report_due
        self._worded: tuple[Findings, Lineage] | None = None
        self.untold_checks: list[CheckResult] = []
        """A follower's results, which go with its next commits."""
        self._untold: dict[str, Written] = {}
        self._is_following = self._is_timed = False
        self._next_progress = 0.0

    def of_success(self) -> Lineage | None:
        if (findings := self._findings()) is None:
            return None
        if not self._worded or self._worded[0] is not findings:
            self._worded = findings, message_of(findings, self._masker)
        return self._worded[1]

    def of_failure(self, *, has_written: bool) -> Lineage | None:
        """With `has_written`, it was checked after a write that could not be undone."""
        if self._untold and not self._is_following:
            self.on_success = self._take(len(self._untold))
            self.kept = self.on_success.writes
        if (findings := self._findings()) is None:
            return None
        meant = [each.dataset for each in findings.writes]
        kept = self.kept or (findings.writes if has_written else ())
        return message_of(replace(findings, writes=kept, unwritten=meant), self._masker)

    def committed(self, writes: Iterable[Written], *, follows: bool) -> None:
        """For a job that commits as it goes. A follower's commits are told while it runs."""
        for write in writes:
            if earlier := self._untold.get(write.dataset.name):
                write = replace(write, rows=(earlier.rows or 0) + (write.rows or 0))
            self._untold[write.dataset.name] = write
        self._is_following = follows
        if follows and self._untold and not self._is_timed:
            self._is_timed, wait = True, self._next_progress - time.monotonic()
            asyncio.get_running_loop().call_later(max(wait, 0), self._make_due)

    def succeed_with_commits(self) -> None:
        """They go in the outcome, as far as they fit."""
        self.on_success = self._take(TABLES_IN_A_MESSAGE)

    def due_progress(self) -> list[Progress]:
        return self.all_progress() if self._is_following and not self._is_timed else []

    def all_progress(self) -> list[Progress]:
        told = []
        while self._untold:
            self._next_progress = time.monotonic() + SECONDS_BETWEEN_PROGRESS
            lineage = message_of(self._take(TABLES_IN_A_MESSAGE), self._masker)
            checks, self.untold_checks = self.untold_checks, []
            told.append(Progress(attempt=self._attempt, lineage=lineage, checks=checks))
        return told

    def _findings(self) -> Findings | None:
        if self.on_success and self.stated:
            return replace(self.on_success, unknown=()) + self.stated
        return self.on_success or self.stated

    def _make_due(self) -> None:
        self._is_timed = False
        self._report_due.set()

    def _take(self, most: int) -> Findings:
        writes = [self._untold.pop(name) for name in [*self._untold][:most]]
        return Findings([source for each in writes for source in each.sources], writes)
