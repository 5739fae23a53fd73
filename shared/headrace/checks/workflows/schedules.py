"""Checks that the keys of each schedule fit together, and that it ever fires."""

from collections.abc import Iterator
from datetime import UTC, datetime

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.checks.kinds.calendars import check_calendar
from headrace.definitions.hints import OnlyWith
from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path, listed, quoted
from headrace.definitions.sections.schedule import Schedule
from headrace.schedules.cron import read_cron
from headrace.schedules.errors import ScheduleError
from headrace.schedules.timetable import Timetable

BELONGS_TO = {
    key: mark.values
    for key, field in Schedule.model_fields.items()
    for mark in field.metadata
    if isinstance(mark, OnlyWith)
}
EVER = datetime.min.replace(tzinfo=UTC)
# A check has no clock. A cron with no start is checked from a year whose holidays are known.
LATELY = datetime(2025, 1, 1, tzinfo=UTC)


def check_schedules(
    document: Document, workflow: Workflow, known: KnownDefinitions
) -> Iterator[Finding]:
    places: dict[str, int] = {}
    for index, schedule in enumerate(workflow.schedules):
        rules = ScheduleRules(document, workflow, index, known)
        yield from rules.findings()
        first = places.setdefault(schedule.known_as, index) if rules.is_whole else index
        if first != index:
            line = document.line_of(("schedules", first))
            same = "has the same name as" if schedule.name else "fires at the same times as"
            advice = "Rename one of them" if schedule.name else "Keep one of them"
            yield rules.says((), f"{same} the one on line {line}", advice)


class ScheduleRules:
    def __init__(
        self, document: Document, workflow: Workflow, index: int, known: KnownDefinitions
    ) -> None:
        self.document, self.known = document, known
        self.schedule: Schedule = workflow.schedules[index]
        self.at: Path = ("schedules", index)
        self.title = f"schedule {quoted(self.schedule.name) if self.schedule.name else index + 1}"
        self.is_whole = not document.has_gaps_in(*self.at)
        settings = known.catalog.workspace
        self.zone = workflow.timezone or (settings.timezone if settings else "UTC")

    def findings(self) -> Iterator[Finding]:
        found = [*self._keys(), *self._cron(), *self._expiry()]
        yield from found
        yield from self._calendar()
        if self.is_whole and not found:
            yield from self._firing()

    def says(self, key: Path, message: str, advice: str = "") -> Finding:
        return Finding(self.at + key, f"{self.title} {message}", advice=advice)

    def _lacks(self, key: str) -> bool:
        return self.document.lacks(*self.at, key)

    def _keys(self) -> Iterator[Finding]:
        schedule, frequency = self.schedule, self.schedule.frequency
        if self._lacks("frequency"):
            return
        for key, frequencies in BELONGS_TO.items():
            value = getattr(schedule, key)
            if frequency not in frequencies and value != Schedule.model_fields[key].default:
                message = f'is {frequency}, but "{key}" goes only with {listed(frequencies)}'
                yield self.says((key,), message, 'Remove it, or change the "frequency"')
            elif value == []:
                yield self.says((key,), f'has no "{key}", so it never fires', "List at least one")
        if frequency == "cron" and schedule.cron is None and not self._lacks("cron"):
            yield self.says((), 'needs "cron"', 'Write five fields, such as cron: "30 2 * * *"')
        if frequency != "cron" and schedule.start is None and not self._lacks("start"):
            advice = "Write a local date and time, such as start: 2027-01-04T02:30"
            yield self.says((), 'needs "start", which gives its time of day', advice)

    def _cron(self) -> Iterator[Finding]:
        if self.schedule.cron is not None:
            try:
                read_cron(self.schedule.cron)
            except ScheduleError as error:
                yield Finding((*self.at, "cron"), f"in {self.title}, {error}")

    def _expiry(self) -> Iterator[Finding]:
        start, expires = self.schedule.start, self.schedule.expires
        if start and expires and expires < start:
            yield self.says(("expires",), "expires before its start", 'Move "expires" or "start"')

    def _calendar(self) -> Iterator[Finding]:
        name = self.schedule.calendar
        if name and name not in self.known.catalog.calendars:
            yield self.known.missing((*self.at, "calendar"), f"{self.title} uses", "Calendar", name)
        elif not name and self.schedule.on_holiday != "skip" and not self._lacks("calendar"):
            advice = 'Name a Calendar in "calendar"'
            yield self.says(("on_holiday",), 'has "on_holiday" but no "calendar"', advice)

    def _firing(self) -> Iterator[Finding]:
        schedule = self.schedule
        plain = Timetable(schedule.model_copy(update={"calendar": None}), self.zone, None)
        if next(plain.plan_times(EVER), None) is None:
            why = "it expires before its first time" if schedule.expires else "no date matches it"
            yield self.says((), f"never fires: {why}")
        elif calendar := self._valid_calendar():
            # One that ends may well have only holidays: those fires go on record as skipped.
            try:
                first = EVER if schedule.start else LATELY
                next(Timetable(schedule, self.zone, calendar).plan_times(first), None)
            except ScheduleError as error:
                advice = 'Change its days, its calendar or its "on_holiday"'
                yield self.says(("calendar",), f"never fires: {error}", advice)

    def _valid_calendar(self) -> Calendar | None:
        calendar = self.known.catalog.calendars.get(self.schedule.calendar or "")
        if calendar is None or self.known.has_gaps("Calendar", calendar.name):
            return None
        return None if any(check_calendar(calendar, "")) else calendar
