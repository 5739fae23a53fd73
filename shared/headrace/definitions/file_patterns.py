"""Patterns that choose files: uploaded ones, or those on S3 or SFTP.

`*` stands for any text within a name, `**` for any folders, and a final `/` for all that is in
that folder. `[*]` is a star itself, and every other character stands for itself.
"""

import re

from headrace.definitions.kinds.file import (
    REMOTE,
    canonical,
    composed,
    fault_in,
    is_remote_path,
)

ANY_FOLDERS = "**"
STAR = "[*]"
WILDCARD = re.compile(r"(?<!\[)\*|\*(?!\])")
HIDDEN_STARTS = (".", "_", "~$")
HIDDEN_ENDS = (
    *(".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", "._copying_"),
    *(".crc", ".done", "_$folder$", "lost+found"),
)

Progress = frozenset[int]
"""How many of a pattern's parts a folder can have used up. Empty if nothing in it can match."""


def escaped(text: str) -> str:
    """A pattern that has this text, and no wildcard."""
    return text.replace("*", STAR)


def literal(text: str) -> str:
    return text.replace(STAR, "*")


def is_pattern(text: str) -> bool:
    """Whether it can match more than one file."""
    return text.endswith("/") or bool(WILDCARD.search(text))


def pattern_fault(text: str) -> str | None:
    """Why it is neither a pattern nor a file's name. The answer follows the text."""
    parts = (text + "*" * text.endswith("/")).split("/")
    if any(ANY_FOLDERS in part.replace(STAR, "x") for part in parts if part != ANY_FOLDERS):
        return "has ** within a name. It stands for whole folders, as in in/**/*.csv"
    if text.startswith(REMOTE) and WILDCARD.search(parts[2]):
        return "has a * in its bucket or host"
    needed = [part for part in parts[:-1] if part != ANY_FOLDERS] + parts[-1:]
    example = literal(WILDCARD.sub("x", "/".join(needed)))
    if is_remote_path(example):
        return None
    if "://" in text:
        return "must be s3://BUCKET/PATH or sftp://HOST/PATH, with no password, empty part, . or .."
    return fault_in(example)


def hiding_marks(name: str) -> list[str]:
    """What shows it to be a marker, or a file that is not finished. `_day=1` is a column."""
    lower = name.lower()
    if not (name.startswith(HIDDEN_STARTS) or lower.endswith(HIDDEN_ENDS)):
        return []
    starts = [each for each in HIDDEN_STARTS if name.startswith(each)]
    ends = [each for each in HIDDEN_ENDS if lower.endswith(each)]
    return [each for each in starts if each != "_" or "=" not in name] + ends


class NamePattern:
    """For the name of one file or folder."""

    def __init__(self, text: str, *, with_hidden: bool) -> None:
        self.spans_folders = text == ANY_FOLDERS
        self._pieces = [literal(each) for each in WILDCARD.split(composed(text))]
        self._with_hidden = with_hidden
        self._asked_for = set(hiding_marks(literal(text)))
        self.start = self._pieces[0]
        self._stem, dot, extension = self._pieces[-1].partition(".")
        self._extension = dot + extension

    def matches(self, name: str) -> bool:
        name = name if name.isascii() else composed(name)
        if len(self._pieces) == 1:
            return name == self.start
        end = len(name) - len(self._extension)
        last = end - len(self._stem)
        if last < len(self.start) or not name.startswith(self.start):
            return False
        if name[last:end] != self._stem or name[end:].lower() != self._extension.lower():
            return False
        at = len(self.start)
        for piece in self._pieces[1:-1]:
            if (at := name.find(piece, at, last)) < 0:
                return False
            at += len(piece)
        return self._with_hidden or self._asked_for.issuperset(hiding_marks(name))


class FilePattern:
    """Its text has no `pattern_fault`. A wildcard takes a marker only `with_hidden`."""

    def __init__(self, text: str, *, with_hidden: bool = False) -> None:
        self.text = canonical(text)
        self.is_one_file = not is_pattern(text)
        parts = self.text.split("/")
        if parts[-1] in ("", ANY_FOLDERS):
            parts[-1:] = [ANY_FOLDERS, "*"]
        fixed = next((at for at, part in enumerate(parts) if WILDCARD.search(part)), len(parts) - 1)
        self.folder = literal("".join(f"{part}/" for part in parts[:fixed]))
        """Every match is in it. It ends in `/`, or is empty for all uploaded files."""
        self._parts = [NamePattern(part, with_hidden=with_hidden) for part in parts[fixed:]]
        self.spans_folders = any(part.spans_folders for part in self._parts)
        self._folders: dict[str, Progress] = {self.folder: self._with_skips({0})}

    @property
    def path(self) -> str:
        """That of the one file."""
        return literal(self.text)

    @property
    def start(self) -> str:
        """Every match begins so, however its accents are composed."""
        return self.folder + re.split(r"[^ -~]", self._parts[0].start)[0]

    def matches(self, path: str) -> bool:
        cut = path.rfind("/") + 1
        is_there = len(self._parts) - 1 in self._progress(path[:cut])
        return is_there and self._parts[-1].matches(path[cut:])

    def enters(self, folder: str) -> bool:
        """Whether a file in that folder, or further down, can match. It ends in `/`."""
        return bool(self._progress(folder))

    def _progress(self, folder: str) -> Progress:
        if folder in self._folders:
            return self._folders[folder]
        if not folder.startswith(self.folder):
            return frozenset()
        progress = self._folders[self.folder]
        for name in folder[len(self.folder) : -1].split("/"):
            parts = ((used, self._parts[used]) for used in progress if used < len(self._parts) - 1)
            progress = self._with_skips(
                {used + (not part.spans_folders) for used, part in parts if part.matches(name)}
            )
        self._folders[folder] = progress
        return progress

    def _with_skips(self, counts: set[int]) -> Progress:
        for used, part in enumerate(self._parts):
            if part.spans_folders and used in counts:
                counts.add(used + 1)
        return frozenset(counts)
