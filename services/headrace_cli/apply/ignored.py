"""Which files must never leave this machine: those that git ignores, and `.env` files."""

import shutil
import subprocess
from collections.abc import Collection
from os import fsdecode, fsencode
from pathlib import Path


def is_env_file(name: str) -> bool:
    name = name.lower()
    return name in (".env", ".envrc") or name.startswith(".env.") or name.endswith(".env")


def ignored_among(folder: Path, paths: Collection[str]) -> set[str]:
    if not paths or not shutil.which("git"):
        return set()
    asked = b"\0".join(fsencode(f"./{each}") for each in paths)
    command = ["git", "check-ignore", "-z", "--stdin"]
    said = subprocess.run(command, cwd=folder, input=asked, capture_output=True).stdout
    return {fsdecode(each).removeprefix("./") for each in said.split(b"\0") if each}
