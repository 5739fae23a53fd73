"""The moment that a `wait` job's `until` or `offset` means."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from headrace.definitions.times import CLOCK, DATE_AND_CLOCK, parse_first_moment, parse_time
from headrace.schedules.clock import DAY

FORMS = "must be a time of day such as 06:00, or a date and time such as 2027-01-04T06:00"


def wait_until(text: str, plan_time: datetime, zone: str | ZoneInfo) -> datetime:
    """In UTC. The ValueError does not quote the text, which may hold a masked value."""
    try:
        return _moment(text.strip(), plan_time, ZoneInfo(str(zone))).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(f'"until" {FORMS}') from None


def _moment(text: str, plan_time: datetime, zone: ZoneInfo) -> datetime:
    if re.fullmatch(CLOCK, text):
        day, clock = plan_time.astimezone(zone).date(), parse_time(text)
        today = datetime.combine(day, clock, zone)
        # Just after the clocks go back, a time that has been once is still to come today.
        for moment in (today, today.replace(fold=1)):
            if moment.timestamp() >= plan_time.timestamp():
                return moment
        return datetime.combine(day + DAY, clock, zone)
    local = re.fullmatch(DATE_AND_CLOCK, text)
    if not local and ":" not in text:
        raise ValueError  # ISO 8601 would read a bare number as a date.
    moment = parse_first_moment(text) if local else datetime.fromisoformat(text.upper())
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def shifted(plan_time: datetime, offset: timedelta, zone: str | ZoneInfo) -> datetime:
    """In UTC. Whole days keep the wall clock, so `-1d` is yesterday's fire on every day."""
    days = int(offset / DAY) * DAY
    if days:
        plan_time = plan_time.astimezone(ZoneInfo(str(zone))) + days
    return plan_time.astimezone(UTC) + (offset - days)
