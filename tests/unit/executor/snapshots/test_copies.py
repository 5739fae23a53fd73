import hashlib
import mmap
import os
import random
import shutil
import stat
import tempfile
import time
from pathlib import Path

import pytest

from headrace.snapshots import SnapshotFile, digest_of
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.snapshots.contents import Contents, MissingContent, prune_contents
from headrace_executor.snapshots.copy import Copy
from headrace_executor.snapshots.snapshot import Snapshot

NAMES = ["a", "b", "c"]


def snapshot_with(tmp_path, files):
    """A file is executable if its text is."""
    contents = Contents(tmp_path / "cache" / "workspace")
    contents.lacking([], verify=False)
    listing = []
    for path, data in sorted(files.items()):
        contents.add(sha256 := hashlib.sha256(data).hexdigest(), [data])
        listing.append(SnapshotFile(path, sha256, len(data), data.startswith(b"#!")))
    return Snapshot("w", digest_of(listing), listing, contents)


def random_files(rng, depth=3):
    files = {}
    for name in rng.sample(NAMES, rng.randint(1, 3)):
        if depth and rng.random() < 0.6:
            files |= {f"{name}/{path}": data for path, data in random_files(rng, depth - 1).items()}
        else:
            files[name] = rng.choice([b"one", b"two", b"#!x", b""])
    return files


def state_of(folder):
    return {
        path.relative_to(folder).as_posix(): (
            stat.filemode(path.lstat().st_mode),
            None if path.is_dir() else path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def wanted_state(files):
    state = {
        path: ("-rwxr-xr-x" if data.startswith(b"#!") else "-rw-r--r--", data)
        for path, data in files.items()
    }
    folders = {path[:at] for path in files for at, letter in enumerate(path) if letter == "/"}
    return state | dict.fromkeys(folders, ("drwxr-xr-x", None))


def change_something(rng, folder, outside):
    paths = sorted(path for path in folder.rglob("*") if not path.is_symlink())
    path = rng.choice(paths or [folder / "none"])
    how = rng.choice(["rewrite", "chmod", "remove", "link", "swap", "add", "hard link"])
    if how == "rewrite" and path.is_file():
        before = path.stat()
        path.write_bytes(b"x" * before.st_size)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif how == "hard link" and path.is_file():
        os.link(path, other := folder.parent / "other")
        other.write_bytes(b"new")
        other.unlink()
    elif how == "chmod" and paths:
        path.chmod(0o777)
    elif how in ("remove", "link") and paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        if how == "link":
            path.symlink_to(rng.choice([outside, outside / "a"]))
    elif how == "swap" and (others := [each for each in paths if each.parent == path.parent]):
        if (other := rng.choice(others)) != path:
            aside = path.rename(path.with_name("aside"))
            other.rename(path)
            aside.rename(other)
    else:
        (new := path.parent / f"new{rng.random()}").mkdir()
        (new / "file").write_text("left")


@pytest.mark.parametrize("seed", range(15))
def test_whatever_a_job_does_the_next_gets_its_snapshot_and_no_link_is_followed(tmp_path, seed):
    rng, mask = random.Random(seed), os.umask(0o022)
    for name in ("shelter", "home", "outside"):
        (tmp_path / name).mkdir()
    (tmp_path / "outside/a").write_text("mine")
    untouched = (tmp_path / "outside/a").stat(), (tmp_path / "outside").stat()
    files = random_files(rng)
    copy = Copy(
        JobUser(), tmp_path / "shelter", snapshot_with(tmp_path, files), watched=seed % 3 > 0
    )
    copy.update(copy.snapshot)
    for _ in range(12):
        folder = copy.lend(tmp_path / "home")
        assert state_of(folder) == wanted_state(files)
        for _ in range(rng.randint(0, 4)):
            change_something(rng, folder, tmp_path / "outside")
        copy.take_back(tmp_path / "home")
        copy.update(copy.snapshot)
        assert not copy.watches.has_news()
        if rng.random() < 0.4:
            files = random_files(rng)
            copy.update(snapshot_with(tmp_path, files))
    os.umask(mask)
    copy.watches.close()
    now = (tmp_path / "outside/a").stat(), (tmp_path / "outside").stat()
    assert [each.st_ctime_ns for each in now] == [each.st_ctime_ns for each in untouched]


@pytest.mark.parametrize("watched", [True, False])
def test_a_write_through_mmap_is_undone_on_tmpfs_too(tmp_path, watched):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        (home := Path(name, "home")).mkdir()
        snapshot = snapshot_with(tmp_path, {"data/weights": b"one"})
        copy = Copy(JobUser(), Path(name), snapshot, watched=watched)
        copy.update(snapshot)
        time.sleep(0.02)  # a file as new as the job is written anew anyway
        with (
            (copy.lend(home) / "data/weights").open("r+b") as file,
            mmap.mmap(file.fileno(), 0) as mapped,
        ):
            mapped[:] = mapped[:].upper()
        copy.take_back(home)
        copy.update(snapshot)
        copy.watches.close()
        assert (copy.lend(home) / "data/weights").read_bytes() == b"one"


def test_a_new_snapshot_writes_only_the_file_that_changed(tmp_path):
    files = {"a/kept": b"one", "a/changed": b"two"}
    copy = Copy(JobUser(), tmp_path, snapshot_with(tmp_path, files), watched=False)
    copy.update(copy.snapshot)
    shutil.rmtree(tmp_path / "cache")
    new = snapshot_with(tmp_path, files | {"a/changed": b"three"})
    (tmp_path / "cache/workspace" / new.files["a/kept"].sha256).unlink()
    copy.update(new)
    assert state_of(tmp_path / "project") == wanted_state(files | {"a/changed": b"three"})


def test_contents_that_are_damaged_or_long_unused_count_as_missing(tmp_path):
    snapshot = snapshot_with(tmp_path, {"damaged": b"one", "old": b"two", "used": b"three"})
    stored = {p: tmp_path / "cache/workspace" / f.sha256 for p, f in snapshot.files.items()}
    stored["damaged"].write_bytes(b"eno")
    for name in ("old", "used"):
        os.utime(stored[name], (0, 0))
    assert snapshot.read("used") == b"three"
    prune_contents(tmp_path / "cache", 3600)
    with pytest.raises(MissingContent):
        snapshot.read("damaged")
    lacking = snapshot.contents.lacking(snapshot.files.values(), verify=True)
    assert set(lacking) == {stored["damaged"].name, stored["old"].name}
    with pytest.raises(ValueError, match=stored["old"].name):
        snapshot.contents.add(stored["old"].name, [b"other bytes"])
