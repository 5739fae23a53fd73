"""One workspace's cached file contents, each named by its SHA-256, where no job can open them."""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from headrace.snapshots import SnapshotFile

CHUNK = 1024 * 1024


class MissingContent(Exception):
    """It was pruned, or has been damaged."""


class Contents:
    """Nothing is synced to the disk. Every read is verified instead."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def lacking(self, files: Iterable[SnapshotFile], *, verify: bool) -> dict[str, int]:
        """The size of each content that must be fetched."""
        self._folder.parent.parent.mkdir(parents=True, exist_ok=True)
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(0o700, exist_ok=True)
        has = self._is_sound if verify else set(os.listdir(self._folder)).__contains__  # noqa: PTH208
        return {file.sha256: file.size for file in files if not has(file.sha256)}

    def add(self, sha256: str, chunks: Iterable[bytes]) -> None:
        """Raises ValueError if these are other bytes."""
        handle, name = tempfile.mkstemp(dir=self._folder)
        try:
            digest = hashlib.sha256()
            with open(handle, "wb") as file:  # noqa: PTH123
                for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
            if digest.hexdigest() != sha256:
                raise ValueError(sha256)
            Path(name).rename(self._folder / sha256)
        except BaseException:
            Path(name).unlink(missing_ok=True)
            raise

    def copy(self, sha256: str, write: Callable[[bytes], object]) -> None:
        digest = hashlib.sha256()
        try:
            with open(f"{self._folder}/{sha256}", "rb", buffering=0) as file:  # noqa: PTH123
                os.utime(file.fileno())  # keeps it from being pruned
                while chunk := file.read(CHUNK):
                    digest.update(chunk)
                    write(chunk)
        except FileNotFoundError:
            raise MissingContent from None
        if digest.hexdigest() != sha256:
            raise MissingContent

    def read(self, sha256: str) -> bytes:
        chunks: list[bytes] = []
        self.copy(sha256, chunks.append)
        return b"".join(chunks)

    def _is_sound(self, sha256: str) -> bool:
        with suppress(MissingContent):
            self.copy(sha256, len)
            return True
        return False


def prune_contents(cache: Path, unused_for: float) -> None:
    """It needs no lock, since what a job turns out to lack is fetched again."""
    oldest = time.time() - unused_for
    for file in cache.glob("*/*"):
        with suppress(OSError):
            if file.stat().st_mtime < oldest:
                file.unlink()
