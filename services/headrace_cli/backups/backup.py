"""Copies one moment of a running installation: every table, and the files that it has then."""

import gzip
import os
from pathlib import Path

from headrace.client.errors import HeadraceError, Misuse
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Db
from headrace.store.files import BACKUP_LOCK
from headrace.store.schema import REVISION
from headrace.store.tables import metadata
from headrace_api.files.storage import FileStore
from headrace_cli.backups.contents import (
    FILES,
    KEY,
    MANIFEST,
    Manifest,
    copy_bytes,
    stored_blobs,
    table_file,
)
from headrace_cli.installation import Installation, connected
from headrace_stack.data_folder import write_private

SEQUENCES = """
    select sequencename, last_value from pg_sequences
    where schemaname = current_schema() and last_value is not null
"""
COLUMNS = """
    select table_name::text, array_agg(column_name::text order by ordinal_position)
    from information_schema.columns where table_schema = current_schema() group by table_name
"""


async def take_backup(installation: Installation, folder: Path, with_key: bool) -> Manifest:
    async with connected(installation.database_url) as db:
        await db.execute(
            "set statement_timeout = 0; set datestyle = iso; set intervalstyle = iso_8601"
        )
        # Before the snapshot: no bytes that it refers to are deleted until they are copied.
        await db.execute("select pg_advisory_lock($1)", BACKUP_LOCK)
        async with db.transaction(isolation="repeatable_read", readonly=True):
            manifest = await describe(db)
            blobs = await stored_blobs(db, manifest)
            if with_key and not (
                installation.key and Vault(installation.key).fingerprint == manifest.key_fingerprint
            ):
                raise Misuse("set HEADRACE_KEY to this database's key, or give --without-key")
            if blobs and not installation.files:
                raise Misuse("there are stored files, so set HEADRACE_FILES as the api has it")
            make_private(folder)
            for table, columns in manifest.columns.items():
                await copy_table(db, table, columns, table_file(folder, table))
        source, copy = FileStore(installation.files), FileStore(str(folder / FILES))
        for key, sha256 in blobs:
            if not await copy_bytes(source, copy, key, sha256):
                manifest.lost.append(key)
    if with_key and installation.key:
        write_private(folder / KEY, installation.key)
    write_private(folder / MANIFEST, manifest.model_dump_json(indent=2))
    return manifest


async def describe(db: Db) -> Manifest:
    if (revision := await db.fetchval("select version_num from alembic_version")) > REVISION:
        raise HeadraceError(
            f"the database is at revision {revision} and this command at {REVISION}."
            " Use the version of Headrace that the services run"
        )
    if await db.fetchval("select next_key_fingerprint from installation"):
        raise HeadraceError(
            "the key is being rotated. Finish that with `headrace key rotate` first"
        )
    # Not those of this version: before an upgrade's migration, the database has fewer.
    stored = {row[0]: row[1] for row in await db.fetch(COLUMNS)}
    return Manifest(
        revision=revision,
        taken_at=await db.fetchval("select now()"),
        key_fingerprint=await db.fetchval("select key_fingerprint from installation") or "",
        columns={
            each.name: stored[each.name] for each in metadata.sorted_tables if each.name in stored
        },
        sequences={row[0]: row[1] for row in await db.fetch(SEQUENCES)},
    )


def make_private(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise Misuse(f"{folder} is not empty. Name a new folder")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    table_file(folder, "any").parent.mkdir(0o700)


async def copy_table(db: Db, table: str, columns: list[str], path: Path) -> None:
    with path.open("xb") as file:
        with gzip.open(file, "wb", compresslevel=1) as packed:
            await db.copy_from_table(table, columns=columns, output=packed)  # type: ignore[arg-type]
        file.flush()
        os.fsync(file.fileno())
