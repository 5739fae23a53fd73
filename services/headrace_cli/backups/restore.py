"""Puts a backup into a database that holds nothing: all of it, or none."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import exists, select, update

from headrace.client.errors import HeadraceError, Misuse
from headrace.store.audit import Entry
from headrace.store.db.query import Db, Query
from headrace.store.schema import REVISION, migrate
from headrace.store.tables import THIS_DATABASE, metadata, watches
from headrace_api.files.storage import FileStore
from headrace_cli.backups.contents import FILES, Manifest, copy_bytes, stored_blobs, table_file
from headrace_cli.backups.interrupted_work import InterruptedWork, end_interrupted_work
from headrace_cli.installation import connected

# An installation that has only been started has rows in these.
INCIDENTAL = {"installation", "workspaces", "executors", "outages", "audit", "sign_in_tries"}
# An attempt's token and its report know it by its id, so no old one must stand for a new attempt.
GAPS = {"attempts_id_seq": 10**10}
SERVICES = """
    select distinct substr(application_name, 10) from pg_stat_activity
    where datname = current_database() and application_name like 'headrace-%'
"""


async def restore(
    folder: Path,
    manifest: Manifest,
    url: str,
    files: str | None,
    resume: bool,
    accepted: Callable[[], None],
) -> InterruptedWork | None:
    if manifest.revision > REVISION:
        raise HeadraceError("this backup is of a newer Headrace. Upgrade this one first")
    os.environ["HEADRACE_DATABASE_URL"] = url  # for the migration's process
    async with connected(url) as db:
        await db.execute("set statement_timeout = 0")
        await migrate(db)
        if await db.fetchval("select version_num from alembic_version") > REVISION:
            raise HeadraceError("this database is of a newer Headrace. Upgrade this one first")
        async with db.transaction():
            await make_room(db)
            for table, columns in manifest.columns.items():
                with unpacked(table_file(folder, table)) as rows:
                    await db.copy_to_table(table, columns=columns, source=rows)  # type: ignore[arg-type]
            for name, last in manifest.sequences.items():
                await db.execute(
                    "select setval($1::text::regclass, $2)", name, last + GAPS.get(name, 0)
                )
            await restore_files(db, folder, manifest, files)
            # Unless this takes the place of the original, its watches count as copies.
            home = THIS_DATABASE if resume else 0
            await Query(update(watches).where(watches.c.home != 0).values(home=home)).run(db)
            left = None if resume else await end_interrupted_work(db, manifest.taken_at)
            # It explains the gap in the log before it.
            detail = {"taken_at": manifest.taken_at, "resume": resume}
            entry = Entry(identity="(restore)", action="backup.restore", target="", detail=detail)
            await entry.write(db)
            accepted()
        await db.execute("analyze")
    return left


async def make_room(db: Db) -> None:
    if services := [name for (name,) in await db.fetch(SERVICES)]:
        raise Misuse(f"stop the services that use this database first: {', '.join(services)}")
    names = ", ".join(f'"{name}"' for name in metadata.tables)
    await db.execute(f"lock {names}")
    for name, table in metadata.tables.items():
        if name not in INCIDENTAL and await Query(select(exists().select_from(table))).value(db):
            raise Misuse(f"this database already holds {name}. Restore into an empty one")
    await db.execute(f"truncate {names}")


@contextmanager
def unpacked(path: Path) -> Iterator[gzip.GzipFile]:
    try:
        if not path.stat().st_size:
            raise EOFError("it is empty")
        with gzip.open(path) as file:
            yield file
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise HeadraceError(f"{path} is damaged, so nothing was restored: {error}") from None


async def restore_files(db: Db, folder: Path, manifest: Manifest, files: str | None) -> None:
    lost = set(manifest.lost)
    if not (blobs := [row for row in await stored_blobs(db, manifest) if row["key"] not in lost]):
        return
    if not files:
        raise Misuse("the backup holds stored files, so set HEADRACE_FILES as the api will have it")
    source, target = FileStore(str(folder / FILES)), FileStore(files)
    for key, sha256 in blobs:
        if not await copy_bytes(source, target, key, sha256):
            raise HeadraceError(f"{folder / FILES / key} is damaged, so nothing was restored")
