"""Matches the columns of many files by name, and says where each file has each of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from headrace.definitions.problems import quoted
from headrace_executor.errors import JobError
from headrace_executor.rows.column_names import folded, meant_by
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.file_reader import UNTYPED
from headrace_executor.sources.files.folder_columns import folder_type, folder_values
from headrace_executor.sources.files.widening import widened

Described = tuple[str, Sequence[Column]]
"""A file's path and its own columns."""


class Layout(NamedTuple):
    """Of one file, by the indexes of the union's columns. It lacks those that are in neither."""

    own: dict[int, int]
    """The indexes among its own columns."""
    constants: dict[int, str | None]
    """What its path gives."""

    def lacks(self, index: int) -> bool:
        return index not in self.own and index not in self.constants


@dataclass(slots=True)
class Met:
    index: int
    name: str
    type: Type = UNTYPED
    path: str = ""
    """The file that last changed its type."""


class Union:
    """Files' own columns come first, in the order in which they are met, and then the folders'."""

    def __init__(self, files: Sequence[Described], file_column: str | None) -> None:
        self.layouts = [Layout({}, {}) for _ in files]
        self.conflicts: dict[int, str] = {}
        """Why a column cannot be loaded. That is an error only if it is to be."""
        self.hidden_folders: set[str] = set()
        """The keys of folders in which a file has a column of that name itself."""
        self._met: dict[str, Met] = {}
        self._key = matching_key(files)
        for (path, columns), layout in zip(files, self.layouts, strict=True):
            for at, column in enumerate(columns):
                if layout.own.setdefault(self._meet(column, path), at) != at:
                    raise JobError(f"{path} has two columns named {quoted(column.name)}")
        self._add_folders([path for path, _ in files])
        self.columns = [Column(met.name, met.type) for met in self._met.values()]
        if file_column:
            self._add_file_column(file_column, [path for path, _ in files])

    def _meet(self, column: Column, path: str) -> int:
        met = self._met.setdefault(self._key(column.name), Met(len(self._met), column.name))
        if (wider := widened(met.type, column.type)) is None:
            self.conflicts.setdefault(
                met.index,
                f"the column {quoted(met.name)} is {met.type} in {met.path}, but {column.type} in "
                f"{path}, and no type holds both. Load them apart, or leave it out of `columns`",
            )
        elif wider != met.type:
            met.type, met.path = wider, path
        return met.index

    def _add_folders(self, paths: list[str]) -> None:
        values, found = defaultdict[str, set[str | None]](set), []
        for path, layout in zip(paths, self.layouts, strict=True):
            for name, value in folder_values(path).items():
                if (met := self._met.get(self._key(name))) and met.index in layout.own:
                    self.hidden_folders.add(name)
                else:
                    values[name].add(value)
                    found.append((path, layout, name, value))
        columns = {name: Column(name, folder_type(name, each)) for name, each in values.items()}
        for path, layout, name, value in found:
            layout.constants[self._meet(columns[name], path)] = value

    def _add_file_column(self, name: str, paths: list[str]) -> None:
        if meant_by(name, [column.name for column in self.columns]):
            raise JobError(
                f"the files have a column {quoted(name)} already. Give `file_column` another name"
            )
        for path, layout in zip(paths, self.layouts, strict=True):
            layout.constants[len(self.columns)] = path
        self.columns.append(Column(name, Type(Kind.TEXT)))


def matching_key(files: Sequence[Described]) -> Callable[[str], str]:
    """Names match regardless of case and spaces, unless that is all that tells two apart."""
    fold, exact = cache(folded), set[str]()
    for _, columns in files:
        counts = Counter(fold(column.name) for column in columns)
        exact.update(name for name, count in counts.items() if count > 1)
    return lambda name: name if fold(name) in exact else fold(name)
