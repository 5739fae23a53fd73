"""Finds the files on this machine that File definitions declare."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from headrace.definitions.kinds.file import MOST_FILES, NAMING, is_file_name
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Problem

LEFT_OUT = ("__pycache__",)


def find_uploads(
    documents: list[Document], project: Path | None
) -> tuple[dict[str, Path], list[Problem]]:
    uploads: dict[str, Path] = {}
    problems = []
    for document in documents:
        if (declared := document.definition).kind != "File" or document.gaps:
            continue
        try:
            add(uploads, declared.name, declared.path, Path(document.file), project or Path.cwd())
        except (ValueError, OSError, RuntimeError) as error:
            cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else error
            message = f'the path "{declared.path}" of file "{declared.name}" {cause}'
            problems.append(Problem(document.file, document.line_of(("path",)), message))
    return uploads, problems


def add(uploads: dict[str, Path], name: str, written: str, beside: Path, top: Path) -> None:
    """A definition from someone else must not be able to upload the keys of whoever applies it."""
    roots = (beside.parent.resolve(), top.resolve())
    for each, path in members(name, beside.parent / written):
        real = path.resolve(strict=True)
        if not any(real.is_relative_to(root) for root in roots):
            raise ValueError(
                "leads out of both the YAML file's folder and the current one, or the project's"
            )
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
