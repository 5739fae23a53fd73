"""Turns "everything but these paths" into Landlock's rules, which can only allow.

A rule covers all that is below its path. So a folder above a limited path gets no more than that
path does, and each of its other entries gets a rule of its own.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from headrace_executor.isolation.landlock import ALL, OF_FILES


@dataclass(slots=True)
class Branch:
    """A protected path, or a folder above one."""

    limit: int = ALL
    common: int = ALL
    """The rights that everything from here down may have."""
    below: dict[str, "Branch"] = field(default_factory=dict)


def tree_of(protected: Mapping[Path, int]) -> Branch:
    root = Branch()
    for path, rights in protected.items():
        branch = root
        branch.common &= rights
        for name in path.parts[1:]:
            branch = branch.below.setdefault(name, Branch())
            branch.common &= rights
        branch.limit &= rights
    return root


def rules_for(branch: Branch, path: str = "/", rights: int = ALL) -> Iterator[tuple[str, int]]:
    rights &= branch.limit
    if shared := rights & branch.common:
        yield path, shared if os.path.isdir(path) else shared & OF_FILES  # noqa: PTH112
    if shared == rights:
        return
    for name, inner in branch.below.items():
        yield from rules_for(inner, f"{path.rstrip('/')}/{name}", rights)
    try:
        entries = list(os.scandir(path))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    for entry in entries:
        if entry.name not in branch.below and not entry.is_symlink():
            yield entry.path, rights if entry.is_dir() else rights & OF_FILES
