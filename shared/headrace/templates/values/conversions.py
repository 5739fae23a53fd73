"""The types that an expression can hold, and their conversions to number, string and boolean."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from headrace.templates.errors import ExpressionError, shortened
from headrace.templates.limits import MOST_DIGITS

# Lists and maps are used as they come, with their ints and floats, so reading one costs nothing.
Datum = bool | str | int | float | Decimal | datetime | list[Any] | dict[str, Any] | None

NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class JsonText(str):
    """A `${…}` operand that holds a list or map: a string that can also be indexed and counted."""

    parsed: Datum


class Numeral(Decimal):
    """A number from an API's JSON, which is written again just as it came."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


def parsed_if_json(datum: Datum) -> Datum:
    return datum.parsed if isinstance(datum, JsonText) else datum


def is_number(datum: Datum) -> bool:
    return isinstance(datum, int | float | Decimal) and not isinstance(datum, bool)


def as_number(datum: Datum) -> Decimal:
    if isinstance(datum, float):
        number = Decimal(repr(datum))
    elif (isinstance(datum, int | Decimal) and not isinstance(datum, bool)) or (
        isinstance(datum, str) and NUMERAL.fullmatch(datum)
    ):
        number = Decimal(datum)
    else:
        raise needed("a number", datum)
    too_long = len(str(number)) > 2 * MOST_DIGITS
    if too_long or not number.is_finite() or abs(number.adjusted()) >= MOST_DIGITS:
        raise out_of_range()
    return number


def as_whole(datum: Datum) -> int:
    number = as_number(datum)
    if number != int(number):
        raise needed("a whole number", datum)
    return int(number)


def as_boolean(datum: Datum) -> bool:
    if isinstance(datum, bool):
        return datum
    if isinstance(datum, str) and datum in ("true", "false"):
        return datum == "true"
    raise needed("true or false", datum)


def as_string(datum: Datum) -> str:
    if isinstance(datum, str):
        return datum
    if isinstance(datum, bool):
        return "true" if datum else "false"
    if not is_number(datum):
        raise needed("a string", datum)
    if isinstance(datum, Numeral):
        return datum.text
    number = as_number(datum)
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


def as_date(datum: Datum) -> datetime:
    if not isinstance(datum, datetime):
        raise needed("a date, such as Job.planTime or DateUtil.parseDate(s, p),", datum)
    return datum


def out_of_range() -> ExpressionError:
    return ExpressionError(
        f"a number has at most {MOST_DIGITS:,} digits on either side of its point"
    )


def needed(wanted: str, datum: Datum) -> ExpressionError:
    quotable = isinstance(datum, str) or is_number(datum)
    detail = f': "{shortened(str(datum))}"' if quotable else ""
    return ExpressionError(f"{wanted} is needed, not {kind_of(datum)}", detail)


def kind_of(datum: Datum) -> str:
    kinds = {bool: "a boolean", str: "a string", datetime: "a date", list: "a list", dict: "a map"}
    other = "null" if datum is None else "a number"
    return next((name for kind, name in kinds.items() if isinstance(datum, kind)), other)
