"""Finds the function of a `call`, calls it, and leaves its result for the executor."""

from __future__ import annotations

import json
import os
import sys

from . import start
from .output import is_frame, to_json
from .start import CallError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REQUEST = start.OWN_FILES + "request.json"
OUTPUT = start.OWN_FILES + "output.json"
FRAME = start.OWN_FILES + "frame.parquet"
LONGEST_OUTPUT = 1024 * 1024  # more than the executor keeps


def main() -> None:
    with open(REQUEST, "rb") as file:
        request = json.load(file)
    for path in filter(os.path.lexists, (REQUEST, OUTPUT, FRAME)):  # the first may hold secrets
        os.unlink(path)
    sys.path[:0] = filter(os.path.isdir, (start.FOLDER.rstrip("/"), start.FOLDER + "src"))
    package = request["call"].replace(":", ".").partition(".")[0]
    start.run(lambda: call(request), package)


def call(request: dict[str, Any]) -> None:
    name, process = request["call"], os.getpid()
    try:
        function = find(name)
    except SystemExit as leaving:
        advice = 'Put the code that exits under `if __name__ == "__main__":`'
        raise CallError(f"{exited(leaving)} while {name} was imported. {advice}") from None
    positional: list[Any] = []
    named: dict[str, Any] = {}
    if request["with"] or needs_arguments(function):
        from .arguments import bound, with_tables

        positional, named = bound(name, function, with_tables(request), request["secrets"])
    try:
        result = function(*positional, **named)
        del positional, named  # they may be as large as the result
        if hasattr(type(result), "__await__"):
            import asyncio

            result = asyncio.run(awaited(result))
    except SystemExit as leaving:
        if os.getpid() != process:
            raise
        advice = "" if leaving.code else ". To succeed, return"
        raise CallError(f"{exited(leaving)} before {name} returned{advice}") from None
    if os.getpid() == process:
        keep(name, result, request["secrets"])


def exited(leaving: SystemExit) -> str:
    return f"sys.exit({'' if leaving.code is None else repr(leaving.code)}) was called"


async def awaited(result: Any) -> object:
    return await result


def find(name: str) -> Any:
    module, _, attributes = name.partition(":")
    try:
        __import__(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        # In Python's words, to which the executor adds where the module should be.
        raise CallError(f"cannot call {name}: ModuleNotFoundError: {error}") from None
    found: Any = sys.modules[module]
    file = (getattr(found, "__file__", None) or module).removeprefix(start.FOLDER)
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            from difflib import get_close_matches

            advice = "".join(
                f'. Did you mean "{each}"?' for each in get_close_matches(attribute, dir(found), 1)
            )
            raise CallError(f'cannot call {name}: {file} has no "{attributes}"{advice}')
        found = getattr(found, attribute)
    if not callable(found):
        raise CallError(f"cannot call {name}: it is of the type {type(found).__name__}")
    return found


def needs_arguments(function: Any) -> bool:
    """True also if only its signature can tell."""
    if type(function) is not type(needs_arguments) or hasattr(function, "__wrapped__"):
        return True
    return bool(function.__code__.co_argcount or function.__code__.co_kwonlyargcount)


def keep(name: str, result: object, secrets: list[str]) -> None:
    """The file gets its name only once it is whole."""
    partial = start.OWN_FILES + "partial"
    try:
        if is_frame(result):
            from .frame_writer import write

            write(result, partial, secrets)
            os.rename(partial, FRAME)
        else:
            with open(partial, "wb") as file:
                file.write(to_json(result)[:LONGEST_OUTPUT])
            os.rename(partial, OUTPUT)
    except CallError as error:
        raise CallError(f"{name} returned {error}") from None
