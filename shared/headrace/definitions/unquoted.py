"""Gives types to unquoted YAML values in JSON data. Anywhere else they stay text."""

import math
import re
from collections.abc import Callable
from decimal import Decimal

from headrace.definitions.problems import quoted

BOOLEANS = {
    "true": True,
    "True": True,
    "TRUE": True,
    "false": False,
    "False": False,
    "FALSE": False,
}
FLOAT_DIGITS = 17
WHOLE_NUMBERS = range(-(2**63), 2**64)

# Narrower than YAML's numbers: 007, 0x1F and +4930123 are codes, which a number would change.
WHOLE = re.compile(r"-?(0|[1-9][0-9]*)")
FRACTION = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")
NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


class Unquoted(str):
    """Text that was written without quotes."""

    __slots__ = ()


def as_json(value: object) -> object:
    """Gives unquoted numbers and booleans their types, at any depth."""
    return _converted(value, _datum)


def as_arguments(value: object) -> object:
    """The same, but no last digit may change, since a function may take it as a Decimal."""
    return _converted(value, _argument)


def as_items(value: object) -> object:
    """As `as_json`, but only where `${item}` then gives what was typed: `2026.10` stays text."""
    return _converted(value, _item)


def _converted(value: object, convert: Callable[[object], object]) -> object:
    if isinstance(value, list):
        return [_converted(item, convert) for item in value]
    if isinstance(value, dict):
        return {key: _converted(item, convert) for key, item in value.items()}
    return convert(value)


def _datum(value: object) -> object:
    return _typed(str(value)) if isinstance(value, Unquoted) else value


def _argument(value: object) -> object:
    typed = _datum(value)
    if isinstance(typed, float) and Decimal(repr(typed)) != Decimal(str(value)):
        raise _unkept(str(value))
    return typed


def _item(value: object) -> object:
    if isinstance(value, float):  # a stored 1.0, which must not be exported as the text "1.0"
        value = Unquoted(f"{Decimal(repr(value or 0)).normalize():f}")
    if not isinstance(value, Unquoted):
        return value
    text = str(value)
    try:
        typed = _typed(text)
    except ValueError:
        return text
    is_unchanged = str(typed).lower() == text and not re.search(r"[0-9]e|\.0\Z", text)
    return typed if is_unchanged else text


def _typed(text: str) -> str | bool | int | float:
    if WHOLE.fullmatch(text):
        if len(text) < 30 and int(text) in WHOLE_NUMBERS:
            return int(text)
    elif FRACTION.fullmatch(text):
        number, exact = float(text), Decimal(text)
        digits = "".join(map(str, exact.as_tuple().digits)).rstrip("0")
        if math.isfinite(number) and len(digits) <= FLOAT_DIGITS and bool(number) == bool(exact):
            return number
    elif not NOT_FINITE.fullmatch(text):
        return BOOLEANS.get(text, text)
    raise _unkept(text)


def _unkept(text: str) -> ValueError:
    return ValueError(f"holds {quoted(text)}, which JSON cannot keep as a number. Put it in quotes")
