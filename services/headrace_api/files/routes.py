"""Uploads, lists, downloads and deletes a workspace's files."""

from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import quote

import fastapi
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, computed_field

from headrace.access.roles import Role
from headrace.definitions.kinds.file import FileName, group_of
from headrace.store.db.query import Query, Row, given
from headrace.store.files import in_group, in_workspace, stored_name
from headrace.store.tables import file_versions, files
from headrace_api.definition_store.edit_permissions import EditPermissions
from headrace_api.files.storage import FileStore, TheFileStore
from headrace_api.files.versions import (
    NEWEST,
    newest,
    newest_of,
    open_file_writer,
    require_free,
    versions,
)
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import not_found

BYTES = "application/octet-stream"
AS_BYTES: dict[str, Any] = {"content": {BYTES: {}}}
LAST_NUMBER = 2**31 - 1

Number = Annotated[int | None, fastapi.Query(ge=1, le=LAST_NUMBER)]

router = new_router("files")

_most = given("most", files.c.id)
UP_TO = Query(
    versions.where(
        in_workspace,
        files.c.name == given("name", files.c.name),
        file_versions.c.number <= given("number", file_versions.c.number),
        ~file_versions.c.deleted,
    )
    .order_by(file_versions.c.number.desc())
    .limit(_most)
)


class FileView(BaseModel):
    name: str
    version: int
    size: int
    sha256: str
    source: str | None
    created_by: str
    created_at: datetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def group(self) -> str | None:
        return group_of(self.name)


@router.put("/files/{name:path}", openapi_extra={"requestBody": AS_BYTES})
@needs(Role.EDITOR, "file.upload")
async def upload_file(
    caller: TheCaller,
    file_store: TheFileStore,
    name: FileName,
    request: Request,
    response: Response,
) -> FileView:
    """201 for a new version. The bytes of the newest version make none, and no event: 200."""
    async with open_file_writer(caller.services, file_store) as file_writer:
        async with file_store.spooled(request.stream()) as spool:
            blob = await file_writer.put(spool)
        async with caller.definition_store(changing=True) as store:
            name = await stored_name(store.db, caller.workspace, name)
            before = await newest_of(store, name)
            if not before or before["sha256"] != blob.sha256:
                await EditPermissions(store, caller.who).require_changeable_file(name)
                await require_free(store, name)
                await file_writer.add_version(store, name, blob, caller.identity)
                response.status_code = HTTPStatus.CREATED
            return FileView(**await NEWEST.one(store.db, workspace=caller.workspace, name=name))


@router.get("/files")
@needs(Role.VIEWER)
async def list_files(
    caller: TheCaller,
    group: str | None = None,
    search: Search = "",
    limit: Limit = PAGE,
    cursor: str = "",
) -> Page[FileView]:
    """The newest version of each, by name."""
    found = newest.where(files.c.name > cursor, contains(search, files.c.name))
    if group:
        found = found.where(in_group)
    query = Query(found.order_by(files.c.name).limit(limit + 1))
    async with caller.database.connection() as db:
        asked = group and await stored_name(db, caller.workspace, group)
        rows = await query.all(db, workspace=caller.workspace, asked=asked)
    return page_of([FileView(**row) for row in rows], limit, lambda file: file.name)


@router.get("/file-versions/{name:path}")
@needs(Role.VIEWER)
async def list_file_versions(
    caller: TheCaller, name: str, limit: Limit = PAGE, cursor: Number = None
) -> Page[FileView]:
    """Newest first."""
    number = cursor - 1 if cursor else LAST_NUMBER
    async with caller.database.connection() as db:
        name = await stored_name(db, caller.workspace, name)
        rows = await UP_TO.all(
            db, workspace=caller.workspace, name=name, number=number, most=limit + 1
        )
    if not rows and not cursor:
        raise not_found(f'file "{name}"')
    return page_of([FileView(**row) for row in rows], limit, lambda file: file.version)


@router.get("/files/{name:path}", response_class=Response, responses={200: AS_BYTES})
@needs(Role.VIEWER)
async def download_file(
    caller: TheCaller, file_store: TheFileStore, name: str, version: Number = None
) -> Response:
    async with caller.database.connection() as db:
        name = await stored_name(db, caller.workspace, name)
        row = await UP_TO.first(
            db, workspace=caller.workspace, name=name, number=version or LAST_NUMBER, most=1
        )
    if not row or version not in (None, row["version"]):
        raise not_found(f'version {version} of file "{name}"' if version else f'file "{name}"')
    return await download(file_store, row)


@router.delete("/files/{name:path}", status_code=204)
@needs(Role.EDITOR, "file.delete")
async def delete_file(caller: TheCaller, file_store: TheFileStore, name: str) -> None:
    """With all of its versions. A run that has read one can still read it."""
    async with (
        open_file_writer(caller.services, file_store) as file_writer,
        caller.definition_store(changing=True) as store,
    ):
        name = await stored_name(store.db, caller.workspace, name)
        if not (row := await newest_of(store, name)):
            raise not_found(f'file "{name}"')
        await EditPermissions(store, caller.who).require_changeable_file(name)
        await file_writer.remove(store, [row["file_id"]])


async def download(file_store: FileStore, version: Row) -> Response:
    headers = as_attachment(version["name"].rpartition("/")[2]) | {
        "Content-Length": str(version["size"]),
        "ETag": f'"{version["sha256"]}"',
    }
    chunks = await file_store.get(version["key"])
    return StreamingResponse(chunks, headers=headers, media_type=BYTES)


def as_attachment(name: str) -> dict[str, str]:
    """Headers by which a browser saves users' bytes, and never shows or runs them."""
    return {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
    }
