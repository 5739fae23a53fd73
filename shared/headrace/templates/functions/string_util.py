"""`StringUtil`: what Commons Lang's StringUtils does, also with null and positions out of range."""

from collections.abc import Callable, Mapping
from itertools import groupby

from headrace.templates.functions import methods
from headrace.templates.functions.methods import PER_CHARACTER
from headrace.templates.functions.signatures import (
    Anything,
    Function,
    Nullable,
    OptionalWhole,
    Whole,
)
from headrace.templates.limits import LONGEST, check_length
from headrace.templates.scope_reader import ScopeReader
from headrace.templates.values.conversions import as_string, as_whole, needed, parsed_if_json
from headrace.templates.values.text_and_json import joined, text_of

# Python counts these as white space, and Java does not.
_UNBREAKABLE = "\x85\xa0\u2007\u202f"


def _is_space(character: str) -> bool:
    return character.isspace() and character not in _UNBREAKABLE


def _one_of(characters: str | None) -> Callable[[str], bool]:
    return _is_space if characters is None else frozenset(characters).__contains__


def _keeping_null(change: Callable[[str], str]) -> Callable[[Nullable], str | None]:
    def changed(text: Nullable) -> str | None:
        return text and change(text)

    return changed


def split(text: Nullable, characters: Nullable = None) -> list[str] | None:
    if text is None:
        return None
    return ["".join(run) for cut, run in groupby(text, _one_of(characters)) if not cut]


def join(reading: ScopeReader, items: Anything, separator: Nullable) -> str | None:
    items = parsed_if_json(items)
    if items is None:
        return None
    if not isinstance(items, list):
        raise needed("a list", items)
    texts = ("" if item is None else text_of(item, reading.work) for item in items)
    return joined(texts, reading.work, separator or "")


def substring(text: Nullable, start: Whole, end: OptionalWhole = None) -> str | None:
    return text and text[start:end]


def left(text: Nullable, count: Whole) -> str | None:
    return text and text[: max(count, 0)]


def right(text: Nullable, count: Whole) -> str | None:
    return text and (text[-count:] if count > 0 else "")


def substring_before(text: Nullable, separator: Nullable) -> str | None:
    if not text or separator is None:
        return text
    return text.partition(separator)[0] if separator else ""


def substring_before_last(text: Nullable, separator: Nullable) -> str | None:
    found = methods.last_index_of(text, separator) if text and separator else -1
    return text[:found] if text and found >= 0 else text


def substring_after(text: Nullable, separator: Nullable) -> str | None:
    if not text or separator == "":
        return text
    return text.partition(separator)[2] if separator else ""


def substring_after_last(text: Nullable, separator: Nullable) -> str | None:
    if not text or not separator:
        return text and ""
    found = methods.last_index_of(text, separator)
    return text[found + len(separator) :] if found >= 0 else ""


class _SameAsOpener(str):
    """The closer was left out, which differs from null and from an empty one."""


def substring_between(
    text: Nullable,
    opener: Nullable,
    closer: Nullable = _SameAsOpener(),  # noqa: B008
) -> str | None:
    closer = opener if isinstance(closer, _SameAsOpener) else closer
    if text is None or opener is None or closer is None or opener not in text:
        return None
    start = text.find(opener) + len(opener)
    end = text.find(closer, start)
    return text[start:end] if end >= 0 else None


def replace(text: Nullable, old: Nullable, new: Nullable, most: Whole = -1) -> str | None:
    if not text or not old or new is None:
        return text
    count = text.count(old) if most < 0 else min(most, text.count(old))
    check_length(len(text) + count * (len(new) - len(old)))
    return text.replace(old, new, count)


def remove(text: Nullable, part: Nullable) -> str | None:
    return replace(text, part, "")


def remove_start(text: Nullable, prefix: Nullable) -> str | None:
    return text and text.removeprefix(prefix or "")


def remove_end(text: Nullable, suffix: Nullable) -> str | None:
    return text and text.removesuffix(suffix or "")


def _padding(text: str, size: int, pad: str | None) -> str:
    check_length(size)
    missing, pad = max(size - len(text), 0), pad or " "
    return pad * (missing // len(pad)) + pad[: missing % len(pad)]


def left_pad(text: Nullable, size: Whole, pad: Nullable = None) -> str | None:
    return None if text is None else _padding(text, size, pad) + text


def right_pad(text: Nullable, size: Whole, pad: Nullable = None) -> str | None:
    return None if text is None else text + _padding(text, size, pad)


def repeat(text: Nullable, second: Anything, third: OptionalWhole = None) -> str | None:
    """`repeat(text, count)` or `repeat(text, separator, count)`."""
    count = as_whole(second) if third is None else third
    separator = "" if third is None or second is None else as_string(second)
    if text is None or count <= 0 or not text + separator:
        return text and ""
    check_length(len(text) * count + len(separator) * (count - 1))
    return (text + separator) * (count - 1) + text


def strip(text: Nullable, characters: Nullable = None) -> str | None:
    if not text:
        return text
    unwanted = _one_of(characters)
    start = next((at for at, each in enumerate(text) if not unwanted(each)), len(text))
    cut = next((at for at, each in enumerate(reversed(text)) if not unwanted(each)), 0)
    return text[start : len(text) - cut]


def _capitalized(text: str) -> str:
    first = text[0].title()
    return first + text[1:] if len(first) == 1 else text


def length(text: Nullable) -> int:
    return len(text or "")


def index_of(text: Nullable, part: Nullable, start: Whole = 0) -> int:
    return -1 if text is None or part is None else methods.index_of(text, part, start)


def last_index_of(text: Nullable, part: Nullable, start: Whole = LONGEST) -> int:
    return -1 if text is None or part is None else methods.last_index_of(text, part, start)


def count_matches(text: Nullable, part: Nullable) -> int:
    return text.count(part) if text and part else 0


def is_empty(text: Nullable) -> bool:
    return not text


def is_not_empty(text: Nullable) -> bool:
    return bool(text)


def is_blank(text: Nullable) -> bool:
    return all(map(_is_space, text or ""))


def is_not_blank(text: Nullable) -> bool:
    return not is_blank(text)


def is_numeric(text: Nullable) -> bool:
    return (text or "").isdecimal()


def _comparing(test: Callable[[str, str], bool]) -> Callable[[Nullable, Nullable], bool]:
    def compared(text: Nullable, other: Nullable) -> bool:
        return text is other if text is None or other is None else test(text, other)

    return compared


def contains(text: Nullable, part: Nullable) -> bool:
    return index_of(text, part) >= 0


def default_string(text: Nullable, default: Nullable = "") -> str | None:
    return default if text is None else text


def default_if_empty(text: Nullable, default: Nullable) -> str | None:
    return text or default


def default_if_blank(text: Nullable, default: Nullable) -> str | None:
    return default if is_blank(text) else text


STRING_UTIL: Mapping[str, Function] = {
    "split": Function(split, cost=PER_CHARACTER),
    "join": Function(join),
    "substring": Function(substring),
    "left": Function(left),
    "right": Function(right),
    "substringBefore": Function(substring_before),
    "substringBeforeLast": Function(substring_before_last),
    "substringAfter": Function(substring_after),
    "substringAfterLast": Function(substring_after_last),
    "substringBetween": Function(substring_between),
    "getDigits": Function(_keeping_null(lambda s: "".join(filter(str.isdecimal, s))), cost=5),
    "replace": Function(replace),
    "remove": Function(remove),
    "removeStart": Function(remove_start),
    "removeEnd": Function(remove_end),
    "leftPad": Function(left_pad),
    "rightPad": Function(right_pad),
    "repeat": Function(repeat),
    "trim": Function(_keeping_null(methods.trim)),
    "strip": Function(strip, cost=PER_CHARACTER),
    "upperCase": Function(_keeping_null(str.upper)),
    "lowerCase": Function(_keeping_null(str.lower)),
    "capitalize": Function(_keeping_null(_capitalized)),
    "reverse": Function(_keeping_null(lambda text: text[::-1])),
    "length": Function(length),
    "indexOf": Function(index_of),
    "lastIndexOf": Function(last_index_of),
    "countMatches": Function(count_matches),
    "isEmpty": Function(is_empty),
    "isNotEmpty": Function(is_not_empty),
    "isBlank": Function(is_blank, cost=5),
    "isNotBlank": Function(is_not_blank, cost=5),
    "isNumeric": Function(is_numeric),
    "equals": Function(_comparing(methods.equals)),
    "equalsIgnoreCase": Function(_comparing(methods.equals_ignore_case), cost=PER_CHARACTER),
    "contains": Function(contains),
    "startsWith": Function(_comparing(str.startswith)),
    "endsWith": Function(_comparing(str.endswith)),
    "defaultString": Function(default_string),
    "defaultIfEmpty": Function(default_if_empty),
    "defaultIfBlank": Function(default_if_blank, cost=5),
}
