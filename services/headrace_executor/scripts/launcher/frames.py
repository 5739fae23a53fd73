"""What the reading and the writing of frames share."""

from __future__ import annotations

from collections import Counter
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from .start import CallError

ROW_NUMBERS = "__index_level_0__"
"""pyarrow's name for an index that has none. As integers, it is what a filter left behind."""
NOTES = b"headrace"
"""The key in a file's metadata for what only pandas needs."""


class Table(NamedTuple):
    """An upstream job's table, as Parquet. A job with `for_each` has a file for each item."""

    job: str
    files: list[Path]
    exists: bool = True
    """False if the job did not succeed."""


def is_installed(library: str) -> bool:
    return find_spec(library) is not None


def needed(library: str, subject: str) -> Any:
    if not is_installed(library):
        raise CallError(
            f"{subject} needs {library}. "
            "Add it to the project's dependencies, or to the job's \"requirements\""
        )
    if library == "pyarrow":
        import_module("pyarrow.parquet")
    return import_module(library)


def data_columns(schema: Any) -> list[str]:
    """The names in an Arrow schema, without pandas' row numbers."""
    return [each.name for each in schema if each.name != ROW_NUMBERS or "int" not in str(each.type)]


def check_names(names: list[str], secrets: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise CallError(f'a frame with {count} columns named "{name}". Rename or drop them')
        if any(secret in name for secret in secrets):
            raise holds_secret(name)


def holds_secret(column: str) -> CallError:
    return CallError(
        f'a frame with a secret in its column "{column}". A frame is stored and shown, '
        "so leave the secret out"
    )
