"""Refuses a project whose uv.lock lies above its folder, where no snapshot can hold it."""

import posixpath
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

from headrace.client.apply.project import shown
from headrace.client.apply.snapshot.folder import Snapshot
from headrace.client.errors import Invalid

PYPROJECT, LOCK = "pyproject.toml", "uv.lock"
STATE_VERSIONS = {LOCK, "poetry.lock", "pdm.lock", "requirements.txt"}


def refuse_lock_above(folder: Path, snapshot: Snapshot) -> None:
    paths = {each.path for each in snapshot.files}
    if PYPROJECT not in paths or paths & STATE_VERSIONS:
        return
    for top in folder.parents:
        if (top / LOCK).is_file() and is_member(folder, top):
            raise Invalid(
                f"the project is a member of a uv workspace, and {shown(top / LOCK)} is outside "
                "its folder, so jobs would not get the locked versions. Move headrace.yaml beside "
                "that file, or run this in the project's folder: "
                "uv export --no-dev --no-hashes --no-emit-workspace -o requirements.txt"
            )


def is_member(folder: Path, top: Path) -> bool:
    try:
        settings = tomllib.loads((top / PYPROJECT).read_text("utf-8-sig"))
    except (FileNotFoundError, ValueError):  # uv finds no workspace there either
        return False
    workspace = settings.get("tool", {}).get("uv", {}).get("workspace", {})
    path = folder.relative_to(top).as_posix()

    def matches(key: str) -> bool:
        return any(
            fnmatchcase(path, each) and ("**" in each or each.count("/") == path.count("/"))
            for each in map(posixpath.normpath, workspace.get(key, ()))
        )

    return matches("members") and not matches("exclude")
