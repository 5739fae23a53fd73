"""Which files must never leave this machine: those that git ignores, and `.env` files."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from headrace.client.apply.snapshot.left_out import PRIVATE
from headrace.client.apply.snapshot.tracked import tracked_entries


def is_env_file(name: str) -> bool:
    return bool(PRIVATE.search(name))


def ignored_among(folder: Path, paths: Collection[str]) -> set[str]:
    entries = tracked_entries(folder, [Path(each) for each in paths]) if paths else set()
    ignored, inner = set(), defaultdict[Path, list[str]](list)
    for path in (each for each in paths if each not in entries):
        above = next((each for each in Path(path).parents if str(each) in entries), None)
        if above is None:
            ignored.add(path)
        elif not (folder / above).is_symlink():  # a submodule, which has rules of its own
            inner[above].append(str(Path(path).relative_to(above)))
    for above, within in inner.items():
        ignored.update(f"{above}/{each}" for each in ignored_among(folder / above, within))
    return ignored
