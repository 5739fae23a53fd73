"""Reads the files under the paths that a command line names."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from headrace.client.errors import Misuse
from headrace.client.escapes import one_line
from headrace.definitions.parsing.tree import LARGEST_TEXT

STDIN = "-"
SUFFIXES = (".yaml", ".yml", ".json")


class File(NamedTuple):
    name: str
    data: bytes


def find_files(paths: list[str], values: str | None = None) -> list[str]:
    """Each file once. Whatever cannot be read is an error: `--prune` would take it for deleted."""
    if "" in paths:
        raise Misuse("a path is empty. The current folder is .")
    seen = {Path(values).absolute().resolve()} if values else set()
    try:
        found = [str(file) for each in paths if each != STDIN for file in walk(Path(each), seen)]
    except OSError as error:
        raise unreadable(error) from None
    if STDIN in paths:
        found.append(STDIN)
    if not found:
        raise Misuse(f"there is no .yaml, .yml or .json file in {', '.join(paths)}")
    return found


def read_file(name: str) -> File:
    is_stdin = name == STDIN
    try:
        with open(0 if is_stdin else name, "rb", closefd=not is_stdin) as file:
            # One byte over the limit is enough to have it refused.
            return File("stdin" if is_stdin else one_line(name), file.read(LARGEST_TEXT + 1))
    except OSError as error:
        raise unreadable(error) from None


def walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed. In a folder, what is hidden (`.git`, `.github`) is left out."""
    path.stat()
    if (real := path.resolve()) in seen:
        return
    seen.add(real)
    if not path.is_dir():
        yield path
        return
    for entry in sorted(path.iterdir()):
        if not entry.name.startswith(".") and (entry.is_dir() or entry.suffix.lower() in SUFFIXES):
            yield from walk(entry, seen)


def unreadable(error: OSError) -> Misuse:
    return Misuse(f"cannot read {error.filename or 'the input'}: {error.strerror}")
