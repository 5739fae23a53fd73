"""Lists the files that git tracks or would track in a folder, and finds their commit."""

import os
import subprocess
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

# A git hook has these set for its own repository, and they would mislead git in a submodule.
OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class Commit(NamedTuple):
    commit: str | None = None
    clean: bool | None = None


def tracked_entries(folder: Path, wanted: Collection[Path] = ()) -> set[str]:
    """A submodule or an inner repository is one entry. A tracked file may have been deleted.

    With `wanted` paths, it need not look into other parts of the folder.
    """
    tops = {f":(literal){each.parts[0]}" for each in wanted}
    listed = run_git(folder, "ls-files", "-zco", "--exclude-standard", "--", *tops)
    if entries := {each.removesuffix("/") for each in (listed or "").split("\0")} - {"", "."}:
        return entries
    # There is no git or no repository, or the repository ignores the whole folder.
    from headrace.client.apply.snapshot.without_git import walked_entries  # slow to load

    return walked_entries(folder, wanted)


def commit_of(folder: Path, is_litter: Callable[[str], bool]) -> Commit:
    """Only changes within the folder count, and no new file that `is_litter`."""
    words = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall")
    if (status := run_git(folder, "status", *words, "--", ".")) is None:
        from headrace.client.apply.snapshot.without_git import read_commit

        return Commit(*read_commit(folder, is_litter))
    first, *lines = status.removesuffix("\0").split("\0")
    if (commit := first.removeprefix("# branch.oid ")) == "(initial)":
        return Commit()
    if run_git(folder, "check-ignore", "-q", "./headrace.yaml") is not None:  # no commit has it
        return Commit()
    changes = (each for each in lines if not each.startswith("# "))
    return Commit(commit, all(each.startswith("? ") and is_litter(each[2:]) for each in changes))


def run_git(folder: Path, *words: str) -> str | None:
    """None if it is not installed, or fails."""
    environment = {name: text for name, text in os.environ.items() if name not in OF_A_HOOK}
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "-C", folder, *words],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError:
        return None
    return None if done.returncode else os.fsdecode(done.stdout)
