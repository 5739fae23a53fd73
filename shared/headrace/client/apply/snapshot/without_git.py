"""Does what git would, where it is not installed or the folder is in no repository."""

import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from dulwich.config import StackedConfig
from dulwich.errors import NotGitRepository
from dulwich.ignore import default_user_ignore_filter_path
from dulwich.index import IndexEntry, blob_from_path_and_stat
from dulwich.repo import Repo

from headrace.client.apply.snapshot.patterns import Patterns
from headrace.client.errors import HeadraceError

Level = tuple[int, Patterns]
"""How much of an absolute path the patterns' folder takes up, and the patterns."""


def walked_entries(folder: Path, wanted: Collection[Path] = ()) -> set[str]:
    with repository_of(folder) as (top, repository):
        config = repository.get_config_stack() if repository else StackedConfig.default()
        general = [Path(os.path.expanduser(default_user_ignore_filter_path(config)))]  # noqa: PTH111
        general += [Path(repository.commondir(), "info/exclude")] if repository else []
        tracked = set(index_within(repository, top, folder)) if repository else set()
    # An archive of a repository has no .git, yet the .gitignore at its top still counts.
    top = top if repository else Path(folder.anchor)
    levels = [level_of(top if repository else folder, each) for each in general]
    for above in reversed([each for each in (folder, *folder.parents) if top in each.parents]):
        levels.append(level_of(above.parent, above.parent / ".gitignore"))
        if is_ignored(levels, str(above), True) and not tracked:  # it is no part of what is above
            levels = [level_of(folder, general[0])]
    only = {str(folder / each) for path in wanted for each in (path, *path.parents)}
    start = len(str(folder).removesuffix("/")) + 1
    return tracked | {each[start:] for each in walk(folder, levels, only)}


def walk(folder: Path, levels: list[Level], only: set[str]) -> Iterator[str]:
    levels = [*levels, level_of(folder, folder / ".gitignore")]
    with os.scandir(folder) as found:
        entries = [
            each for each in found if each.name != ".git" and (not only or each.path in only)
        ]
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if is_ignored(levels, entry.path, is_folder):
            continue
        if is_folder and not Path(entry.path, ".git").exists():
            yield from walk(Path(entry.path), levels, only)
        else:
            yield entry.path


def is_ignored(levels: list[Level], path: str, is_folder: bool) -> bool:
    for start, patterns in reversed(levels):
        if (verdict := patterns.verdict(path[start:], is_folder)) is not None:
            return verdict
    return False


def level_of(folder: Path, file: Path) -> Level:
    text = file.read_bytes().decode("utf-8-sig", "surrogateescape") if file.is_file() else ""
    lines = (line.removesuffix("\r") for line in text.split("\n"))
    return len(str(folder).removesuffix("/")) + 1, Patterns(lines)


def read_commit(folder: Path, is_litter: Callable[[str], bool]) -> tuple[str | None, bool | None]:
    """It runs no filter, so a file that git converts, as LFS does, counts as changed."""
    with repository_of(folder) as (top, repository):
        if not repository or b"HEAD" not in repository.refs.as_dict():
            return None, None
        head, index = repository.head(), index_within(repository, top, folder)
        staged = repository.open_index().changes_from_tree(
            repository.object_store,
            repository[head].tree,  # type: ignore[attr-defined]
        )
        paths = (top / os.fsdecode(old or new or b"") for (old, new), *_ in staged)
        is_staged = any(each.is_relative_to(folder) for each in paths)
    is_clean = not is_staged and all(
        is_as_indexed(folder / each, index[each]) if each in index else is_litter(each)
        for each in walked_entries(folder)
    )
    return (head.decode(), is_clean) if index else (None, None)


def is_as_indexed(path: Path, entry: object) -> bool:
    if not isinstance(entry, IndexEntry) or not os.path.lexists(path):  # a conflict, or deleted
        return False
    if stat.S_ISDIR((status := path.lstat()).st_mode):
        return read_commit(path, lambda _: False) == (entry.sha.decode(), True)
    is_alike = path.is_symlink() or not (status.st_mode ^ entry.mode) & stat.S_IXUSR
    return is_alike and blob_from_path_and_stat(bytes(path), status).id == entry.sha


def index_within(repository: Repo, top: Path, folder: Path) -> dict[str, object]:
    prefix = f"{folder.relative_to(top)}/" * (folder != top)
    entries = ((os.fsdecode(path), entry) for path, entry in repository.open_index().items())
    return {path.removeprefix(prefix): entry for path, entry in entries if path.startswith(prefix)}


@contextmanager
def repository_of(folder: Path) -> Iterator[tuple[Path, Repo | None]]:
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    try:
        if top:
            with Repo(top) as repository:
                yield top, repository
            return
    except NotGitRepository:  # such as a submodule that was copied without its repository
        pass
    except Exception as error:  # dulwich's have no common class
        raise HeadraceError(f"cannot read the repository {top} without git: {error!r}") from None
    yield folder, None
