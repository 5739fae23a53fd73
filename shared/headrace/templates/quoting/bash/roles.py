"""Checks a value at a place where bash does more with a word than pass it on."""

import re

from headrace.templates.quoting.bash.findings import Place, Quoting, Role
from headrace.templates.quoting.holes import Filling, decimal

WHOLE = re.compile(r"-?0*[0-9]{1,19}")
LARGEST = 2**63 - 1
ONE_WORD = re.compile(r"(?!@\Z)[\w@%+:,./-]+")  # a lone @ is every element of an array
# Arithmetic evaluates every name in a variable's text, but a script may cut up a date first.
NAMES_NOTHING = re.compile(r"(?:[0-9 +:,./_-]|(?<=[0-9])[TZ])*")
CHOICES = "make it a parameter with `choices`"


def text_for_role(place: Place, filling: Filling) -> str:
    text = filling.without_nul("bash")
    if place.role is Role.DELIMITER:
        raise filling.refusal("stands in the delimiter of a here-document. Use a fixed word")
    if not filling.guarded:
        return text
    if place.role is Role.NUMBER:
        return number(place, filling)
    unescaped = place.quoting is Quoting.ARITHMETIC
    if (unescaped or not filling.value.chosen) and (why := objection(place.role, filling)):
        raise filling.refusal(f"{filling.origin} and {why}")
    return text


def objection(role: Role, filling: Filling) -> str | None:
    text = filling.value.text
    match role:
        case Role.COMMAND if filling.value.outside:
            return f"would choose the command to run. Pass it as an argument, or {CHOICES}"
        case Role.NAME if filling.value.outside or not ONE_WORD.fullmatch(text):
            return f'would name a variable. Write name="REF", or {CHOICES}'
        case Role.COUNTED if not NAMES_NOTHING.fullmatch(text):
            return (
                "goes into a variable that the script uses in arithmetic, but is not a number. "
                f"Give it a number, keep it in a variable of its own, or {CHOICES}"
            )
        case Role.REREAD if not ONE_WORD.fullmatch(text):
            return (
                "stands where bash reads it a second time, so it may only be one plain word. "
                'Set a variable, as in export value="REF", and let the code there read "$value"'
            )
        case Role.ARRAY if "(" in text or ")" in text:
            return 'would be read as the elements of an array. Write name=("REF")'
        case Role.OPTION if text.startswith("-v"):
            return "would be read as an option of printf. Write printf '%s' \"REF\""
    return None


def number(place: Place, filling: Filling) -> str:
    text = filling.value.text
    if not WHOLE.fullmatch(text) or abs(int(decimal(text))) > LARGEST:
        raise filling.refusal(
            f"{filling.origin} and stands in arithmetic, but is not a whole number of 64 bits. "
            'Give it one; to compare text, write [[ "REF" == … ]]'
        )
    if not re.search(r"[\w#\x00]\Z", place.before):
        text = decimal(text)
    # Otherwise `${x:N}` would become `${x:-1}`, and `i-N` would count `i` down.
    enclose = place.quoting is Quoting.ARITHMETIC or place.before.endswith("-")
    return f"({text})" if text.startswith("-") and enclose else text
