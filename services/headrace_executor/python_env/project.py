"""Works out from a snapshot's files which packages its project needs, and which are its own."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from headrace_executor.python_env.manifests import (
    MANIFESTS,
    PYPROJECT,
    Manifest,
    listed,
    read_manifest,
    read_toml,
    table,
    value_at,
)
from headrace_executor.python_env.other_locks import OTHER_LOCKS, OtherLock, read_other_lock
from headrace_executor.python_env.own_packages import OwnPackages, own_packages
from headrace_executor.python_env.requirement_lines import Read, flattened, local_path, option_of

LOCK, REQUIREMENTS_FILE = "uv.lock", "requirements.txt"
PYPI = "https://pypi.org/simple"
# What decides a package's dependencies. A new version number or a linter's setting does not.
DECIDING = (
    "project.name",
    "project.dependencies",
    "project.optional-dependencies",
    "project.requires-python",
    "project.dynamic",
    "tool.uv",
    "tool.poetry.dependencies",
    "tool.setuptools.dynamic",
)
LISTS_PACKAGES = re.compile(r"(?:^|/)req[^/]*(?:/[^/]*)?\.(?:txt|in)$")


class Index(NamedTuple):
    option: str
    """How a requirements file names it."""
    url: str
    name: str = ""


@dataclass(frozen=True, slots=True)
class ProjectPackages:
    own: OwnPackages
    own_folders: list[str]
    own_names: list[str]
    declared_in: list[str]
    """The files that state its dependencies. With none, it has no environment."""
    pyprojects: list[str]
    lines: list[str]
    """Those of its requirements.txt."""
    other_lock: OtherLock | None
    indexes: list[Index]
    other_indexes: list[Index]
    """Those of Poetry and PDM, which uv does not find by itself."""
    requires_python: list[str]
    has_dynamic_needs: bool
    inputs: list[str]
    """Stands for all in its files, besides `lines`, that decides which packages it gets."""

    @property
    def is_locked(self) -> bool:
        return LOCK in self.declared_in


def read_project(digests: Mapping[str, str], read: Read) -> ProjectPackages:
    """`digests` has the SHA-256 of each file, by its path."""
    folders = folders_of(digests)
    top = read_manifest(".", read)
    members = [read_manifest(folder, read) for folder in members_of(top, digests)]
    packages = [each for each in (top, *members) if is_package(each)]
    is_locked = bool(packages) and LOCK in digests
    locks = [LOCK] if is_locked else [each for each in OTHER_LOCKS if packages and each in digests]
    other_lock = read_other_lock(locks[0], read) if locks and not is_locked else None
    has_list = REQUIREMENTS_FILE in digests and not locks
    lines = list(flattened([f"-r {REQUIREMENTS_FILE}"], read)) if has_list else []
    own = {each.folder: each for each in packages}
    local = dict(own)
    named = [(local_path(line), option_of(line)[0] == "--editable") for line in lines]
    named += [source for each in (top, *members) for source in sources_of(each)]
    for path, is_editable in named:  # it grows, with the sources of each package
        if path in folders and path not in local:
            local[path] = read_manifest(path, read)
            named += sources_of(local[path])
        if path in local and (is_editable or path == "."):
            own[path] = local[path]
    declared = [*([PYPROJECT] * bool(packages)), *locks[:1]]
    settings = table(top.get("tool.uv")) | read_toml("uv.toml", read)
    indexes = indexes_in(settings, read_toml(LOCK, read) if is_locked else {})
    paths = [path for path, _ in named if path] + [index.url for index in indexes]
    inputs = [json.dumps(settings, default=str), *files_among(paths, digests)]
    inputs += [text for each in local.values() for text in inputs_of(each, digests)]
    other_indexes = [] if is_locked else list(other_indexes_in(top))
    inputs += [index.url for index in other_indexes]
    inputs += [*other_lock.constraints, *other_lock.commits] if other_lock else []
    imported = (path for each in (top, *own.values()) for path in each.import_folders(digests))
    return ProjectPackages(
        own=own_packages(list(own.values()), [path for path in imported if path in folders]),
        own_folders=list(own),
        own_names=[each.name for each in own.values() if each.name],
        declared_in=declared + [REQUIREMENTS_FILE] * has_list,
        pyprojects=[each.path(PYPROJECT) for each in packages],
        lines=lines,
        other_lock=other_lock,
        indexes=indexes,
        other_indexes=other_indexes,
        requires_python=[
            str(wanted) for each in own.values() if (wanted := each.get("project.requires-python"))
        ],
        has_dynamic_needs=any(each.has_dynamic_needs for each in local.values()),
        inputs=inputs,
    )


def is_package(manifest: Manifest) -> bool:
    """A pyproject.toml may hold nothing but tools' settings. Only a build tells Poetry's
    dependencies, and without package mode there is none."""
    can_build = manifest.get("tool.poetry.package-mode") is not False
    return bool(manifest.get("project") or (can_build and manifest.get("tool.poetry.dependencies")))


def folders_of(paths: Mapping[str, str]) -> set[str]:
    folders = {"."}
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def members_of(top: Manifest, digests: Mapping[str, str]) -> list[str]:
    def matches(folder: str, key: str) -> bool:
        patterns = map(posixpath.normpath, listed(top.get(f"tool.uv.workspace.{key}")))
        return any(
            fnmatchcase(folder, each) and ("**" in each or each.count("/") == folder.count("/"))
            for each in patterns
        )

    folders = (posixpath.dirname(path) for path in digests if path.endswith(f"/{PYPROJECT}"))
    return [each for each in folders if matches(each, "members") and not matches(each, "exclude")]


def sources_of(manifest: Manifest) -> list[tuple[str | None, bool]]:
    """The local paths that its dependencies come from, and whether each is editable."""
    given = table(manifest.get("tool.uv.sources")).values()
    sources = [table(each) for choices in given for each in listed(choices)]
    found = [(each["path"], bool(each.get("editable"))) for each in sources if "path" in each]
    found += [(local_path(line), False) for line in listed(manifest.get("project.dependencies"))]
    return [(manifest.path(path), is_editable) for path, is_editable in found if path]


def indexes_in(settings: dict[str, Any], lock: dict[str, Any]) -> list[Index]:
    """A lock's packages from PyPI come from the executor's own index, which may be a mirror."""
    indexes = []
    for index in map(table, listed(settings.get("index"))):
        option = "--index-url" if index.get("default") else "--extra-index-url"
        option = "--find-links" if index.get("format") == "flat" else option
        indexes.append(Index(option, str(index.get("url")), str(index.get("name", ""))))
    for key in ("index-url", "extra-index-url", "find-links"):
        indexes += [Index(f"--{key}", str(url)) for url in listed(settings.get(key))]
    known = {PYPI, *(posixpath.normpath(each.url).replace(":/", "://") for each in indexes)}
    used = (value_at(package, "source.registry") for package in listed(lock.get("package")))
    for url in dict.fromkeys(str(each).rstrip("/") for each in used if each):
        if url not in known:
            indexes.append(Index("--extra-index-url" if "://" in url else "--find-links", url))
    return indexes


def other_indexes_in(top: Manifest) -> Iterator[Index]:
    for source in map(table, listed(top.get("tool.poetry.source") or top.get("tool.pdm.source"))):
        if (url := str(source.get("url", PYPI)).rstrip("/")) != PYPI:
            option = "--find-links" if source.get("type") == "find_links" else "--extra-index-url"
            yield Index(option, url, str(source.get("name", "")))


def files_among(paths: list[str], digests: Mapping[str, str]) -> Iterator[str]:
    """The wheels and lists of constraints that these name, or that are directly in them."""
    named = set(map(posixpath.normpath, paths))
    for path, digest in digests.items():
        folder = posixpath.dirname(path) or "."
        if path in named or (folder in named and path.endswith((".whl", ".tar.gz", ".zip"))):
            yield f"{path} {digest}"


def inputs_of(manifest: Manifest, digests: Mapping[str, str]) -> Iterator[str]:
    yield json.dumps([manifest.folder, *map(manifest.get, DECIDING)], default=str)
    if manifest.has_dynamic_needs:
        stated = listed(manifest.get("tool.setuptools.dynamic.dependencies.file"))
        read = {manifest.path(name) for name in (*MANIFESTS, *stated)}
        start = "" if manifest.folder == "." else f"{manifest.folder}/"
        for path, digest in digests.items():
            if path in read or (path.startswith(start) and LISTS_PACKAGES.search(path)):
                yield f"{path} {digest}"
