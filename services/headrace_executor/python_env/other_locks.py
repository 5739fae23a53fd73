"""Turns the lock of Poetry or PDM into the limits within which uv chooses a project's packages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from headrace_executor.errors import JobError
from headrace_executor.python_env.manifests import listed, read_toml, table
from headrace_executor.python_env.requirement_lines import Read

OTHER_LOCKS = ("poetry.lock", "pdm.lock")
FOR_EVERY_PLATFORM = re.compile(r"([\w.-]+)==[^;]*")


@dataclass(frozen=True, slots=True)
class OtherLock:
    file: str
    names: frozenset[str]
    constraints: list[str]
    commits: list[str]
    """These take the place of the branches and tags that the project names."""

    def require_all(self, pins: list[str]) -> None:
        """A pin with a marker may be for a Python that the lock is not meant for."""
        chosen = (found[1] for pin in pins if (found := FOR_EVERY_PLATFORM.fullmatch(pin)))
        if lacking := [name for name in chosen if canonicalize_name(name) not in self.names]:
            raise JobError(
                f"{self.file} lacks {', '.join(lacking)}, which pyproject.toml needs. "
                f"Run `{self.file.removesuffix('.lock')} lock`, and apply again"
            )


def read_other_lock(file: str, read: Read) -> OtherLock:
    by_name: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for package in map(table, listed(read_toml(file, read).get("package"))):
        by_name[canonicalize_name(str(package.get("name")))].append(package)
    constraints: list[str] = []
    commits: list[str] = []
    for name, packages in by_name.items():
        if url := git_url(packages[0]):
            commits.append(f"{name} @ {url}")
        else:
            try:
                constraints += constraints_on(name, packages)
            except InvalidVersion:
                raise JobError(f"{file} gives no valid version for {name}") from None
    return OtherLock(file, frozenset(by_name), constraints, commits)


def git_url(package: dict[str, Any]) -> str | None:
    source = table(package.get("source")) or package
    if not (commit := source.get("resolved_reference") or source.get("revision")):
        return None
    url = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", source.get("url") or source.get("git", ""))
    folder = source.get("subdirectory")
    return f"git+{url}@{commit}" + (f"#subdirectory={folder}" if folder else "")


def constraints_on(name: str, packages: list[dict[str, Any]]) -> Iterator[str]:
    """A lock may hold a version for each Python or platform. An old one does not say which."""
    versions = [Version(str(each.get("version"))) for each in packages]
    markers = [each.get("markers") or each.get("marker") for each in packages]
    markers = [each.get("main") if isinstance(each, dict) else each for each in markers]
    if len(set(versions)) == 1:
        yield f"{name}=={versions[0]}"
        return
    yield f"{name}>={min(versions).public},<={max(versions).public}"
    for version, marker in zip(versions, markers, strict=True):
        if marker:
            yield f"{name}=={version} ; {marker}"
