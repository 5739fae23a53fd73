"""Dates, times of day and weekdays, as people write them."""

import re
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, PlainSerializer, WithJsonSchema

from headrace.definitions.fields import as_list, format_duration, parse_duration
from headrace.definitions.problems import quoted

FIRST_YEAR = 1900
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)

DATE = r"([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2})"
CLOCK = r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:\.0+)?)?"
DATE_AND_CLOCK = rf"{DATE}(?:(?:[Tt]| +){CLOCK})?"
ZONED = re.compile(rf"{DATE}(?:[Tt]| +){CLOCK} *(?:[-+][0-9:]+|(?![AaPp]\.?[Mm])[A-Za-z/_]+)")
END_OF_DAY = time(23, 59, 59)


def parse_date(value: object) -> date:
    found = re.fullmatch(DATE, str(value).strip())
    if found is None:
        raise ValueError("must be a date such as 2027-12-24, with the year first")
    return _date(*found.groups())


def parse_time(value: object) -> time:
    found = re.fullmatch(CLOCK, str(value).strip())
    if found is None:
        raise ValueError("must be a time of day such as 18:00 or 18:00:30")
    return _time(*found.groups())


def parse_first_moment(value: object) -> datetime:
    return _local(value, time.min)


def parse_last_moment(value: object) -> datetime:
    return _local(value, END_OF_DAY)


def _local(value: object, otherwise: time) -> datetime:
    """`otherwise` is the time of day of a date that stands alone."""
    text = str(value).strip()
    if found := re.fullmatch(DATE_AND_CLOCK, text):
        parts = found.groups()
        return datetime.combine(_date(*parts[:3]), _time(*parts[3:]) if parts[3] else otherwise)
    if ZONED.fullmatch(text):
        raise ValueError('must be a local time, with no zone or offset. Put the zone in "timezone"')
    raise ValueError("must be a date and time such as 2027-01-04T02:30, with the year first")


def _date(year: str, month: str, day: str) -> date:
    if int(year) < FIRST_YEAR:
        raise ValueError(f"must be in the year {FIRST_YEAR} or later")
    try:
        return date(int(year), int(month), int(day))
    except ValueError:
        raise ValueError(f"must be a date that exists, not {year}-{month}-{day}") from None


def _time(hour: str, minute: str, second: str | None) -> time:
    try:
        return time(int(hour), int(minute), int(second or 0))
    except ValueError:
        raise ValueError("must have a time of day from 00:00 to 23:59:59") from None


def format_time(clock: time) -> str:
    return clock.isoformat("seconds" if clock.second else "minutes")


def format_local(moment: datetime) -> str:
    return f"{moment.date()}T{format_time(moment.time())}"


def parse_weekday(value: object) -> Weekday:
    word = str(value).strip().lower().removesuffix(".")
    for weekday, name in zip(WEEKDAYS, DAY_NAMES, strict=True):
        if len(word) > 1 and f"{name.lower()}s".startswith(word):
            return weekday
    raise ValueError(f"must be one weekday, as in [mon, thu], not {quoted(value)}")


def with_ranges_listed(value: object) -> object:
    """`mon-fri`, or `fri-mon` across the end of the week."""
    terms = as_list(value)
    if not isinstance(terms, list):
        return terms
    weekdays: list[object] = []
    for term in terms:
        if isinstance(term, str) and (
            ends := re.fullmatch(r"([^\W\d]+) ?[-\u2013] ?([^\W\d]+)", term)
        ):
            first, last = (WEEKDAYS.index(parse_weekday(each)) for each in ends.groups())
            weekdays += (WEEKDAYS * 2)[first : first + (last - first) % 7 + 1]
        else:
            weekdays.append(term)
    return weekdays


def in_week_order(weekdays: list[Weekday]) -> list[Weekday]:
    return [weekday for weekday in WEEKDAYS if weekday in weekdays]


def parse_offset(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).strip()
    if text.startswith(("-", "\N{MINUS SIGN}")):
        return -parse_duration(text[1:])
    return parse_duration(text.removeprefix("+"))


def format_offset(offset: timedelta) -> str:
    return ("-" if offset < timedelta(0) else "") + format_duration(abs(offset))


def _written(pattern: str, example: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "pattern": f"^{pattern}$", "examples": [example]})


Day = Annotated[date, BeforeValidator(parse_date), _written(DATE, "2027-12-24")]
TimeOfDay = Annotated[
    time,
    BeforeValidator(parse_time),
    PlainSerializer(format_time, when_used="json"),
    _written(CLOCK, "18:00"),
]
_Local = Annotated[datetime, PlainSerializer(format_local, when_used="json")]
FirstMoment = Annotated[
    _Local, BeforeValidator(parse_first_moment), _written(DATE_AND_CLOCK, "2027-01-04T02:30")
]
LastMoment = Annotated[
    _Local, BeforeValidator(parse_last_moment), _written(DATE_AND_CLOCK, "2027-12-31")
]
Weekdays = Annotated[
    list[Annotated[Weekday, BeforeValidator(parse_weekday)]],
    BeforeValidator(with_ranges_listed),
    AfterValidator(in_week_order),
]
Offset = Annotated[
    timedelta,
    BeforeValidator(parse_offset),
    PlainSerializer(format_offset, when_used="json"),
    WithJsonSchema({"type": ["string", "number"], "examples": ["-1d", "2h"]}),
]
