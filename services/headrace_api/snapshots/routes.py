"""Lists and serves a snapshot's files, and tells an apply which contents it has to send."""

import tarfile
from collections.abc import AsyncIterator, Callable, Collection
from typing import Annotated, Any

from fastapi import Path, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from starlette.convertors import PathConvertor, register_url_convertor

from headrace.access.roles import Role
from headrace.definitions.fields import Model
from headrace.snapshots import MOST_SNAPSHOT_FILES, SHA256, SnapshotFile
from headrace_api.files.routes import AS_BYTES, BYTES, as_attachment
from headrace_api.files.storage import TheFileStore
from headrace_api.http.context import TheCaller, TheGlobalCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import not_found
from headrace_api.snapshots.reader import Piece, SnapshotReader, stored_places

HASH = f"^{SHA256.pattern}$"
Hash = Annotated[str, Field(pattern=HASH)]
Digest = Annotated[str, Path(pattern=HASH)]
DOWNLOAD: dict[str, Any] = {"response_class": Response, "responses": {200: AS_BYTES}}


class AnyPath(PathConvertor):
    regex = "(?s:.*)"  # a file's name may hold a line break


register_url_convertor("any_path", AnyPath())
router = new_router("snapshots")


class Contents(Model):
    hashes: list[Hash] = Field(max_length=MOST_SNAPSHOT_FILES)
    """The SHA-256 of each."""


class SnapshotFileView(BaseModel):
    path: str
    sha256: str
    size: int
    executable: bool


class SnapshotView(BaseModel, use_attribute_docstrings=True):
    digest: str
    size: int
    files: list[SnapshotFileView]
    """All of them, by path."""


@router.post("/snapshots/missing")
@needs(Role.EDITOR)
async def find_missing_contents(
    caller: TheGlobalCaller, workspace: str, body: Contents
) -> Contents:
    """Those that this workspace does not store, and that an apply must bring along."""
    async with caller.database.connection() as db:  # the apply may be about to create it
        stored = await stored_places(db, caller.who.workspace or 0, body.hashes)
    return Contents(hashes=[each for each in body.hashes if each not in stored])


@router.get("/snapshots/{snapshot}")
@needs(Role.VIEWER)
async def read_snapshot(
    caller: TheCaller, file_store: TheFileStore, snapshot: Digest
) -> SnapshotView:
    files = await SnapshotReader(caller.database, file_store, caller.workspace).listing(snapshot)
    return SnapshotView(
        digest=snapshot,
        size=sum(each.size for each in files),
        files=[SnapshotFileView(**each._asdict()) for each in files],
    )


@router.get("/snapshots/{snapshot}/files/{path:any_path}", **DOWNLOAD)
@needs(Role.VIEWER)
async def download_snapshot_file(
    caller: TheCaller, file_store: TheFileStore, snapshot: Digest, path: str
) -> Response:
    reader = SnapshotReader(caller.database, file_store, caller.workspace)
    if not (file := next((f for f in await reader.listing(snapshot) if f.path == path), None)):
        raise not_found(f'file "{path}" in snapshot {snapshot[:12]}')
    headers = as_attachment(path.rpartition("/")[2])
    headers |= {"Content-Length": str(file.size), "ETag": f'"{file.sha256}"'}
    return await streamed(reader, [file], lambda piece: piece.data, headers)


@router.get("/snapshots/{snapshot}/archive", **DOWNLOAD)
@needs(Role.VIEWER)
async def download_snapshot(
    caller: TheCaller, file_store: TheFileStore, snapshot: Digest
) -> Response:
    """All of its files, as a tar archive."""
    reader = SnapshotReader(caller.database, file_store, caller.workspace)
    files, headers = await reader.listing(snapshot), as_attachment(f"{snapshot}.tar")
    return await streamed(reader, files, in_archive, headers, bytes(2 * tarfile.BLOCKSIZE))


def in_archive(piece: Piece) -> bytes:
    file, offset, data = piece
    if offset + len(data) == file.size:
        data += bytes(-file.size % tarfile.BLOCKSIZE)
    if offset:
        return data
    member = tarfile.TarInfo(file.path)
    member.size, member.mode = file.size, 0o755 if file.executable else 0o644
    return member.tobuf() + data


async def streamed(
    reader: SnapshotReader,
    files: Collection[SnapshotFile],
    framed: Callable[[Piece], bytes],
    headers: dict[str, str] | None = None,
    end: bytes = b"",
) -> Response:
    """The first read comes before the answer begins, so that its failure is answered in words."""
    reads = reader.read(files)
    first: list[Piece] = await anext(reads, [])

    async def chunks() -> AsyncIterator[bytes]:
        yield b"".join(map(framed, first))
        async for pieces in reads:
            yield b"".join(map(framed, pieces))
        yield end

    return StreamingResponse(chunks(), headers=headers, media_type=BYTES)
