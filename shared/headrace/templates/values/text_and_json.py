"""Writes a value as text or as JSON, and parses JSON."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import NoReturn, cast

from pydantic import JsonValue

from headrace.templates.errors import ExpressionError, shortened
from headrace.templates.limits import DEEPEST, Budget, check_length, too_deep
from headrace.templates.values.conversions import Datum, Numeral, as_number, as_string, out_of_range

PRECISION = 28
ELEMENT_COST = 60
PARSING_COST = 10


def text_of(datum: Datum, work: Budget) -> str:
    if datum is None:
        raise ExpressionError("it is null, which has no text. Test for that with `empty`")
    if isinstance(datum, datetime):
        return datum.replace(tzinfo=None).isoformat(" ", "seconds")
    if isinstance(datum, list | dict):
        return write_json(datum, work)
    return as_string(datum)


def joined(parts: Iterable[str], work: Budget, separator: str = "") -> str:
    """Stops at the first part that would make the text too long."""
    kept, length = [], -len(separator)
    for part in parts:
        length += len(separator) + len(part)
        check_length(length)
        work.spend(ELEMENT_COST + (len(separator) + len(part)) // 4)
        kept.append(part)
    return separator.join(kept)


def write_json(datum: Datum, work: Budget) -> str:
    return joined(_fragments(datum, work, DEEPEST), work)


def _fragments(datum: Datum, work: Budget, depth: int) -> Iterator[str]:
    if isinstance(datum, str | datetime):
        yield json.encoder.encode_basestring(text_of(datum, work))
    elif not isinstance(datum, list | dict):
        yield "null" if datum is None else as_string(datum)
    elif not depth:
        raise too_deep("the JSON is")
    else:
        work.spend(len(datum) * (ELEMENT_COST + DEEPEST - depth))
        yield "[" if isinstance(datum, list) else "{"
        for index, member in enumerate(datum):
            if index:
                yield ","
            if isinstance(datum, dict):
                yield json.encoder.encode_basestring(member) + ":"
            yield from _fragments(
                datum[member] if isinstance(datum, dict) else member, work, depth - 1
            )
        yield "]" if isinstance(datum, list) else "}"


def parse_json(text: str, work: Budget) -> Datum:
    work.spend(len(text) * PARSING_COST)
    try:
        datum: Datum = json.loads(text, parse_float=Decimal, parse_constant=_no_constants)
    except json.JSONDecodeError as error:
        detail = f', at character {error.pos + 1} of "{shortened(text)}"'
        raise ExpressionError("the text is not JSON", detail) from None
    except RecursionError:
        raise too_deep("the JSON is") from None
    except (ValueError, ArithmeticError):
        raise out_of_range() from None
    if text.count("[") + text.count("{") > DEEPEST:
        _check_depth(datum)
    return datum


def _no_constants(name: str) -> NoReturn:
    raise ExpressionError("the text is not JSON", f", which has no {name}")


def _check_depth(datum: Datum) -> None:
    level = [datum] if isinstance(datum, list | dict) else []
    for _ in range(DEEPEST):
        level = [
            member
            for holder in level
            for member in (holder.values() if isinstance(holder, dict) else holder)
            if isinstance(member, list | dict)
        ]
    if level:
        raise too_deep("the JSON is")


def to_json(datum: Datum, work: Budget, depth: int = DEEPEST) -> JsonValue:
    """The value as it is stored or sent."""
    if isinstance(datum, list | dict):
        if not depth:
            raise too_deep("the JSON is")
        work.spend(len(datum) * ELEMENT_COST // 3)
        if isinstance(datum, list):
            return [to_json(member, work, depth - 1) for member in datum]
        return {whole_text(key): to_json(member, work, depth - 1) for key, member in datum.items()}
    if isinstance(datum, str | datetime):
        text = text_of(datum, work)
        work.spend(len(text) // 4)
        return whole_text(text)
    if isinstance(datum, Numeral):
        return cast(JsonValue, datum)  # only a source's request has any, and it writes them exactly
    return _json_number(as_number(datum)) if isinstance(datum, Decimal) else datum


def _json_number(number: Decimal) -> JsonValue:
    """Exact digits that a double would lose are kept as text. A quotient is rounded already."""
    if number == int(number):
        return int(number)
    rounded = len(number.as_tuple().digits) == PRECISION and abs(number.adjusted()) < PRECISION
    return float(number) if rounded or Decimal(repr(float(number))) == number else as_string(number)


def whole_text(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no job or database takes."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ExpressionError("the text holds half of a character (a lone surrogate)") from None
    return str(text)
