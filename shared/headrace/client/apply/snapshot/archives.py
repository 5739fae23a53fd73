"""Snapshots as tar archives, which an export keeps in the folder `snapshots` beside it."""

import hashlib
import re
import stat
import tarfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from headrace.client.api import Api
from headrace.client.apply.paths import File
from headrace.client.apply.snapshot.folder import Snapshot
from headrace.client.errors import Invalid
from headrace.client.file_transfers import download, saving
from headrace.snapshots import SnapshotFile, check_paths, check_size

FOLDER = "snapshots"
NAMED = re.compile(rb"""(?m)^snapshot: ["']?([0-9a-f]{64})""")


def digests_in(export: bytes) -> list[str]:
    return sorted({each.decode() for each in NAMED.findall(export)})


def archive_beside(export: Path, digest: str) -> Path:
    return export.parent / FOLDER / f"{digest}.tar"


def save_archive(client: Api, digest: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with saving(target) as file:
        download(client, f"snapshots/{digest}/archive", {}, file, "Snapshot")


def exported_snapshots(files: Iterable[File], opened: ExitStack) -> list[Snapshot]:
    """Those that the files name and have beside them. The workspace may have the others."""
    archives = {
        digest: path
        for file in files
        for digest in digests_in(file.data)
        if (path := archive_beside(Path(file.name), digest)).is_file()
    }
    return [read_archive(path, digest, opened) for digest, path in archives.items()]


def read_archive(path: Path, digest: str, opened: ExitStack) -> Snapshot:
    def read(name: str) -> bytes:
        content = archive.extractfile(members[name])
        assert content
        return content.read()

    try:
        archive = opened.enter_context(tarfile.TarFile(path))
        members = {each.name: each for each in archive if each.isfile()}
        check_size([(name, each.size) for name, each in members.items()])
        check_paths(members)
        hashes = {name: hashlib.sha256(read(name)).hexdigest() for name in members}
        files = [
            SnapshotFile(name, hashes[name], each.size, bool(each.mode & stat.S_IXUSR))
            for name, each in members.items()
        ]
        if (snapshot := Snapshot(sorted(files), read)).digest != digest:
            raise ValueError("its files are not those that its name stands for")
    except (tarfile.TarError, ValueError) as error:
        raise Invalid(f"{path} is damaged: {error}. Export it again") from None
    return snapshot
