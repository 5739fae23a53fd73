"""Writes what a function returned as JSON. What JSON lacks becomes text, as in a table's cells."""

from __future__ import annotations

import json
import math
from collections import deque
from collections.abc import AsyncIterator, ItemsView, Iterator, KeysView, Mapping, Set, ValuesView
from enum import Enum

from .start import CallError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEEPEST = 64
NUMBERS = range(-(2**63), 2**63)
FRAMES = {"pandas.DataFrame", "polars.DataFrame", "polars.LazyFrame", "pyarrow.Table"}
NULLS = {"pandas.NAType", "pandas.NaTType", "numpy.MaskedConstant"}

Place = tuple[object, ...]


def names_of(kind: type) -> set[str]:
    """Such as `pandas.DataFrame`, for it and its bases. This needs none of them imported."""
    return {f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in kind.__mro__}


def is_column(kind: type) -> bool:
    return bool(names_of(kind) & {"pandas.Series", "polars.Series", "pyarrow.ChunkedArray"})


def is_frame(value: object) -> bool:
    kind = type(value)
    is_stream = hasattr(kind, "__arrow_c_stream__") and not is_column(kind)
    return is_stream or bool(names_of(kind) & FRAMES)


def to_json(value: object) -> bytes:
    return json.dumps(plain(value, ()), ensure_ascii=False, separators=(",", ":")).encode()


def plain(value: Any, at: Place) -> Any:
    if len(at) > DEEPEST:
        raise CallError(f"a value that holds itself, or is nested more than {DEEPEST} deep")
    if type(value).__module__ != "builtins":
        value = unwrapped(value)
    if isinstance(value, Mapping):
        return plain_map(value, at)
    if isinstance(value, (list, tuple, range, deque, KeysView, ValuesView, ItemsView)):
        return [plain(each, (*at, index)) for index, each in enumerate(value)]
    if isinstance(value, Set):
        members = [plain(each, (*at, index)) for index, each in enumerate(value)]
        is_comparable = {type(each) for each in members} <= {int, float}
        return sorted(members, key=None if is_comparable else str)
    return scalar(value, at)


def unwrapped(value: Any) -> Any:
    """One step nearer to Python's own types, for those of libraries and of the job."""
    names = names_of(type(value))
    if isinstance(value, Enum):
        return unwrapped(value.value)
    if names & NULLS:
        return None
    if names & {"numpy.generic", "numpy.ndarray"}:
        return from_numpy(value)
    if "pyarrow.Scalar" in names:
        return value.as_py()
    if "pydantic.BaseModel" in names:
        return value.model_dump() if hasattr(value, "model_dump") else value.dict()
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value))
    if hasattr(type(value), "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: getattr(value, field.name) for field in fields(value)}
    return str(value) if "uuid.UUID" in names else value


def from_numpy(value: Any) -> Any:
    """numpy would give a time in nanoseconds as a bare number."""
    if value.dtype.kind not in "mM":
        return value.tolist()
    if value.ndim:
        return list(value)
    if value != value:
        return None
    if value.dtype.kind == "M":
        return str(value)
    return float(value / value.dtype.type(1, "s"))


def plain_map(value: Mapping[Any, Any], at: Place) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, member in value.items():
        name = plain(key, at)
        if isinstance(name, (list, dict)):
            raise CallError(f"a map with the key {key!r}{place(at)}. A key is text or a number")
        name = name if isinstance(name, str) else json.dumps(name)
        if name in members:
            raise CallError(f'a map with two keys that are both "{name}" in JSON{place(at)}')
        members[name] = plain(member, (*at, name))
    return members


def scalar(value: Any, at: Place) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int) and int(value) in NUMBERS:
        return int(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else json.dumps(value)
    if not isinstance(value, str):
        return other_scalar(value, at)
    text = str(value)
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise CallError(f"text with a NUL character or half of a surrogate pair{place(at)}")
    return text


def other_scalar(value: Any, at: Place) -> Any:
    from datetime import date, time, timedelta
    from decimal import Decimal
    from pathlib import PurePath

    if isinstance(value, (int, Decimal)):
        return f"{Decimal(value):f}"
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value / timedelta(seconds=1)
    if isinstance(value, PurePath):
        return scalar(str(value), at)
    raise unreturnable(value, at)


def unreturnable(value: object, at: Place) -> CallError:
    kind, where = type(value).__name__, place(at)
    if kind.endswith("generator"):
        return CallError(f"a generator{where}, whose code has not run. Return a list or a frame")
    if is_frame(value):
        return CallError(f"a frame{where}. A frame must be the whole result, so return one")
    advice = "Return JSON values, or a pandas, Polars or Arrow frame"
    if is_column(type(value)):
        advice = "Return a frame, or a list"
    elif isinstance(value, (Iterator, AsyncIterator)):
        advice = "Return a list"
    elif isinstance(value, (bytes, bytearray)):
        advice = 'Decode it, or write a file and list that in "artifacts"'
    elif kind == "coroutine":
        advice = "Await it"
    return CallError(f"a value of the type {kind}{where}, which JSON cannot hold. {advice}")


def place(at: Place) -> str:
    return " at " + "".join(f"[{step!r}]" for step in at) if at else ""
