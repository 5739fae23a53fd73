"""Finds the files on this machine that File definitions declare."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from headrace.definitions.kinds.file import MOST_FILES, NAMING, is_file_name
from headrace.definitions.problems import Problem
from headrace_cli.apply.paths import File

LEFT_OUT = ("__pycache__",)


@dataclass(slots=True)
class Declared:
    definitions: list[File]
    """Without the data that happens to be YAML or JSON too."""
    uploads: dict[str, Path] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def listing(self) -> dict[str, tuple[int, str]]:
        return {name: measure(path) for name, path in self.uploads.items()}


def find_declared(files: list[File]) -> Declared:
    found = Declared(files)
    # Most applies have no File, and need not read their YAML here. Without NULs: UTF-16.
    if suspects := [file for file in files if b"File" in file.data.replace(b"\0", b"")]:
        from headrace.definitions.parsing.loader import load

        for document in (
            each for file in suspects for each in load(file.data, file.name).documents
        ):
            if (declared := document.definition).kind != "File" or document.gaps:
                continue
            try:
                add(found.uploads, declared.name, declared.path, Path(document.file))
            except (ValueError, OSError, RuntimeError) as error:
                cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else error
                message = f'the path "{declared.path}" of file "{declared.name}" {cause}'
                found.problems.append(Problem(document.file, document.line_of(("path",)), message))
        data = set(found.uploads.values())
        found.definitions = [file for file in files if Path(file.name).resolve() not in data]
    return found


def add(uploads: dict[str, Path], name: str, written: str, beside: Path) -> None:
    """A definition from someone else must not be able to upload the keys of whoever applies it."""
    roots = (beside.parent.resolve(), Path.cwd().resolve())
    for each, path in members(name, beside.parent / written):
        real = path.resolve(strict=True)
        if not any(real.is_relative_to(root) for root in roots):
            raise ValueError("leads out of both the YAML file's folder and the current one")
        if real == beside.resolve():
            raise ValueError("holds this YAML file itself. Give the data a folder of its own")
        if not real.is_file():
            raise ValueError(f'holds "{path.name}", which is no plain file; a group has no folders')
        if not is_file_name(each):
            raise ValueError(f'gives the name "{each}", but a name is {NAMING}')
        if uploads.setdefault(each, real) != real:
            raise ValueError(f'gives "{each}", which another File gives too')
        if len(uploads) > MOST_FILES:
            raise ValueError(f"brings the files of one apply to more than {MOST_FILES:,}")
        real.open("rb").close()


def members(name: str, path: Path) -> Iterator[tuple[str, Path]]:
    if not path.is_dir():
        yield name, path
        return
    entries = [e for e in path.iterdir() if not e.name.startswith(".") and e.name not in LEFT_OUT]
    if not entries:
        raise ValueError("is an empty folder")
    yield from ((f"{name}/{entry.name}", entry) for entry in sorted(entries))


def measure(path: Path) -> tuple[int, str]:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return file.tell(), sha256
