"""Parses numbers as people write them, with either decimal mark."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

MARKS = (".", ",")
LONGEST = 400
CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₽₩₺₫₪฿])"
FORMATTED = re.compile(
    rf"(?P<before>[-+(]?) ?(?P<unit>{CURRENCY}?) ?(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9., ']*[0-9])?)(?P<power>(?:[eE][-+]?[0-9]{1,3})?)"
    rf"(?P<close>\)?) ?(?P<last_unit>{CURRENCY}|%|)(?P<after>[-)]?)"
)
SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
LOOKALIKES = str.maketrans({"−": "-", "–": "-", "’": "'"})


def grammar(mark: str, group: str) -> re.Pattern[str]:
    """Thousands may be grouped; with commas also by twos, as in India."""
    threes = rf"[1-9][0-9]{{0,2}}(?P<group>[{group} '])(?:[0-9]{{3}}(?P=group))*[0-9]{{3}}"
    twos = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    return re.compile(rf"(?P<whole>[0-9]*|{threes}{twos})(?:[{mark}](?P<fraction>[0-9]+))?")


GRAMMARS = {".": grammar(".", ","), ",": grammar(",", ".")}


class Number(NamedTuple):
    value: Decimal
    unit: str
    """A currency or `%`, if any."""
    code: bool
    """Written as a phone number or an article number is: it loses something as a number."""
    rounded: bool
    """Written as Excel shortens a long number, as in `1.23457E+15`."""


def read_number(text: str, mark: str) -> Number | None:
    if len(text) > LONGEST:
        return None
    if not text.isascii():
        text = "".join(map(plain, text)).translate(LOOKALIKES)
    if not (formatted := FORMATTED.fullmatch(text.strip())):
        return None
    sign = SIGNS.get("".join(formatted.group("before", "inner", "close", "after")))
    if sign is None or not (digits := GRAMMARS[mark].fullmatch(formatted["digits"])):
        return None
    whole = digits["whole"].replace(digits["group"] or ",", "")
    fraction, power = digits["fraction"] or "", formatted["power"]
    unit = formatted["unit"] + formatted["last_unit"]
    exponent = int(power[1:] or 0) - len(fraction) - 2 * (unit == "%")
    code = (len(whole) > 1 and whole[0] == "0") or (
        not fraction and (len(whole) > 15 or formatted["before"] == "+" or power[1:].isdigit())
    )
    rounded = exponent > 0 and exponent + len(whole + fraction) > 11
    return Number(Decimal(f"{sign}{whole}{fraction}E{exponent}"), unit, code, rounded)


def plain(character: str) -> str:
    """Full-width digits and special spaces, but not a footnote's raised digit."""
    is_raised = unicodedata.category(character) == "No"
    return character if is_raised else unicodedata.normalize("NFKC", character)


def readings(text: str, mark: str | None = None) -> dict[str, Number]:
    """The number that the text spells, for each decimal mark with which it is one."""
    found = ((each, read_number(text, each)) for each in ((mark,) if mark else MARKS))
    return {each: number for each, number in found if number}


def decimal_text(number: float) -> str:
    """The 15 digits that Excel shows. The rest is the noise of binary fractions."""
    text = f"{number:.15g}"
    return f"{Decimal(text):f}" if "e" in text else text


def without_noise(value: Decimal, scale: int) -> Decimal:
    """100.1 - 100 gives 0.0999999999999943, which means 0.10 to a column of two decimals."""
    if not 13 <= len(value.as_tuple().digits) <= 17 or value.adjusted() + scale > 15:
        return value
    rounded = round(value, scale)
    return rounded if rounded and abs(value - rounded) <= Decimal(10) ** -(scale + 6) else value
