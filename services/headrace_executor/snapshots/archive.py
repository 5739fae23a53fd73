"""Packs a snapshot into one file, for a machine that has no cache."""

import io
import tarfile
from pathlib import Path

from headrace_executor.snapshots.snapshot import Snapshot


def write_archive(snapshot: Snapshot, to: Path, beside: Path) -> None:
    """It leaves out the files whose places are taken in the folder `beside`."""
    with tarfile.open(to, "w:gz", compresslevel=1) as archive:
        for path, file in snapshot.files.items():
            if not (beside / path).exists():
                data = snapshot.contents.read(file.sha256)
                entry = tarfile.TarInfo(path)
                entry.size = len(data)
                entry.mode = 0o755 if file.executable else 0o644
                archive.addfile(entry, io.BytesIO(data))
