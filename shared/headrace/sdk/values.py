"""Turns a Python value into what YAML would hold in its place."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence, Set, ValuesView
from datetime import date, time, timedelta
from enum import Enum
from numbers import Integral
from zoneinfo import ZoneInfo

from headrace.definitions.times import format_offset


def is_list(value: object) -> bool:
    is_text = isinstance(value, str | bytes | bytearray)
    return isinstance(value, Sequence | Set | Iterator | ValuesView) and not is_text


def fixed(value: object) -> object:
    """A copy that later changes of a list or a dict do not reach. A generator is read, once."""
    if isinstance(value, Mapping):
        return {key: fixed(item) for key, item in value.items()}
    if not is_list(value):
        return value
    # A set's order differs between processes, and each order would be a new version.
    items = sorted(value, key=repr) if isinstance(value, Set) and not _is_view(value) else value
    return tuple(map(fixed, items))  # type: ignore[call-overload]


def _is_view(value: object) -> bool:
    return isinstance(value, type({}.keys()) | type({}.items()))


def as_written(value: object, otherwise: Callable[[object], object]) -> object:
    """`otherwise` gets each value that is no plain data."""
    if isinstance(value, dict):
        return {_key(key): as_written(item, otherwise) for key, item in value.items()}
    if isinstance(value, tuple):
        return [as_written(item, otherwise) for item in value]
    scalar = _scalar(value.value if isinstance(value, Enum) else value)
    return otherwise(value) if scalar is NotImplemented else scalar


def _scalar(value: object) -> object:
    match value:
        case float() if not math.isfinite(value):
            raise ValueError(f"holds {value}, which is no number that JSON can keep")
        case None | bool() | str() | float():
            return value
        case Integral():
            return int(value)
        case timedelta() if value and abs(value) < timedelta(milliseconds=1):
            raise ValueError("must be 0, or at least 1ms")
        case timedelta():
            return format_offset(value)
        case date() | time():
            return value.isoformat()
        case ZoneInfo():
            return value.key
        case os.PathLike():
            return os.fspath(value)
    return NotImplemented


def _key(key: object) -> str:
    plain = _scalar(key.value if isinstance(key, Enum) else key)
    if not isinstance(plain, str | int):
        raise ValueError(f"has a key of the type {type(key).__name__}. Keys are text")
    return str(plain)
