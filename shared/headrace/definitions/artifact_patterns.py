"""The patterns under `artifacts`, which are a shell's."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

ANY_FOLDERS = "**"

Progress = frozenset[int]
"""How many of a pattern's parts a path can have used up. Empty if nothing below it can match."""


def parts_of(text: str) -> list[str]:
    return [part for part in text.split("/") if part not in ("", ".")]


def pattern_fault(text: str) -> str | None:
    if text.startswith(("/", "~/")) or ".." in parts_of(text):
        return "leaves the working folder"
    return None if parts_of(text) else "names no file"


class Pattern:
    """A folder that matches gives all that is in it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._parts = parts_of(text)
        if self._parts[-1] == ANY_FOLDERS:
            self._parts[-1] = "*"
        self._folders: dict[str, Progress] = {"": self._with_skips([0])}

    def matches(self, path: str) -> bool:
        return len(self._parts) in self._progress(path)

    def reaches(self, path: str) -> bool:
        """Whether it matches the path, or might match something below it."""
        return bool(self._progress(path))

    def _progress(self, path: str) -> Progress:
        folder, _, name = path.rpartition("/")
        if folder not in self._folders:
            self._folders[folder] = self._progress(folder)
        following = []
        for used in self._folders[folder]:
            if used == len(self._parts):
                following.append(used)
            elif is_match(name, part := self._parts[used]):
                following.append(used + (part != ANY_FOLDERS))
        return self._with_skips(following)

    def _with_skips(self, counts: Iterable[int]) -> Progress:
        found = set(counts)
        for used, part in enumerate(self._parts):
            if part == ANY_FOLDERS and used in found:
                found.add(used + 1)
        return frozenset(found)


def is_match(name: str, part: str) -> bool:
    is_hidden = name.startswith(".") and not part.startswith(".")
    return name == part or (not is_hidden and fnmatchcase(name, part))
