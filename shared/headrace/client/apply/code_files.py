"""Reads the files that the `path` of jobs and Scripts name."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from headrace.client.apply.ignored import ignored_among, is_env_file
from headrace.client.apply.paths import read_file
from headrace.client.apply.project import shown
from headrace.client.errors import Misuse
from headrace.definitions.parsing.code_files import Code, code_in
from headrace.definitions.parsing.documents import CodeFile, Document
from headrace.definitions.parsing.tree import LARGEST_TEXT
from headrace.definitions.problems import Problem, quoted
from headrace.definitions.spelling import Speller


@dataclass(slots=True)
class CodeReader:
    """Reads each file once, however many jobs name it."""

    values: Path | None
    _read: dict[tuple[Path, str], CodeFile | str] = field(default_factory=dict)
    """Each file, or why it cannot be used."""

    def read(self, documents: list[Document], folder: Path) -> None:
        """A definition from someone else must not be able to upload the applier's keys."""
        paths = {code.owner.path for each in documents for code in code_in(each)}
        real = {}
        for path in (path for path in paths if path and (folder, path) not in self._read):
            try:
                real[path] = self._located(folder, path)
            except ValueError as fault:
                self._read[folder, path] = str(fault)
        ignored = ignored_among(folder, set(real.values()))
        for path, target in real.items():
            try:
                if target in ignored:
                    raise ValueError("is ignored by git, and such a file never leaves this machine")
                name, data = read_file(shown(folder / path))
                self._read[folder, path] = CodeFile(name, text_of(data))
            except (ValueError, Misuse) as fault:
                self._read[folder, path] = str(fault)

    def files_of(self, documents: list[Document], folder: Path) -> dict[str, CodeFile]:
        paths = (code.owner.path for each in documents for code in code_in(each) if not code.text)
        found = ((path, self._read[folder, path]) for path in paths if path)
        return {path: file for path, file in found if isinstance(file, CodeFile)}

    def problems_of(self, documents: list[Document], folder: Path) -> Iterator[Problem]:
        for document in documents:
            for code in code_in(document):
                if (path := code.owner.path) and (
                    fault := fault_of(code, self._read[folder, path])
                ):
                    noun, key = "job" if code.at else "script", (*code.at, "path")
                    message = f"the path {quoted(path)} of {noun} {quoted(code.owner.name)} {fault}"
                    yield Problem(*document.place_of(key), message, path=key)

    def _located(self, folder: Path, path: str) -> str:
        """Its path within the folder, once links are followed."""
        try:
            real = (folder / path).resolve(strict=True)
        except FileNotFoundError:
            raise ValueError(missing(folder, path)) from None
        except (OSError, RuntimeError) as error:
            raise ValueError(f"cannot be read: {getattr(error, 'strerror', error)}") from None
        if not real.is_relative_to(folder):
            raise ValueError(f"leads out of the folder {shown(folder)}, by a link to {real}")
        if not real.is_file():
            raise ValueError("is a folder, not a file" if real.is_dir() else "is no plain file")
        within = real.relative_to(folder)
        if real == self.values or ".git" in within.parts or any(map(is_env_file, within.parts)):
            raise ValueError("may hold secrets, so it never leaves this machine")
        return within.as_posix()


def fault_of(code: Code, file: CodeFile | str) -> str | None:
    """An export has both a `path` and its text, and needs no file."""
    key = code.owner.code_key
    if isinstance(file, str):
        return None if code.text else file
    if code.text and code.text != file.text:
        return f'holds other code than its "{key}". Remove "{key}" to use the file, or else "path"'
    return None


def missing(folder: Path, path: str) -> str:
    beside = (folder / path).parent
    near = Speller([each.name for each in beside.glob("*")]).nearest(Path(path).name)
    advice = f"Did you mean {quoted(Path(path).with_name(near))}?" if near else ""
    return f"does not exist. {advice or f'It starts from the folder {folder}'}"


def text_of(data: bytes) -> str:
    """The same for a checkout on Windows, which so makes no new version."""
    if len(data) > LARGEST_TEXT:
        raise ValueError(f"is larger than {LARGEST_TEXT >> 20} MiB")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"is not UTF-8 text on line {line}. Save the file as UTF-8") from None
    if not text.strip():
        raise ValueError("is an empty file")
    if "\0" in text:
        raise ValueError("holds a NUL character, so it is no text")
    # Among other line ends, a CRLF may be data.
    return text.replace("\r\n", "\n") if text.count("\n") == text.count("\r\n") else text
