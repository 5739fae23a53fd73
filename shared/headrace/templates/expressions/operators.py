"""The operators of expressions."""

import operator
from datetime import datetime
from decimal import Context, Decimal, DecimalException, Overflow, Underflow

from headrace.templates.dates.arithmetic import milliseconds
from headrace.templates.errors import ExpressionError
from headrace.templates.limits import MOST_DIGITS, Budget
from headrace.templates.values.conversions import (
    NUMERAL,
    Datum,
    as_boolean,
    as_number,
    as_string,
    as_whole,
    is_number,
    kind_of,
    out_of_range,
    parsed_if_json,
)
from headrace.templates.values.text_and_json import ELEMENT_COST, PRECISION, joined, text_of

_ORDER = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
_ARITHMETIC = {"+": Context.add, "-": Context.subtract, "*": Context.multiply, "/": Context.divide}


def unary(symbol: str, operand: Datum) -> Datum:
    if symbol == "-":
        return as_number(operand).copy_negate()
    if symbol == "!":
        return not as_boolean(operand)
    return parsed_if_json(operand) in (None, "", [], {})


def binary(symbol: str, left: Datum, right: Datum, work: Budget) -> Datum:
    if symbol == "+" and (isinstance(left, str) or isinstance(right, str)):
        return joined((text_of(left, work), text_of(right, work)), work)
    if symbol in ("==", "!="):
        return _equal(left, right, work) == (symbol == "==")
    work.spend(sum(len(side) for side in (left, right) if isinstance(side, str)))
    if symbol in _ORDER:
        return bool(_ORDER[symbol](*_comparable(left, right)))
    return _calculated(symbol, as_number(left), as_number(right))


def require_plain_join(left: Datum, right: Datum, *, both_are_names: bool) -> None:
    """Refuses a `+` that would join what may well be meant as a sum."""
    texts = isinstance(left, str) + isinstance(right, str)
    if _numeric(left) and _numeric(right) and (texts == 1 or (texts and both_are_names)):
        raise ExpressionError(
            "+ could add or join here, since a number is held as text. To add, write a * 1 + b * 1"
            ' or give the parameter "type: number". To join, write concat(a, b)'
        )


def require_one_order(symbol: str, left: Datum, right: Datum) -> None:
    """Refuses to compare two numerals if the answer for numbers is not that for text."""
    if symbol not in _ORDER or not (isinstance(left, str) and isinstance(right, str)):
        return
    holds = _ORDER[symbol]
    if (
        _numeric(left)
        and _numeric(right)
        and (holds(left, right) != holds(Decimal(left), Decimal(right)))
    ):
        raise ExpressionError(
            f"{symbol} gives one answer for numbers and another for text. For numbers, write"
            f""" a * 1 {symbol} b or give a parameter "type: number". For text, write '' + a"""
            f" {symbol} b"
        )


def _calculated(symbol: str, left: Decimal, right: Decimal) -> Decimal:
    if symbol in "/%" and not right:
        raise ExpressionError("division by zero")
    context = Context(PRECISION, Emax=MOST_DIGITS - 1, traps=[Overflow, Underflow])
    try:
        if symbol == "%":
            # The quotient may have far more digits than the remainder.
            return context.plus(Context(4 * MOST_DIGITS).remainder(left, right))
        return _ARITHMETIC[symbol](context, left, right)
    except DecimalException:
        raise out_of_range() from None


def _comparable(left: Datum, right: Datum) -> tuple[str, str] | tuple[Decimal, Decimal]:
    if isinstance(left, str) and isinstance(right, str):
        return left, right
    if isinstance(left, datetime) and isinstance(right, datetime):
        return as_number(milliseconds(left)), as_number(milliseconds(right))
    return as_number(left), as_number(right)


def _equal(left: Datum, right: Datum, work: Budget) -> bool:
    work.spend(2 * ELEMENT_COST + sum(len(side) for side in (left, right) if isinstance(side, str)))
    if is_number(left) or is_number(right):
        return _numeric(left) and _numeric(right) and as_number(left) == as_number(right)
    if isinstance(left, datetime) and isinstance(right, datetime):
        return milliseconds(left) == milliseconds(right)
    if isinstance(left, list) and isinstance(right, list):
        pairs = zip(left, right, strict=False)
        return len(left) == len(right) and all(_equal(one, other, work) for one, other in pairs)
    if isinstance(left, dict) and isinstance(right, dict):
        return len(left) == len(right) and all(
            key in right and _equal(member, right[key], work) for key, member in left.items()
        )
    return left == right


def _numeric(datum: Datum) -> bool:
    return is_number(datum) or (isinstance(datum, str) and NUMERAL.fullmatch(datum) is not None)


def member(holder: Datum, key: Datum) -> Datum:
    holder = parsed_if_json(holder)
    if isinstance(holder, dict):
        return holder.get(as_string(key))
    if not isinstance(holder, list):
        advice = ". Read JSON text with JSONUtil.parse" if isinstance(holder, str) else ""
        raise ExpressionError(f"{kind_of(holder)} has no keys or indexes{advice}")
    index = as_whole(key)
    if not 0 <= index < len(holder):
        raise ExpressionError(
            "the list has no such index", f": {index}, where its size is {len(holder)}"
        )
    found: Datum = holder[index]
    return found
