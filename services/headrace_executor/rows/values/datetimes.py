"""Dates and times. Where only one end has zones, the other end's times are in UTC."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from headrace_executor.rows.columns import Kind, Type
from headrace_executor.rows.source import MisfitError

DATETIME = re.compile(
    r"([0-9]{4}-[0-9]{2}-[0-9]{2})"
    r"(?:[ T]([0-9]{2}:[0-9]{2}(?::[0-9]{2})?)(?:(?<=:..:..)\.([0-9]++))?"
    r" ?(?:(Z|UTC)|([+-])([0-9]{2}):?([0-9]{2})?:?([0-9]{2})?)?)?"
)
TIME = re.compile(r"(-?[0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9])(?:\.([0-9]++))?)?")
FRACTION = re.compile(r":[0-9]{2}\.([0-9]++)|\.([0-9]++) *sec")
ZERO_DATE = "0000-00-00"
ZERO_IN_DATE = re.compile(r"0000-|.{4}-00|.{7}-00")
NON_FINITE = ("infinity", "-infinity")
LEAP_YEAR = "[1-9][0-9](?:0[48]|[2468][048]|[13579][26])|(?:[2468][048]|[13579][26])00"
DAY = (
    f"(?:(?:{LEAP_YEAR})-02-29|"
    "[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    "|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31))"
)
CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"


class ParsedDatetime(NamedTuple):
    seconds: datetime
    """In UTC, if it had a zone."""
    fraction: str
    """Apart, since it may be finer than Python's."""
    zoned: bool


def parse_datetime(text: str, kind: Kind) -> ParsedDatetime:
    if match := DATETIME.fullmatch(text):
        day, clock, fraction, utc, sign, *offset = match.groups()
        hours, minutes, seconds = (int(part or 0) * (-1 if sign == "-" else 1) for part in offset)
        try:
            moment = datetime.fromisoformat(f"{day} {clock or '00:00'}")
            moment -= timedelta(hours=hours, minutes=minutes, seconds=seconds)
        except (ValueError, OverflowError):
            pass
        else:
            return ParsedDatetime(moment, fraction or "", zoned=bool(utc or sign))
    raise MisfitError(f"is not {kind.value}")


def kept_fraction(digits: str | None, target: Type) -> str:
    digits = (digits or "").rstrip("0")
    if target.scale is not None and len(digits) > target.scale:
        unit = f"{target.scale} decimals of a second" if target.scale else "whole seconds"
        raise MisfitError(f"would be rounded to {unit}")
    return f".{digits}" if digits else ""


def check_fraction(text: str, target: Type) -> None:
    if match := FRACTION.search(text):
        kept_fraction(match[1] or match[2], target)


def as_datetime(text: str, source: Type, target: Type) -> str:
    if text.lower() in NON_FINITE:
        if target.finite:
            raise MisfitError("is not finite, which the column needs")
        return text.lower()
    if ZERO_IN_DATE.match(text) and source.database.zero_dates and target.database.zero_dates:
        # Such a day is no date, but the rest of it is judged as usual.
        return text[:10] + as_datetime(f"2000-01-01{text[10:]}", source, target)[10:]
    moment = parse_datetime(text, target.kind)
    if target.kind is Kind.DATE:
        if moment.fraction.strip("0") or any(moment.seconds.timetuple()[3:6]):
            raise MisfitError("has a time of day, which the column would drop")
        return moment.seconds.date().isoformat()
    zone = "+00" if target.kind is Kind.INSTANT else ""
    return f"{moment.seconds}{kept_fraction(moment.fraction, target)}{zone}"


def plain_fraction(target: Type) -> str:
    return "" if target.scale == 0 else rf"(?:\.[0-9]{{1,{target.scale or 9}}})?"


def plain_datetime(source: Type, target: Type) -> str:
    if target.kind is Kind.DATE:
        return DAY
    return f"{DAY} {CLOCK}{plain_fraction(target)}" + (r"\+00" * (target.kind is Kind.INSTANT))


def respelled(cells: bytes, target: Type) -> bytes:
    """Cells that each end in a newline, from the usual spellings of ISO 8601 into the plain one."""
    cells = cells.replace(b"T", b" ")
    if target.kind is Kind.INSTANT:
        cells = cells.replace(b"Z\n", b"+00\n").replace(b"+00:00\n", b"+00\n")
    return cells


def as_time(text: str, source: Type, target: Type) -> str:
    if (match := TIME.fullmatch(text)) is None:
        raise MisfitError(f"is not {target.kind.value}")
    hours, minutes, seconds, fraction = match.groups()
    time = f"{hours:0>2}:{minutes}:{seconds or '00'}{kept_fraction(fraction, target)}"
    is_time_of_day = len(hours) < 3 and "00" <= time <= "24:00:00"
    if not (is_time_of_day or target.database.time_is_span):
        raise MisfitError("is not a time of day")
    return time


def plain_time(source: Type, target: Type) -> str:
    return CLOCK + plain_fraction(target)


def as_interval(text: str, source: Type, target: Type) -> str:
    if not target.standard:
        raise MisfitError("may have parts that the column would drop")
    check_fraction(text, target)
    return text if target.database.signs_interval_parts else text.replace(" +", " ")
