"""Names the source of applied definitions. `--prune` deletes only what has the same source.

A source is `REPOSITORY:/PATH`, such as `github.com/acme/data:/workflows`, and so the same in every
clone. Outside a repository it is `HOST:/PATH`.
"""

import configparser
import hashlib
import os
import re
import socket
from pathlib import Path

from headrace.client.apply.paths import STDIN
from headrace.client.apply.project import LocalProject, shown
from headrace.client.errors import Misuse
from headrace.client.escapes import one_line

LONGEST = 900
REMOTE = re.compile(
    r"""
    (?: [\w+.-]+ :// (?:.*@)? (?P<host> \[.*?\] | [^/:]+ ) (?::\d*)?   # https://user:token@host:443
      | (?:[^/]*@)? (?P<short> [^/:]+ ) : (?!//)                       # git@host:
    ) /* (?P<path> [^?#]* )
    """,
    re.VERBOSE,
)


def source_for(
    project: LocalProject | None, paths: list[str], given: str | None, *, prune: bool
) -> str:
    """All of a project has one source, whichever of its files are applied."""
    if not paths:  # a program gave objects, which no apply of files may prune
        if prune and given is None:
            raise Misuse("to prune with objects, name their source")
        return given or "python"
    if prune and project and not project.is_whole:
        raise Misuse(f"--prune needs the whole project. Give its folder: {shown(project.folder)}")
    if given is not None:
        return given
    source = source_of([str(project.folder)] if project else paths)
    if prune and not source:
        raise Misuse("with standard input or a pipe, --prune needs --source NAME")
    return source or "stdin"


def source_of(paths: list[str]) -> str | None:
    """None for a pipe, which could hold anything."""
    if any(each == STDIN or not (Path(each).is_file() or Path(each).is_dir()) for each in paths):
        return None
    real = {Path(each).resolve() for each in paths}
    places = sorted(place_of(path) for path in real if real.isdisjoint(path.parents))
    source = places[0]
    if len(places) > 1:
        shared = os.path.commonpath(places)
        source = f"{shared}/{{{','.join(each.removeprefix(shared + '/') for each in places)}}}"
    source = one_line(source)
    if len(source) > LONGEST:
        return f"{source[:LONGEST]}…{hashlib.sha256(source.encode()).hexdigest()}"
    return source


def lies_within(source: str, other: str) -> bool:
    return source != other and source.startswith(other.removesuffix("/") + "/")


def place_of(path: Path) -> str:
    top = next((each for each in (path, *path.parents) if (each / ".git").exists()), None)
    if top is None:
        return f"{socket.gethostname()}:{path}"
    return f"{repository_of(remote_of(top) or str(top), top)}:{'/' / path.relative_to(top)}"


def repository_of(remote: str, top: Path) -> str:
    """The same for SSH and HTTPS, and without credentials."""
    if found := REMOTE.match(remote):
        name = f"{found['host'] or found['short']}/{found['path']}".lower()
    else:
        name = f"{socket.gethostname()}{(top / remote.removeprefix('file://')).resolve()}"
    return name.rstrip("/").removesuffix(".git").rstrip("/")


def remote_of(top: Path) -> str | None:
    """Read from git's files, since a CI job often has the checkout and no `git`."""
    folder = top / ".git"
    if folder.is_file():  # a worktree or a submodule
        folder = top / folder.read_text().removeprefix("gitdir:").strip()
    if (folder / "commondir").exists():
        folder /= (folder / "commondir").read_text().strip()
    config = configparser.ConfigParser(strict=False, allow_no_value=True, interpolation=None)
    try:
        config.read_file(map(str.strip, (folder / "config").read_text().splitlines()))
    except (OSError, UnicodeDecodeError, configparser.Error):
        return None
    remotes = [name for name in ('remote "origin"', *config) if name.startswith("remote ")]
    return next(filter(None, (config.get(name, "url", fallback=None) for name in remotes)), None)
