"""What does a value without quotes mean? It is the text as typed, except in JSON data."""

import math
import re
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

# Narrower than YAML's numbers: 007 and +4930123 are codes, which a number would change.
WHOLE = re.compile(r"-?(0|[1-9][0-9]*)|0x[0-9a-fA-F]+|0o[0-7]+")
FRACTION = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")
NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


class Unquoted(str):
    """Text that was written without quotes."""

    __slots__ = ()


def as_json(value: object) -> object:
    """Gives unquoted numbers and booleans their types, at any depth."""
    if isinstance(value, Unquoted):
        return _typed(str(value))
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return value


def _typed(text: str) -> str | bool | int | float:
    if WHOLE.fullmatch(text):
        if len(text) < 30 and int(text, 0) in WHOLE_NUMBERS:
            return int(text, 0)
    elif FRACTION.fullmatch(text):
        number, exact = float(text), Decimal(text)
        digits = "".join(map(str, exact.as_tuple().digits)).rstrip("0")
        if math.isfinite(number) and len(digits) <= FLOAT_DIGITS and bool(number) == bool(exact):
            return number
    elif not NOT_FINITE.fullmatch(text):
        return BOOLEANS.get(text, text)
    raise ValueError(f"holds {quoted(text)}, which JSON cannot keep as a number. Put it in quotes")
