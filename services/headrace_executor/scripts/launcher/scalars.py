"""Turns a JSON value or a cell into a number, a date or the like, or raises ValueError."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True)
BOOLEANS.update(dict.fromkeys(("false", "no", "off", "0"), False))
UNITS = {"d": "days", "h": "hours", "m": "minutes", "s": "seconds", "ms": "milliseconds"}
TERM = r"(\d+(?:\.\d+)?) *(ms|[dhms]) *"
MOST_DIGITS = 10_000


def written(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float, Decimal, date)):
        raise ValueError
    return str(value).strip()


def as_text(value: object) -> str:
    """Not from a fraction, since 3.10 has become 3.1 by now."""
    if isinstance(value, str):
        return value
    if not isinstance(value, int):
        raise ValueError
    return str(value).lower()


def as_bool(value: object) -> bool:
    if str(value).strip().lower() not in BOOLEANS:
        raise ValueError
    return BOOLEANS[str(value).strip().lower()]


def as_decimal(value: object) -> Decimal:
    return Decimal(written(value))


def as_int(value: object) -> int:
    number = as_decimal(value)
    if number.adjusted() > MOST_DIGITS or number != number.to_integral_value():
        raise ValueError
    return int(number)


def as_float(value: object) -> float:
    number = float(written(value))
    if math.isinf(number) and as_decimal(value).is_finite():
        raise ValueError
    return number


def as_datetime(value: object) -> datetime:
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)\b", r"\1-\2-\3", written(value))
    return datetime.fromisoformat(re.sub("[Zz]$", "+00:00", in_microseconds(text)))


def as_date(value: object) -> date:
    moment = as_datetime(value)
    if moment.time() != time():
        raise ValueError
    return moment.date()


def as_time(value: object) -> time:
    return time.fromisoformat(in_microseconds(as_text(value).strip()))


def in_microseconds(text: str) -> str:
    """Python drops further digits in silence, and before 3.11 takes only three or six."""
    if re.search(r"\.\d{6}0*[1-9]", text):
        raise ValueError
    return re.sub(r"\.\d+", lambda fraction: fraction[0].ljust(7, "0")[:7], text)


def as_timedelta(value: object) -> timedelta:
    text = written(value)
    if not re.fullmatch(f"(?:{TERM})+", text):
        return timedelta(seconds=float(text))
    terms = (timedelta(**{UNITS[unit]: float(count)}) for count, unit in re.findall(TERM, text))
    return sum(terms, timedelta())


def as_path(value: object) -> Path:
    if value == "":  # which would be the working folder
        raise ValueError
    return Path(as_text(value))


def as_uuid(value: object) -> object:
    from uuid import UUID

    return UUID(as_text(value))


def as_timestamp(value: object) -> object:
    import pandas

    if not re.match(r"\d{4}-?\d\d-?\d\d", written(value)):  # pandas guesses at 01/02/2027
        raise ValueError
    return pandas.Timestamp(written(value))


class Scalar(NamedTuple):
    convert: Callable[[object], Any]
    wanted: str


# By library and class. A subclass gets the first of its bases.
SCALARS = {
    "builtins.bool": Scalar(as_bool, "true or false"),
    "builtins.int": Scalar(as_int, "a whole number"),
    "builtins.float": Scalar(as_float, "a number"),
    "builtins.str": Scalar(as_text, "text (put it in quotes)"),
    "builtins.bytes": Scalar(lambda value: as_text(value).encode(), "text (put it in quotes)"),
    "decimal.Decimal": Scalar(as_decimal, "a number"),
    "pandas.Timestamp": Scalar(as_timestamp, "a time such as 2027-01-04 02:30:00"),
    "datetime.datetime": Scalar(as_datetime, "a time such as 2027-01-04 02:30:00"),
    "datetime.date": Scalar(as_date, "a date such as 2027-01-04"),
    "datetime.time": Scalar(as_time, "a time of day such as 02:30"),
    "datetime.timedelta": Scalar(as_timedelta, "a duration such as 90s or 1h30m"),
    "pathlib.PurePath": Scalar(as_path, "a path"),
    "os.PathLike": Scalar(as_path, "a path"),
    "uuid.UUID": Scalar(as_uuid, "a UUID"),
}
