"""A schedule: when a workflow starts by itself."""

import hashlib
import json
import re
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from headrace.definitions.fields import Duration, Model, Name, Text, Zone, as_list, as_lower
from headrace.definitions.hints import Hint, Names, OnlyWith
from headrace.definitions.sections.month_days import MonthDay, in_month_order, parse_month_day
from headrace.definitions.times import FirstMoment, LastMoment, TimeOfDay, Weekdays

MOST_DAYS_APART = 1000
LONGEST_CRON = 1000

Frequency = Literal["once", "daily", "weekly", "monthly", "cron"]


def as_day_count(value: object) -> object:
    if isinstance(value, str) and re.search("[a-z]", value):
        raise ValueError('must be a number of days. Within a day, use "repeat: {every: 15m}"')
    return value


def valid_interval(interval: timedelta) -> timedelta:
    if interval.microseconds or not timedelta(seconds=1) <= interval < timedelta(days=1):
        raise ValueError("must be whole seconds, from 1s to less than a day")
    return interval


def single_spaced(cron: str) -> str:
    if len(cron) > LONGEST_CRON:
        raise ValueError(f"must have at most {LONGEST_CRON:,} characters")
    return " ".join(cron.split())


def _frequency_or_cron(schema: dict[str, Any]) -> None:
    schema |= {"required": [], "if": {"required": ["cron"]}, "else": {"required": ["frequency"]}}


MonthDays = Annotated[
    list[Annotated[MonthDay, BeforeValidator(parse_month_day)]],
    BeforeValidator(as_list),
    AfterValidator(in_month_order),
]


class Repeat(Model):
    """More fires after a schedule's first fire of the day."""

    every: Annotated[Duration, AfterValidator(valid_interval)]
    """The elapsed time between fires, at least 1s."""
    until: Annotated[TimeOfDay | None, Hint.MAIN] = None
    """The last time that may fire. If it is earlier than the first fire, it means the next day.
    Default: repeats stop before midnight."""


class Schedule(Model):
    """When a workflow starts by itself."""

    model_config = ConfigDict(json_schema_extra=_frequency_or_cron)

    name: Name | None = None
    """The schedule's name. Default: a name that is computed from its other keys."""
    frequency: Annotated[Frequency, BeforeValidator(as_lower)]
    """How often it fires. You can leave this out if you set `cron`."""
    cron: Annotated[
        Annotated[Text, AfterValidator(single_spaced)] | None,
        Hint.MAIN,
        OnlyWith("frequency", "cron"),
    ] = None
    """A cron expression with five fields, as in crontab."""
    start: Annotated[FirstMoment | None, Hint.MAIN] = None
    """Nothing fires before this time, and it sets the time of day. Required, except with `cron`."""
    every: Annotated[
        int,
        Field(ge=1, le=MOST_DAYS_APART),
        BeforeValidator(as_day_count),
        Hint.MAIN,
        OnlyWith("frequency", "daily"),
    ] = 1
    """For `daily`: every so many days, counted from `start`."""
    weekdays: Annotated[Weekdays | None, Hint.MAIN, OnlyWith("frequency", "weekly")] = None
    """For `weekly`: the days, such as `[mon, thu]`. Default: the weekday of `start`."""
    days: Annotated[MonthDays | None, Hint.MAIN, OnlyWith("frequency", "monthly")] = None
    """For `monthly`: the days, such as `[1, last, second mon, last fri]`. Default: the day of
    `start`."""
    repeat: Annotated[Repeat | None, OnlyWith("frequency", "daily", "weekly", "monthly")] = None
    """For `daily`, `weekly` and `monthly`: more fires on each of its days."""
    expires: LastMoment | None = None
    """Nothing fires after this time. A date alone means the end of that day."""
    timezone: Zone | None = None
    """The time zone of the schedule's times. Default: the workflow's."""
    calendar: Annotated[Name | None, Names("Calendar")] = None
    """A Calendar that says which days are business days."""
    on_holiday: Annotated[Literal["skip", "next", "previous"], BeforeValidator(as_lower)] = "skip"
    """On a day off: skip the fire, or move it to a business day. A moved fire keeps its plan
    time."""
    missed: Annotated[Literal["all", "latest", "skip"], BeforeValidator(as_lower)] = "all"
    """Which of the fires that were missed during an outage still create runs."""

    @model_validator(mode="before")
    @classmethod
    def _with_evident_frequency(cls, data: object) -> object:
        if isinstance(data, dict) and data.get("cron") and data.get("frequency") is None:
            return {**data, "frequency": "cron"}
        return data

    @property
    def known_as(self) -> str:
        """Its name, else one such as `daily-3fa85f64` that no other schedule has a say in."""
        if self.name:
            return self.name
        timing = self.model_dump(mode="json", exclude_defaults=True, exclude={"expires", "missed"})
        digest = hashlib.sha256(json.dumps(timing, sort_keys=True).encode()).hexdigest()
        return f"{self.frequency}-{digest[:8]}"
