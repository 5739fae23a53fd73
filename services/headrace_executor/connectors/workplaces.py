"""Where jobs work: a private folder for each, under one that belongs to this executor."""

import asyncio
import contextlib
import fcntl
import itertools
import os
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from headrace_executor.connectors.folders import remove_tree
from headrace_executor.connectors.user import JobUser
from headrace_executor.waiting import uninterrupted


class Workplaces:
    def __init__(self, user: JobUser) -> None:
        self._user = user
        self._serials = itertools.count(1)
        temporary = Path(tempfile.gettempdir())
        parent = temporary if user.reaches(temporary) else Path("/tmp")
        self.root = Path(tempfile.mkdtemp(prefix="headrace-jobs-", dir=parent))
        self.root.chmod(0o711)
        # Held for life: systemd's cleaner of old temporary files leaves a locked folder alone.
        fcntl.flock(os.open(self.root, os.O_RDONLY), fcntl.LOCK_SH)

    @contextlib.asynccontextmanager
    async def holding(self, name: str, text: str) -> AsyncIterator[Path]:
        """A folder with one file, which the job can only read."""
        folder = self.root / str(next(self._serials))
        path = folder / name
        try:
            folder.mkdir(0o700)
        except FileNotFoundError:  # some other cleaner has been here
            self.root.mkdir(0o711)
            folder.mkdir(0o700)
        try:
            created = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o444)
            with os.fdopen(created, "wb") as file:
                file.write(text.encode())
            self._user.give(folder)
            yield folder
        finally:
            try:
                path.unlink()
                folder.rmdir()
            except OSError:
                await uninterrupted(asyncio.to_thread(remove_tree, str(folder)))
