"""`DateUtil`, and the other ways to write the plan time."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from headrace.templates.dates import arithmetic, parser, patterns, short_forms
from headrace.templates.functions.methods import get_time
from headrace.templates.functions.signatures import (
    Date,
    DatePattern,
    Function,
    String,
    Syntax,
    Whole,
)
from headrace.templates.scope_reader import ScopeReader

ReadablePattern = Annotated[patterns.Pattern, Syntax(parser.parse_readable_pattern)]
PlanTimeForm = Annotated[short_forms.PlanTimeForm, Syntax(short_forms.parse_plan_time_form)]


def now(reading: ScopeReader) -> datetime:
    return reading.plan_time


def format_date(moment: Date, pattern: DatePattern) -> str:
    return patterns.format_date(moment, pattern)


def parse_date(reading: ScopeReader, text: String, pattern: ReadablePattern) -> datetime:
    return parser.parse_date(text, pattern, ZoneInfo(reading.scope.timezone))


def add_months(moment: Date, count: Whole) -> datetime:
    return arithmetic.keeping_the_clock(moment, months=count)


def add_days(moment: Date, count: Whole) -> datetime:
    return arithmetic.keeping_the_clock(moment, days=count)


def add_hours(moment: Date, count: Whole) -> datetime:
    return arithmetic.after_minutes(moment, count * 60)


def add_minutes(moment: Date, count: Whole) -> datetime:
    return arithmetic.after_minutes(moment, count)


def _part(take: Callable[[datetime], int]) -> Function:
    def taken(moment: Date) -> int:
        return take(moment)

    return Function(taken)


def plan_time(reading: ScopeReader, pattern: DatePattern) -> str:
    return format_date(reading.plan_time, pattern)


def yesterday(reading: ScopeReader, pattern: DatePattern) -> str:
    return format_date(add_days(reading.plan_time, -1), pattern)


def last_hour(reading: ScopeReader, pattern: DatePattern) -> str:
    return format_date(add_hours(reading.plan_time, -1), pattern)


def plan_time_as(pattern: str) -> Function:
    def written(reading: ScopeReader) -> str:
        return plan_time(reading, patterns.parse_pattern(pattern))

    return Function(written)


def short_form(reading: ScopeReader, form: PlanTimeForm) -> str:
    return short_forms.plan_time_in(form, reading.plan_time)


DATE_UTIL: Mapping[str, Function] = {
    "now": Function(now),
    "format": Function(format_date),
    "parseDate": Function(parse_date),
    "addMonths": Function(add_months),
    "addDays": Function(add_days),
    "addHours": Function(add_hours),
    "addMinutes": Function(add_minutes),
    "getYear": _part(lambda moment: moment.year),
    "getQuarter": _part(lambda moment: (moment.month + 2) // 3),
    "getMonth": _part(lambda moment: moment.month),
    "getDay": _part(lambda moment: moment.day),
    "getTime": Function(get_time),
}
