"""Finds the function of a `call`, calls it, and leaves its result for the executor."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Awaitable
from pathlib import Path
from typing import Any

from . import start
from .arguments import bound
from .frames import Table
from .output import is_frame, to_json
from .start import CallError

OWN = Path(start.OWN_FILES)
REQUEST, OUTPUT, FRAME = OWN / "request.json", OWN / "output.json", OWN / "frame.parquet"
LONGEST_OUTPUT = 1024 * 1024  # more than the executor keeps


def main() -> None:
    request = json.loads(REQUEST.read_bytes())
    for path in (REQUEST, OUTPUT, FRAME):  # the first may hold secrets
        path.unlink(missing_ok=True)
    folders = (Path(start.FOLDER), Path(start.FOLDER, "src"))
    sys.path[:0] = [str(each) for each in folders if each.is_dir()]
    package = request["call"].replace(":", ".").partition(".")[0]
    start.run(lambda: call(request), package)


def call(request: dict[str, Any]) -> None:
    name, process = request["call"], os.getpid()
    try:
        function = find(name)
    except SystemExit as leaving:
        advice = 'Put the code that exits under `if __name__ == "__main__":`'
        raise CallError(f"{exited(leaving)} while {name} was imported. {advice}") from None
    positional, named = bound(name, function, with_tables(request), request["secrets"])
    try:
        result = function(*positional, **named)
        del positional, named  # they may be as large as the result
        if isinstance(result, Awaitable):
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


async def awaited(result: Awaitable[object]) -> object:
    return await result


def find(name: str) -> Any:
    module, _, attributes = name.partition(":")
    try:
        __import__(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise CallError(
            f'cannot call {name}: there is no module "{error.name}" in the working folder, '
            "in its src/, or among the installed packages"
        ) from None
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


def with_tables(request: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = request["with"]
    for table in request["tables"]:
        *steps, last = table["at"]
        holder = values
        for step in steps:
            holder = holder[step]
        files = [Path(start.FOLDER, each) for each in table["files"] or ()]
        holder[last] = Table(table["job"], files, exists=table["files"] is not None)
    return values


def keep(name: str, result: object, secrets: list[str]) -> None:
    """The file gets its name only once it is whole."""
    partial = OWN / "partial"
    try:
        if is_frame(result):
            from .frame_writer import write

            write(result, partial, secrets)
            partial.rename(FRAME)
        else:
            partial.write_bytes(to_json(result)[:LONGEST_OUTPUT])
            partial.rename(OUTPUT)
    except CallError as error:
        raise CallError(f"{name} returned {error}") from None
