"""The files that a job's requirements can name: its own, and its snapshot's."""

import asyncio
import hashlib
import os
import shutil
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import cast

from headrace_executor.errors import JobError
from headrace_executor.python_env.requirement_lines import local_path
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.job_files import created, opened_file
from headrace_executor.runtime.snapshot_fetcher import copy_of
from headrace_executor.snapshots.snapshot import Snapshot
from headrace_executor.waits import uninterrupted


class LocalFiles:
    def __init__(
        self, context: Context, snapshot: Snapshot | None, folder: Path, scripts: Collection[str]
    ) -> None:
        """`folder` is the job's, once it is prepared. Its `scripts` differ from run to run."""
        self._context, self.snapshot = context, snapshot
        self._folder, self._scripts = folder, scripts
        self._named: set[str] = set()

    def read(self, path: str) -> bytes | None:
        with suppress(JobError), opened_file(self._folder, path) as file:
            return file.read()
        return self.snapshot.read(path) if self.snapshot else None

    async def versions(self, lines: Iterable[str], but: Collection[str] = ()) -> list[str]:
        """Stands for the contents of all that these lines name."""
        paths = sorted({path for line in lines if (path := local_path(line))} - set(but))
        return await asyncio.to_thread(self._versions, paths) if paths else []

    def _versions(self, paths: list[str]) -> list[str]:
        versions = {}
        for path in paths:
            if path.startswith("/"):
                with suppress(OSError):
                    if Path(path).is_file() and (status := Path(path).stat()):
                        versions[path] = f"{status.st_size} {status.st_mtime_ns}"
            elif not path.startswith(".."):
                versions |= self.snapshot.digests_at(path) if self.snapshot else {}
                for each in self._on_disk(path):
                    with suppress(JobError), opened_file(self._folder, each) as file:
                        digest = hashlib.file_digest(
                            cast(BufferedReader, file), "sha256"
                        ).hexdigest()
                        if versions.get(each) != digest:
                            versions[each] = digest
                            self._named.add(each)
        return [f"{path} {version}" for path, version in sorted(versions.items())]

    def _on_disk(self, path: str) -> list[str]:
        found = [path]
        for folder, _, names in os.walk(self._folder / path):
            found += [Path(folder, name).relative_to(self._folder).as_posix() for name in names]
        return [each for each in found if each not in self._scripts]

    @asynccontextmanager
    async def copied(self) -> AsyncIterator[Path]:
        """A folder for the installer, so that nothing that a build leaves reaches the job."""
        context, snapshot = self._context, self.snapshot
        work_folders = context.machine.processes.work_folders
        async with copy_of(context, snapshot) if snapshot else work_folders.empty() as to:
            await uninterrupted(asyncio.to_thread(self._copy_named, to))
            yield to

    def _copy_named(self, to: Path) -> None:
        user = self._context.machine.processes.user
        for path in self._named:
            with (
                opened_file(self._folder, path) as file,
                created(user, to, path, replace=True) as copy,
            ):
                shutil.copyfileobj(file, copy)
