"""The days, and the times of each, that a cron expression names.

cronsim reads the fields. The instants are ours, as its rule for a skipped time is another.
"""

import re
from datetime import date, datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

from headrace.schedules.clock import EPOCH, instant, is_steady
from headrace.schedules.errors import ScheduleError
from headrace.schedules.quartz import WEEK, five_fields, named_weekdays

SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
FIELDS = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day of the month": "1 to 31, or L for the last",
    "month": "1 to 12, or jan to dec",
    "day of the week": "0 to 7, where both are Sunday, or sun to sat",
}
YEAR = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
NAMED_RANGE = re.compile(r"([a-z]{3})-([a-z]{3})(?:/([1-9]))?")
TO_SUNDAY = re.compile(r"(?<![^,])([1-6])-0(?![^,/])")
NUMBERED_RANGE = re.compile(r"(?<![^,])([0-9]{1,2})-([0-9]{1,2})(?![^,])")
NUMBERED_WEEKDAY = re.compile(r"(?<![#/0-9])[0-9]|/")


class Cron:
    def __init__(self, expression: str) -> None:
        from cronsim import CronSim, CronSimError

        fields = SHORTHANDS.get(expression.lower(), expression).split()
        if len(fields) != len(FIELDS):
            problem = f"a cron expression has five fields ({', '.join(FIELDS)}), not {len(fields)}"
            raise ScheduleError(f"{problem}. {_advice(fields)}" if 5 < len(fields) < 8 else problem)
        fields = _plain(fields)
        try:
            self._fields = CronSim(" ".join(fields), EPOCH)
        except (CronSimError, TypeError, AssertionError):
            raise ScheduleError(_fault(fields)) from None
        self._minute, self._hour = fields[:2]

    def is_on(self, day: date) -> bool:
        return day.month in self._fields.months and self._fields.match_day(day)

    def instants(self, day: date, zone: ZoneInfo) -> tuple[int, ...]:
        return _instants(self._minute, self._hour, day, zone)

    def in_words(self) -> str:
        words = self._fields.explain()
        return words[0].lower() + words[1:]


@lru_cache(maxsize=4096)
def read_cron(expression: str) -> Cron:
    return Cron(expression)


def _plain(fields: list[str]) -> list[str]:
    """Without `?`, and without ranges that pass the end of the week or year, as `fri-mon` does."""
    minute, hour, day, month, weekday = fields
    if day == "?" and NUMBERED_WEEKDAY.search(weekday):
        start = f"{minute} {hour} * {month}"
        raise ScheduleError(
            "the cron expression has Quartz's ?, and Quartz counts weekdays from 1 for Sunday. "
            f'If that is meant, write "{start} {named_weekdays(weekday)}". '
            f'If 1 is Monday, write "{start} {weekday}"'
        )
    day, weekday = ("*" if each == "?" else each for each in (day, weekday))
    weekday = TO_SUNDAY.sub(r"\1-7", weekday)
    hour, month, weekday = _split(hour, 0, 23), _split(month, 1, 12), _split(weekday, 0, 7)
    return [minute, hour, day, _unwrapped(month, YEAR), _unwrapped(weekday, WEEK)]


def _split(field: str, lowest: int, highest: int) -> str:
    """The hours `22-2` are `22-23,0-2`."""

    def halves(found: re.Match[str]) -> str:
        first, last = int(found[1]), int(found[2])
        return (
            f"{first}-{highest},{lowest}-{last}" if lowest <= last < first <= highest else found[0]
        )

    return NUMBERED_RANGE.sub(halves, field)


def _unwrapped(field: str, names: tuple[str, ...]) -> str:
    def listed(term: str) -> str:
        found = NAMED_RANGE.fullmatch(term.lower())
        if not found or not {found[1], found[2]} <= set(names):
            return term
        first, last = names.index(found[1]), names.index(found[2])
        if first <= last:
            return term
        return ",".join((names[first:] + names[: last + 1])[:: int(found[3] or 1)])

    return ",".join(map(listed, field.split(",")))


def _advice(fields: list[str]) -> str:
    try:
        source, five = five_fields(fields)
        words = Cron(line := " ".join(five)).in_words()
    except ScheduleError as error:
        return str(error)[0].upper() + str(error)[1:]
    return f'For what {source} makes of this one, write "{line}": {words}'


def _fault(fields: list[str]) -> str:
    """cronsim refuses 30 February in the same words as a day 32, so each field is tried alone."""
    from cronsim import CronSim, CronSimError

    for index, (name, allowed) in enumerate(FIELDS.items()):
        alone = [field if place == index else "*" for place, field in enumerate(fields)]
        try:
            CronSim(" ".join(alone), EPOCH)
        except (CronSimError, TypeError, AssertionError):
            advice = f"It takes {allowed}; also *, lists, rising ranges and steps"
            return f'the {name} in the cron expression cannot be "{fields[index][:40]}". {advice}'
    return "the cron expression never fires, as none of its months has such a day"


@lru_cache(maxsize=512)
def _instants(minute: str, hour: str, day: date, zone: ZoneInfo) -> tuple[int, ...]:
    fields = read_cron(f"{minute} {hour} * * *")._fields
    clocks = [(h, m) for h in sorted(fields.hours) for m in sorted(fields.minutes)]
    if is_steady(day, zone):
        midnight = instant(day, time.min, zone)
        return tuple(midnight + 3600 * h + 60 * m for h, m in clocks)
    found = {instant(day, time(h, m), zone) for h, m in clocks}
    if minute.startswith("*") or hour.startswith("*"):
        again = (instant(day, time(h, m, fold=1), zone) for h, m in clocks)
        found.update(moment for moment in again if datetime.fromtimestamp(moment, zone).fold)
    return tuple(sorted(found))
