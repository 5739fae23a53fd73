"""Reads a source's Parquet files, all with one DuckDB."""

import contextlib
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import BinaryIO, cast

from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.problems import quoted
from headrace_executor.databases.child.session import ChildSession
from headrace_executor.errors import JobError
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.parquet.reading import KnownTypes, ParquetFile, open_duckdb
from headrace_executor.rows.compression import DAMAGED, unpacked
from headrace_executor.rows.source import Pair
from headrace_executor.runtime.attempt_files import in_thread
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.job_files import created, opened_file

SIGNATURE = b"PAR1"


class SourceFile(ParquetFile):
    def place(self, row: int | None, pair: Pair | None) -> str:
        place = self.title if row is None else f"{self.title}, row {row + 1}"
        return f"{place}, column {quoted(pair.source.name)}" if pair else place

    async def close(self) -> None:
        """It has nothing but the file."""


class ParquetReader:
    def __init__(self, session: ChildSession, user: JobUser) -> None:
        self.folder = session.folder
        self._session, self._user = session, user
        self._known: KnownTypes = {}

    async def open(self, path: Path, title: str) -> SourceFile:
        with opened_file(self.folder, path.name) as file:
            is_packed = file.read(len(SIGNATURE)) != SIGNATURE
        if is_packed:
            await in_thread(self._unpack, path.name, title)
        found = SourceFile(self._session, self._user, title)
        try:
            await found.open(path, self._known)
        except JobError as error:
            if "magic bytes" in str(error) or "too small" in str(error):
                raise JobError(f"{title} is cut off: it lacks the end of a Parquet file") from None
            raise
        return found

    def _unpack(self, name: str, title: str) -> None:
        """Parquet is read from its end, so a compressed file cannot be streamed."""
        with (
            opened_file(self.folder, name) as packed,
            created(self._user, self.folder, name, replace=True) as file,
        ):
            try:
                stream = unpacked(cast(BinaryIO, packed))
                if stream.read(len(SIGNATURE)) != SIGNATURE:
                    raise JobError(f"{title} is not a Parquet file, or is encrypted")
                file.write(SIGNATURE)
                shutil.copyfileobj(stream, file)
            except DAMAGED as error:
                raise JobError(f"{title} is cut off or damaged: {error}") from None


@contextlib.asynccontextmanager
async def open_reader(context: Context, job: SyncJob) -> AsyncIterator[ParquetReader]:
    async with open_duckdb(context) as session:
        yield ParquetReader(session, context.machine.processes.user)
