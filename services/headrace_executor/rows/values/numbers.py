"""Numbers, truth values and bits."""

import math
import re
import struct
from decimal import Decimal

import orjson

from headrace_executor.rows.columns import Kind, Type
from headrace_executor.rows.source import MisfitError

NUMERAL = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[+-]?[0-9]{1,5})?", re.IGNORECASE)
NON_FINITE = re.compile(r"nan|[+-]?inf(?:inity)?", re.IGNORECASE)
BITS = re.compile("[01]*+")
TRUTHS = {"t": "t", "true": "t", "1": "t", "f": "f", "false": "f", "0": "f"}
SURE_DIGITS = {32: 6, 64: 15}
"""How many digits a float of that size always keeps."""
OUT_OF_RANGE = "is out of the column's range"


def number_in(text: str, source: Type, target: Type) -> Decimal:
    if source.kind is Kind.BOOLEAN and text in ("t", "f"):
        return Decimal(text == "t")
    if source.kind is Kind.BITS and text and BITS.fullmatch(text):
        return Decimal(int(text, 2))
    if NON_FINITE.fullmatch(text) and target.kind in (Kind.DECIMAL, Kind.FLOAT):
        if target.finite:
            raise MisfitError("is not finite, which the column needs")
    elif not NUMERAL.fullmatch(text):
        raise MisfitError(f"is not {target.kind.value}")
    return Decimal(text)


def significant(number: Decimal) -> tuple[int, int]:
    """How many digits it has without the zeros at its end, and how many are after the point."""
    _, digits, exponent = number.as_tuple()
    kept = len(bytes(digits).rstrip(b"\0"))
    return kept, -(int(exponent) + len(digits) - kept)


def range_of(integer: Type) -> range:
    bits = integer.size or 128
    return range(2**bits) if integer.unsigned else range(-(2 ** (bits - 1)), 2 ** (bits - 1))


def as_integer(text: str, source: Type, target: Type) -> str:
    number = number_in(text, source, target)
    if number and significant(number)[1] > 0:
        raise MisfitError("is not a whole number")
    allowed = range_of(target)
    if not allowed.start <= number < allowed.stop:
        raise MisfitError(OUT_OF_RANGE)
    if not target.choices:
        return str(int(number))
    if (year := f"{int(number):04}") not in target.choices:
        raise MisfitError(OUT_OF_RANGE)
    return year


def plain_integer(source: Type, target: Type) -> str | None:
    if target.choices:
        return None
    digits = len(str(range_of(target).stop)) - 1
    return f"{'' if target.unsigned else '-?'}[0-9]{{1,{digits}}}"


def as_decimal(text: str, source: Type, target: Type) -> str:
    number = number_in(text, source, target)
    if not number.is_finite():
        return str(number)
    if not number:
        return "0" if "e" in text.lower() else f"{abs(number):f}"
    if target.scale is not None and significant(number)[1] > target.scale:
        raise MisfitError(f"would be rounded to {target.scale} decimals")
    too_large = target.size is not None and number.adjusted() >= target.size - (target.scale or 0)
    if too_large or (target.unsigned and number < 0):
        raise MisfitError(OUT_OF_RANGE)
    return f"{number:f}"


def plain_decimal(source: Type, target: Type) -> str | None:
    if target.size is None or target.scale is None:
        return r"-?[0-9]++(?:\.[0-9]++)?"
    if not 0 <= target.scale < target.size:
        return None
    whole = f"{'' if target.unsigned else '-?'}[0-9]{{1,{target.size - target.scale}}}"
    return whole + (rf"(?:\.[0-9]{{1,{target.scale}}})?" if target.scale else "")


def as_float(text: str, source: Type, target: Type) -> str:
    """It fits if the nearest float, printed with as many digits, reads the same."""
    number = number_in(text, source, target)
    if not number.is_finite() or not number:
        return str(number) if number else str(float(number))
    nearest = float(number)
    if target.size == 32:
        nearest = struct.unpack("f", struct.pack("f", nearest))[0] if abs(nearest) < 4e38 else 0
    if not nearest or math.isinf(nearest):
        raise MisfitError(OUT_OF_RANGE)
    digits, decimals = significant(number)
    # In a whole number that is written out, the zeros at the end count too.
    exact = decimals <= 0 and source.kind is not Kind.FLOAT and "e" not in text.lower()
    printed = (nearest,) if exact else (f"{nearest:.{digits - 1}e}", repr(nearest))
    if number not in map(Decimal, printed):
        raise MisfitError("has more digits than the column keeps")
    if target.scale is not None and decimals > target.scale:
        raise MisfitError(f"would be rounded to {target.scale} decimals")
    # A database may parse it as a double first, and the shortest text can then be out of range.
    return repr(nearest)


def plain_float(source: Type, target: Type) -> str | None:
    if target.scale is not None or source.kind is Kind.BITS:
        return None
    if source.kind is Kind.FLOAT and not source.loose and (target.size or 64) == 64:
        return "[-+.0-9e]++"
    return rf"-?(?=[.0-9]{{1,{SURE_DIGITS[target.size or 64]}}}\n)[0-9]++(?:\.[0-9]++)?"


def unproven_doubles(cells: list[bytes]) -> list[int] | None:
    """The indexes of the cells that are not the shortest text of a double. None if it is unsure.

    JSON's parser and printer go through a whole column far sooner than `as_float` would.
    """
    together = b",".join(cells)
    if together.translate(None, b"0123456789.e+-,\\N") or together.count(b",") >= len(cells):
        return None
    given = b"[%b]" % together.replace(b"\\N", b"null")
    try:
        values = orjson.loads(given)
    except ValueError:
        return None
    # A longer whole number would come back as it is, though no double is.
    if len(values) != len(cells) or max(map(abs, filter(None, values)), default=0) >= 2**53:
        return None
    if (printed := orjson.dumps(values)) == given:
        return []
    both = zip(given[1:-1].split(b","), printed[1:-1].split(b","), strict=True)
    return [at for at, (ours, theirs) in enumerate(both) if ours != theirs]


def as_boolean(text: str, source: Type, target: Type) -> str:
    if text.lower() not in TRUTHS:
        raise MisfitError(f"is not {target.kind.value}")
    return TRUTHS[text.lower()]


def as_bits(text: str, source: Type, target: Type) -> str:
    size = target.size
    if source.kind in (Kind.INTEGER, Kind.BOOLEAN):
        whole = Type(Kind.INTEGER, size, unsigned=True)
        return f"{int(as_integer(text, source, whole)):0{size or 1}b}"
    if not BITS.fullmatch(text):
        raise MisfitError(f"is not {target.kind.value}")
    if size and (len(text) > size or (target.padded and len(text) < size)):
        raise MisfitError(f"has {len(text)} bits, and the column {size}")
    return text
