"""Makes the snapshot of a project's folder."""

import os
import stat
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from os.path import relpath
from pathlib import Path

from headrace.client.apply.snapshot.hashes import PRIVATE as NOT_SENT
from headrace.client.apply.snapshot.hashes import hashes_of
from headrace.client.apply.snapshot.left_out import (
    LITTER,
    PRIVATE,
    excluded_by,
    generated_folders,
    like_values,
)
from headrace.client.apply.snapshot.tracked import tracked_entries
from headrace.client.errors import Invalid
from headrace.snapshots import (
    MOST_SNAPSHOT_FILES,
    Listing,
    SnapshotFile,
    check_paths,
    check_size,
    digest_of,
)

DEEPEST_LINKS = 4
LEAVE_OUT = 'have git ignore it, or list it under "exclude" in headrace.yaml'


@dataclass(slots=True)
class Snapshot:
    files: Listing
    read: Callable[[str], bytes]
    """Takes a file's path."""
    left_out: list[str] = field(default_factory=list)
    """The files that may hold secrets, other than the project's own definitions."""
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        self.digest = digest_of(self.files)


def snapshot_of(
    folder: Path, exclude: list[str], definitions: list[Path], values: Path | None
) -> Snapshot:
    """`definitions` and `values` are left out. All paths are resolved."""
    entries = dict(entries_of(folder, "", excluded_by(exclude)))
    named = {str(each.relative_to(folder)) for each in definitions if each.is_relative_to(folder)}
    private = {path for path in entries if PRIVATE.search(path)}
    if values:
        private |= like_values(folder, values, entries) | ({relpath(values, folder)} & {*entries})
    # What such a link leads to is the same file by another name. Git often ignores the link.
    linked = (relpath(os.path.realpath(folder / each), folder) for each in {*private, ".env"})
    private |= entries.keys() & linked
    for path in named | private:
        entries.pop(path, None)
    plain = {path: status for path, status in entries.items() if stat.S_ISREG(status.st_mode)}
    links = {path: target_of(folder, path) for path in entries if path not in plain}
    copies = dict(islice(copies_for(links, plain), MOST_SNAPSHOT_FILES + 1))
    sources = dict(zip(plain, plain, strict=True)) | copies
    try:
        check_size([(path, plain[source].st_size) for path, source in sources.items()])
        check_paths(sources)
    except ValueError as fault:
        advice = f"To leave something out, {LEAVE_OUT}"
        raise Invalid(f"cannot make the project's snapshot: {fault}. {advice}") from None
    hashes = hashes_of(folder, plain)
    files = [
        SnapshotFile(path, *hashes[source], bool(plain[source].st_mode & stat.S_IXUSR))
        for path, source in sorted(sources.items())
    ]
    private |= {each.path for each in files if each.sha256 == NOT_SENT}
    private |= {path for path, target in links.items() if target in private}
    return Snapshot(
        [each for each in files if each.sha256 != NOT_SENT],
        lambda path: (folder / sources[path]).read_bytes(),
        sorted(private - named),
    )


def entries_of(
    top: Path, within: str, is_excluded: Callable[[str, bool], bool]
) -> Iterator[tuple[str, os.stat_result]]:
    """Files and links, also those of submodules."""
    paths = {within + each for each in tracked_entries(top / within)}
    generated, is_real = generated_folders(paths), {"": True}
    for path in paths:
        if (above := path.rpartition("/")[0]) not in is_real:  # git may remember a folder there
            is_real[above] = os.path.realpath(top / above) == str(top / above)
        if not is_real[above] or path.startswith(generated) or LITTER.search(path):
            continue
        try:
            status = os.lstat(f"{top}/{path}")
        except (FileNotFoundError, NotADirectoryError):  # deleted, and not yet committed
            continue
        if is_excluded(path, is_folder := stat.S_ISDIR(status.st_mode)):
            continue
        if is_folder and not any((top / path).iterdir()):
            raise Invalid(
                f"the submodule {path} is not checked out, so jobs would lack its files. Run "
                '`git submodule update --init`, or list it under "exclude" in headrace.yaml'
            )
        if is_folder:
            yield from entries_of(top, f"{path}/", is_excluded)
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            yield path, status


def target_of(folder: Path, link: str) -> str:
    target = Path(os.path.realpath(folder / link))
    if not target.is_relative_to(folder):
        raise Invalid(
            f"the link {link} leads out of the project's folder, to {target}. "
            f"Put a copy in its place, {LEAVE_OUT}"
        )
    return str(target.relative_to(folder))


def copies_for(links: Mapping[str, str], plain: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """A link stands for a copy of what it leads to, as far as that is in the snapshot itself."""
    paths = sorted([*plain, *links]) if links else []

    def copies(name: str, target: str, followed: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        if target in plain:
            yield name, target
        prefix = "" if target == "." else f"{target}/"
        for path in paths[bisect_left(paths, prefix) : bisect_left(paths, f"{prefix}\U0010ffff")]:
            inner = f"{name}/{path.removeprefix(prefix)}"
            if path in plain:
                yield inner, path
            elif path not in followed and len(followed) < DEEPEST_LINKS:
                yield from copies(inner, links[path], (*followed, path))

    for link, target in links.items():
        yield from copies(link, target, (link,))
