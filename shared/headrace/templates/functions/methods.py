"""The methods of strings, dates, lists and maps. They mean what they do in Java."""

from collections.abc import Mapping

from headrace.templates.dates.arithmetic import milliseconds
from headrace.templates.errors import ExpressionError
from headrace.templates.functions.signatures import (
    Anything,
    Date,
    Function,
    Nullable,
    OptionalWhole,
    String,
    Whole,
)
from headrace.templates.limits import LONGEST, check_length
from headrace.templates.values.conversions import (
    Datum,
    as_string,
    is_number,
    needed,
    parsed_if_json,
)

PER_CHARACTER = 20
_CONTROLS_AND_SPACE = "".join(map(chr, range(33)))


def length(text: String) -> int:
    return len(text)


def trim(text: String) -> str:
    return text.strip(_CONTROLS_AND_SPACE)


def upper(text: String) -> str:
    return text.upper()


def lower(text: String) -> str:
    return text.lower()


def substring(text: String, start: Whole, end: OptionalWhole = None) -> str:
    stop = len(text) if end is None else end
    if not 0 <= start <= stop <= len(text):
        detail = f": {start} to {stop}, where the length is {len(text)}"
        raise ExpressionError("the positions are outside the string", detail)
    return text[start:stop]


def index_of(text: String, part: String, start: Whole = 0) -> int:
    return text.find(part, min(max(start, 0), len(text)))


def last_index_of(text: String, part: String, start: Whole = LONGEST) -> int:
    if start < 0:
        return -1
    # Backwards, since rfind can take quadratic time and find cannot.
    searched = text[: start + len(part)]
    found = searched[::-1].find(part[::-1])
    return found if found < 0 else len(searched) - found - len(part)


def contains(text: String, part: String) -> bool:
    return part in text


def starts_with(text: String, prefix: String, start: Whole = 0) -> bool:
    return 0 <= start <= len(text) and text.startswith(prefix, start)


def ends_with(text: String, suffix: String) -> bool:
    return text.endswith(suffix)


def equals(text: String, other: Anything) -> bool:
    return (isinstance(other, str | bool) or is_number(other)) and text == as_string(other)


def equals_ignore_case(text: String, other: Nullable) -> bool:
    if other is None or len(text) != len(other):
        return False
    return all(a == b or _folded(a) == _folded(b) for a, b in zip(text, other, strict=True))


def _folded(character: str) -> str:
    """Java maps one character to one: ß is not SS."""
    capital = character.upper()
    return (capital if len(capital) == 1 else character).lower()[0]


def replace(text: String, old: String, new: String) -> str:
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def concat(text: String, other: String) -> str:
    check_length(len(text) + len(other))
    return text + other


def size(holder: Anything) -> int:
    parsed = parsed_if_json(holder)
    if not isinstance(parsed, list | dict):
        raise needed("a list or map", holder)
    return len(parsed)


def last(holder: Anything) -> Datum:
    parsed = parsed_if_json(holder)
    if not isinstance(parsed, list):
        raise needed("a list", holder)
    found: Datum = parsed[-1] if parsed else None
    return found


def is_empty(holder: Anything) -> bool:
    parsed: Datum = parsed_if_json(holder)
    return not (parsed if isinstance(parsed, list | dict) else as_string(parsed))


def get_time(moment: Date) -> int:
    return milliseconds(moment)


def before(moment: Date, other: Date) -> bool:
    return milliseconds(moment) < milliseconds(other)


def after(moment: Date, other: Date) -> bool:
    return milliseconds(moment) > milliseconds(other)


METHODS: Mapping[str, Function] = {
    "length": Function(length),
    "isEmpty": Function(is_empty),
    "trim": Function(trim),
    "toUpperCase": Function(upper),
    "toLowerCase": Function(lower),
    "substring": Function(substring),
    "indexOf": Function(index_of),
    "lastIndexOf": Function(last_index_of),
    "contains": Function(contains),
    "startsWith": Function(starts_with),
    "endsWith": Function(ends_with),
    "equals": Function(equals),
    "equalsIgnoreCase": Function(equals_ignore_case, cost=PER_CHARACTER),
    "replace": Function(replace),
    "concat": Function(concat),
    "size": Function(size),
    "getLast": Function(last),
    "getTime": Function(get_time),
    "before": Function(before),
    "after": Function(after),
}
