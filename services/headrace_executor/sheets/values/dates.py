"""Parses dates and times, both with days first and with months first."""

import re
import unicodedata
from calendar import month_name
from datetime import date, datetime, time, timedelta, timezone
from functools import lru_cache

from headrace_executor.sheets.cells import Moment

ORDERS = ("dd/MM/yyyy", "MM/dd/yyyy")
LONGEST = 100
PIVOT = 69  # as in POSIX: 68 is 2068, and 69 is 1969
MONTH_NUMBERS = {"sept": 9} | {
    name[:length].lower(): number
    for number, name in enumerate(month_name[1:], 1)
    for length in (3, 9)
}

ZONE = r"Z|UTC|GMT|[-+]\d\d(?::?\d\d)?"
CLOCK = (
    r"(?P<H>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<fraction>\d{1,6})0*)?)?"
    r"(?: ?(?P<a>[AP]M))?"
)
THEN_CLOCK = rf"(?:(?:T|,? +){CLOCK}(?: ?(?P<zone>{ZONE}))?)?"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
FLAGS = re.IGNORECASE | re.ASCII
SURE = tuple(
    re.compile(day + THEN_CLOCK, FLAGS)
    for day in (
        r"(?P<y>\d{4})(?P<gap>[-/.])(?P<M>\d\d?)(?P=gap)(?P<d>\d\d?)",
        r"(?P<y>\d{4}) ?[年년] ?(?P<M>\d\d?) ?[月월] ?(?P<d>\d\d?) ?[日일]",
        WEEKDAY + r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<M>[a-z]{3,9})[-,. /]{0,2}(?P<y>\d{4})",
        WEEKDAY + r"(?P<M>[a-z]{3,9})\.?[- ](?P<d>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<y>\d{4})",
    )
)
EITHER_ORDER = r"(?P<{}>\d\d?)(?P<gap>[-/.]) ?(?P<{}>\d\d?)(?P=gap) ?(?P<y>\d\d\d\d)"
BY_ORDER = {
    order: re.compile(EITHER_ORDER.format(order[0], order[3]) + THEN_CLOCK, FLAGS)
    for order in ORDERS
}
DAY, MONTH = "(?:0?[1-9]|[12][0-9]|3[01])", "(?:0?[1-9]|1[0-2])"
SHORT_YEAR = re.compile(
    rf"(?:{DAY}([-/])(?:{MONTH}|{'|'.join(MONTH_NUMBERS)})\1|{MONTH}([-/]){DAY}\2"
    rf"|(?=..\...\.){DAY}\.{MONTH}\.)\d\d{THEN_CLOCK}",
    FLAGS,
)
TIME = re.compile(CLOCK, FLAGS)
DURATION = re.compile(r"(-?)(\d{1,7}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,6})?))?", FLAGS)


def readings(text: str, given: re.Pattern[str] | None = None) -> dict[str, Moment]:
    """The date or time that the text spells, for each order in which it is one."""
    return {} if len(text) > LONGEST else short_readings(text, given)


@lru_cache(8192)
def short_readings(text: str, given: re.Pattern[str] | None) -> dict[str, Moment]:
    text = unicodedata.normalize("NFKC", text).strip()
    for form in (given, *SURE, TIME):
        if form and (found := moment_of(form.fullmatch(text))) is not None:
            return dict.fromkeys(ORDERS, found)
    if span := DURATION.fullmatch(text):
        length = timedelta(hours=int(span[2]), minutes=int(span[3]), seconds=float(span[4] or 0))
        return dict.fromkeys(ORDERS, -length if span[1] else length)
    either = {order: moment_of(form.fullmatch(text)) for order, form in BY_ORDER.items()}
    return {order: found for order, found in either.items() if found is not None}


def usual_order(text: str) -> str | None:
    """Where months come first, dates are not written with dots."""
    found = BY_ORDER[ORDERS[0]].fullmatch(unicodedata.normalize("NFKC", text).strip())
    return ORDERS[0] if found and found["gap"] == "." else None


def looks_like_date(text: str) -> bool:
    """Also one that does not exist, or whose century is left out."""
    forms = (SHORT_YEAR, SURE[0], BY_ORDER[ORDERS[0]])
    return len(text) <= LONGEST and any(form.fullmatch(text) for form in forms)


def moment_of(match: re.Match[str] | None) -> Moment | None:
    if match is None:
        return None
    fields = {name: text for name, text in match.groupdict().items() if text}
    try:
        if "y" not in fields:
            return time_of(fields)
        year, month = int(fields["y"]), fields.get("M", "1").lower()
        if len(fields["y"]) == 2:
            year += 2000 if year < PIVOT else 1900
        day = date(year, MONTH_NUMBERS.get(month) or int(month), int(fields.get("d", 1)))
        return datetime.combine(day, time_of(fields)) if "H" in fields else day
    except ValueError:
        return None


def time_of(fields: dict[str, str]) -> time:
    hour = int(fields.get("H", 0))
    if half := fields.get("a"):
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (half.upper() == "PM")
    micros = int(fields.get("fraction", "").ljust(6, "0"))
    zone = zone_of(fields["zone"]) if "zone" in fields else None
    return time(hour, int(fields.get("m", 0)), int(fields.get("s", 0)), micros, zone)


def zone_of(text: str) -> timezone:
    digits = text[1:].replace(":", "") if text[0] in "+-" else "00"
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
    return timezone(-offset if text[0] == "-" else offset)
