"""Which days, and which times of each, does a cron expression name?

cronsim reads the fields. The instants are ours, as its rule for a skipped time is another.
"""

from datetime import date, datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

from headrace.schedules.clock import EPOCH, instant, is_steady
from headrace.schedules.errors import ScheduleError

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


class Cron:
    def __init__(self, expression: str) -> None:
        from cronsim import CronSim, CronSimError

        fields = SHORTHANDS.get(expression.lower(), expression).split()
        if len(fields) != len(FIELDS):
            raise ScheduleError(
                f"a cron expression has five fields ({', '.join(FIELDS)}), not {len(fields)}"
            )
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
