"""The layout and the manifest of a backup's folder."""

from datetime import datetime
from http import HTTPStatus
from pathlib import Path

from pydantic import BaseModel, ValidationError
from sqlalchemy import select

from headrace.client.errors import HeadraceError
from headrace.store.db.query import Db, Query, Row
from headrace.store.tables import attempt_files, file_has_attempt, file_versions, snapshot_packs
from headrace_api.files.storage import FileStore, measure
from headrace_api.problems import ApiError

MANIFEST = "backup.json"  # written last, so that a folder without it is no backup
KEY = "key"
FILES = "files"
BLOBS = {
    file_versions.name: Query(select(*file_versions.c["key", "sha256"])),
    snapshot_packs.name: Query(select(*snapshot_packs.c["key", "sha256"])),
    attempt_files.name: Query(select(*attempt_files.c["key", "sha256"]).where(file_has_attempt)),
}


class Manifest(BaseModel):
    revision: str
    taken_at: datetime
    key_fingerprint: str
    columns: dict[str, list[str]]
    """By table, in an order that keeps the foreign keys."""
    sequences: dict[str, int]
    lost: list[str] = []
    """The keys of bytes that the file store no longer had."""


async def stored_blobs(db: Db, manifest: Manifest) -> list[Row]:
    """The key and checksum of all in the file store. An older database has fewer tables."""
    queries = [query for table, query in BLOBS.items() if table in manifest.columns]
    return [row for query in queries for row in await query.all(db)]


def table_file(folder: Path, table: str) -> Path:
    return folder / "tables" / f"{table}.gz"


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        raise HeadraceError(f"{folder} is not a whole backup: it has no sound {MANIFEST}") from None


async def copy_bytes(source: FileStore, target: FileStore, key: str, sha256: str) -> bool:
    """Whether they were there, and are what was uploaded."""
    try:
        async with target.spooled(bytes(chunk) async for chunk in await source.get(key)) as spool:
            if is_sound := measure(spool)[1] == sha256:  # or it might replace a sound copy
                await target.put(key, spool)
            return is_sound
    except ApiError as error:
        if error.status_code == HTTPStatus.GONE:
            return False
        raise HeadraceError("a file store is full or cannot be reached") from None
