"""Gives each value of `with` the type that its parameter asks for."""

from __future__ import annotations

import inspect
import json
import re
import typing
from collections import abc
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any

from .annotations import Names, signature_of
from .frames import Table
from .output import names_of
from .scalars import SCALARS, as_text
from .start import FOLDER, CallError

LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
SETS = (set, abc.Set, abc.MutableSet)
NOTHING = type(None)
WHOLE = re.compile(r"\s*[+-]?\d+\s*")


class Mismatch(Exception):
    def __init__(self, at: str, wanted: str, value: object) -> None:
        self.at, self.wanted, self.value = at, wanted, value


class LongNumber(Decimal):
    """A number in JSON text with more digits than a float holds. Only a Decimal gets them all."""


def with_tables(request: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = request["with"]
    for table in request["tables"]:
        *steps, last = table["at"]
        holder = values
        for step in steps:
            holder = holder[step]
        files = [Path(FOLDER, each) for each in table["files"] or ()]
        holder[last] = Table(table["job"], files, exists=table["files"] is not None)
    return values


def bound(
    call: str, function: Any, values: dict[str, Any], secrets: list[str]
) -> tuple[list[Any], dict[str, Any]]:
    """The positional and the named arguments."""
    try:
        signature = signature_of(function)
    except ValueError:  # some functions in C have none
        return [], {name: Converter(function).to(Any, values[name], name) for name in values}
    try:
        return Converter(function).arguments(signature, values, call, "")
    except Mismatch as mismatch:
        given = json.dumps(mismatch.value, ensure_ascii=False, default=str)
        if isinstance(mismatch.value, Table):
            given = f'the table of the job "{mismatch.value.job}"'
        # A part of a secret, such as one key of its JSON, would not be masked.
        elif any(given.strip('"') in secret for secret in secrets):
            given = "what it is given"
        raise CallError(f'{call} needs {mismatch.wanted} as "{mismatch.at}", not {given}') from None


class Converter:
    """For the annotations of one function or class."""

    def __init__(self, owner: Any) -> None:
        self._names = Names(owner)

    def arguments(
        self, signature: inspect.Signature, values: dict[str, Any], owner: str, at: str
    ) -> tuple[list[Any], dict[str, Any]]:
        every = signature.parameters.values()
        rest = next((each for each in every if each.kind is each.VAR_KEYWORD), None)
        known = {
            each.name: each
            for each in every
            if each is not rest and each.kind is not each.VAR_POSITIONAL
        }
        unknown = [] if rest else [name for name in values if name not in known]
        if unknown:
            takes = f"It takes {', '.join(known)}" if known else "It takes none"
            raise CallError(f'{owner} has no parameter "{unknown[0]}". {takes}')
        for name, each in known.items():
            if name not in values and each.default is each.empty:
                raise CallError(f'{owner} needs "{at}{name}", which "with" does not give')
        named = {
            name: self._argument(known.get(name, rest), value, at + name)
            for name, value in values.items()
        }
        by_place = (each for each in every if each.kind is each.POSITIONAL_ONLY)
        return [named.pop(each.name, each.default) for each in by_place], named

    def _argument(self, parameter: Any, value: Any, at: str) -> Any:
        default = parameter.default
        if parameter.annotation is not parameter.empty:
            return self.to(parameter.annotation, value, at, may_be_none=default is None)
        if isinstance(value, str) and default is not parameter.empty and default is not None:
            # `dry_run=False` says as much as an annotation, but allows other values too.
            for kind in (int, float) if type(default) is int else (type(default),):
                with suppress(Mismatch):
                    return self.to(kind, value, at)
        return self.to(Any, value, at, may_be_none=default is None)

    def to(self, annotation: Any, value: Any, at: str, *, may_be_none: bool = False) -> Any:
        choices = list(self._names.choices(annotation))
        may_be_none |= NOTHING in choices
        choices = [each for each in choices if each is not NOTHING] or [Any]
        if may_be_none and (value is None or (isinstance(value, Table) and not value.exists)):
            return None
        if int in choices and isinstance(value, (str, Decimal)) and WHOLE.fullmatch(str(value)):
            choices = [int if each is float else each for each in choices]  # a float may round it
        # A value that has one of the types stays as it is, but no text says "false".
        first = bool if isinstance(value, str) and value.lower() in ("true", "false") else None
        choices.sort(key=lambda each: (each is not first, each is not type(value)))
        mismatches = []
        for choice in choices:
            try:
                return self._to_one(choice, value, at)
            except Mismatch as mismatch:
                mismatches.append(mismatch)
        if value == "" and may_be_none:  # a parameter that was left empty
            return None
        inner = next((each for each in mismatches if each.at != at), None)
        raise inner or Mismatch(at, " or ".join(each.wanted for each in mismatches), value)

    def _to_one(self, choice: Any, value: Any, at: str) -> Any:
        kind, parts = typing.get_origin(choice) or choice, typing.get_args(choice)
        if isinstance(value, Table):
            return self._table(kind, parts, value, at)
        if kind is typing.Literal:
            return one_of({each: each for each in parts}, value, at)
        if not isinstance(kind, type) or kind in (Any, object):
            return self._as_it_is(value, at)
        if issubclass(kind, Enum):
            by_value = {each.value: each for each in kind}
            return one_of({**kind.__members__, **by_value}, value, at, list(by_value))
        if kind in (*LISTS, *SETS, tuple, frozenset):
            return self._collection(kind, parts, parsed(value, list, at), at)
        if kind in (dict, abc.Mapping, abc.MutableMapping):
            return self._map(parts, parsed(value, dict, at), at)
        return self._instance(kind, value, at)

    def _map(self, parts: tuple[Any, ...], values: dict[str, Any], at: str) -> dict[Any, Any]:
        key_type, member_type = parts if len(parts) == 2 else (Any, Any)
        members = {}
        for name, each in values.items():
            place = f"{at}.{name}"
            key = self.to(key_type, name, place)
            if key in members:
                raise Mismatch(place, "a key that differs from the others once converted", name)
            members[key] = self.to(member_type, each, place)
        return members

    def _as_it_is(self, value: Any, at: str) -> Any:
        """But for the tables in it."""
        if isinstance(value, Table):
            return self._table(Any, (), value, at)
        if isinstance(value, list):
            return [self._as_it_is(each, f"{at}[{n}]") for n, each in enumerate(value)]
        if isinstance(value, dict):
            return {name: self._as_it_is(each, f"{at}.{name}") for name, each in value.items()}
        return float(value) if isinstance(value, LongNumber) else value

    def _collection(self, kind: Any, parts: tuple[Any, ...], values: list[Any], at: str) -> Any:
        if kind is not tuple or not parts or parts[-1] is ...:
            parts = (parts[0] if parts else Any,) * len(values)
        elif len(parts) != len(values):
            raise Mismatch(at, f"a list of {len(parts)}", values)
        members = [self.to(parts[n], each, f"{at}[{n}]") for n, each in enumerate(values)]
        return members if kind in LISTS else set(members) if kind in SETS else kind(members)

    def _instance(self, kind: Any, value: Any, at: str) -> Any:
        if type(value) is kind or (kind in (datetime, timedelta) and isinstance(value, kind)):
            return value  # such as a table's cell
        names = names_of(kind)
        if "pydantic.BaseModel" in names:
            return kind(**self._as_it_is(parsed(value, dict, at), at))
        if hasattr(kind, "__total__"):  # a TypedDict
            own, members = Converter(kind), parsed(value, dict, at).items()
            types = kind.__annotations__
            return {key: own.to(types.get(key, Any), each, f"{at}.{key}") for key, each in members}
        if hasattr(kind, "__dataclass_fields__") or hasattr(kind, "_fields"):
            given = (signature_of(kind), parsed(value, dict, at), kind.__name__, f"{at}.")
            return kind(**Converter(kind).arguments(*given)[1])
        if any(name.endswith((".DataFrame", ".LazyFrame", "pyarrow.Table")) for name in names):
            raise Mismatch(at, "a table, written ${jobs.NAME.table},", value)
        scalar = next((SCALARS[name] for name in SCALARS if name in names), None)
        try:
            return scalar.convert(value) if scalar else self._as_it_is(value, at)
        except (ValueError, ArithmeticError):
            raise Mismatch(at, scalar.wanted if scalar else kind.__name__, value) from None

    def _table(self, kind: Any, parts: tuple[Any, ...], table: Table, at: str) -> Any:
        from .frame_reader import form_of, read

        if not table.exists:
            raise CallError(
                f'the job "{table.job}" did not succeed, so it has no table. '
                f'To get None then, give "{at}" the default None'
            )
        if isinstance(kind, Exception):
            problem = f"{type(kind).__name__}: {kind}"
            raise CallError(f'cannot tell what kind of frame "{at}" is annotated as: {problem}')
        if kind in LISTS:
            member = next(self._names.choices(parts[0])) if parts else dict
            if member is Any or form_of(member) or isinstance(member, Exception):
                return [self.to(member, Table(table.job, [file]), at) for file in table.files]
            return self._collection(kind, parts, read(table, "rows"), at)
        if kind in (Any, object) or form_of(kind):
            return read(table, form_of(kind))
        raise Mismatch(at, getattr(kind, "__name__", str(kind)), table)


def one_of(meanings: dict[Any, Any], value: Any, at: str, shown: list[Any] | None = None) -> Any:
    for key, meaning in meanings.items():
        if type(key) is type(value) and key == value:
            return meaning
    for key, meaning in meanings.items():
        with suppress(ValueError):
            if as_text(key) == as_text(value):
                return meaning
    choices = ", ".join(json.dumps(each, default=str) for each in shown or meanings)
    raise Mismatch(at, f"one of {choices}", value)


def fraction(text: str) -> float | LongNumber:
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else LongNumber(text)


def parsed(value: Any, kind: type, at: str) -> Any:
    """A parameter, or a script's output, holds a list or a map as JSON text."""
    found = value
    if isinstance(value, str):
        with suppress(ValueError):
            found = json.loads(value, parse_float=fraction)
    if not isinstance(found, kind):
        raise Mismatch(at, "a list" if kind is list else "a map", value)
    return found
