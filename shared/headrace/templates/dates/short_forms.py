"""The short forms of dates, such as `${yyyymmdd-1}` and `$[yyyymmddhh24-1/24]`."""

import re
from datetime import date, datetime
from math import prod
from typing import NamedTuple

from headrace.templates.dates.arithmetic import after_minutes, keeping_the_clock, shifted
from headrace.templates.errors import ExpressionError
from headrace.templates.limits import remembered
from headrace.templates.reference_forms import BUSINESS_DATE, COUNT, SEPARATOR

LONGEST_COUNT = 40
_FIELD = r"(?>yyyy|yy|mm|dd|hh24|hh|mi|ss)"
_FORMAT = rf"{_FIELD}(?:{SEPARATOR}?{_FIELD}|(?!))*+"
_TERM = rf"([-+]{COUNT})(/24/60|/24|)"
_WITH_TERMS = re.compile(rf"\$\[({_FORMAT})((?:{_TERM})*)\]")
_WITH_MONTHS = re.compile(rf"\$\[add_months\(({_FORMAT}),([-+]?{COUNT})\)\]")
_BUSINESS_DATE = re.compile(BUSINESS_DATE)
_STRFTIME = {"yy": "%y", "mm": "%m", "dd": "%d", "hh24": "%H", "hh": "%I", "mi": "%M", "ss": "%S"}


class PlanTimeForm(NamedTuple):
    format: str
    months: int
    terms: tuple[tuple[int, str], ...]


def is_business_date(name: str) -> bool:
    return _BUSINESS_DATE.fullmatch(name) is not None


def business_date(name: str, plan_time: datetime) -> str | None:
    found = _BUSINESS_DATE.fullmatch(name)
    if found is None:
        return None
    form, count = found[1], _count(found[2] or "0")
    day = shifted(plan_time.date(), days=-1)
    if "dd" in form:
        return _written(shifted(day, days=count), form)
    return _written(shifted(day, months=count if "mm" in form else count * 12), form)


@remembered
def parse_plan_time_form(source: str) -> PlanTimeForm:
    if found := _WITH_MONTHS.fullmatch(source):
        return PlanTimeForm(found[1], _count(found[2]), ())
    if found := _WITH_TERMS.fullmatch(source):
        terms = tuple((_count(count), unit) for count, unit in re.findall(_TERM, found[2]))
        return PlanTimeForm(found[1], 0, terms)
    raise ExpressionError(
        "write $[format], $[format-N] (days), $[format-N/24] (hours), $[format-N/24/60] (minutes)"
        " or $[add_months(format,N)], with the lower-case fields yyyy yy mm dd hh24 hh mi ss"
    )


def plan_time_in(form: PlanTimeForm, plan_time: datetime) -> str:
    moment = keeping_the_clock(plan_time, months=form.months)
    for count, unit in form.terms:
        if unit:
            moment = after_minutes(moment, count * 60 if unit == "/24" else count)
        else:
            moment = keeping_the_clock(moment, days=count)
    return _written(moment, form.format)


def _count(text: str) -> int:
    if len(text) > LONGEST_COUNT:
        raise ExpressionError("the date is moved too far")
    return prod(map(int, text.split("*")))


def _written(day: date, form: str) -> str:
    def field(found: re.Match[str]) -> str:
        return f"{day.year:04}" if found[0] == "yyyy" else day.strftime(_STRFTIME[found[0]])

    return re.sub(_FIELD, field, form)
