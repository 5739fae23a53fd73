"""Lets a load write uploaded files, with the rights of its run's identity.

It stages them where nobody sees them, and then publishes them in one transaction.
"""

from datetime import timedelta

from fastapi import Request
from pydantic import BaseModel
from sqlalchemy import null, select, update

from headrace.access.roles import Role
from headrace.definitions.kinds.file import FileName
from headrace.store.audit import Entry
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.files import stored_name
from headrace.store.tables import NOW, attempts, loose_bytes, runs, workspaces
from headrace_api.definition_store.edit_permissions import EditPermissions
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.executors.attempts import open_attempt
from headrace_api.files.routes import AS_BYTES
from headrace_api.files.storage import Blob, TheFileStore
from headrace_api.files.versions import FileWriter, newest_of, open_file_writer, require_free
from headrace_api.http.context import Services, TheServices
from headrace_api.http.routing import new_router
from headrace_api.permissions.identities import identity_of_run
from headrace_api.problems import forbidden, not_found

LOADS = ("sync", "excel")
REPEATABLE_FOR = timedelta(hours=1)

router = new_router("attempts")

_attempt = given("attempt", attempts.c.id)
_its_own = loose_bytes.c.attempt_id == _attempt
_unpublished = loose_bytes.c.published.is_not(True)
_let_go = update(loose_bytes).values(attempt_id=null(), due_at=NOW).returning(loose_bytes.c.key)
AUTHOR = Query(
    select(attempts.c.type, attempts.c.job, *runs.c["id", "run_as", "workflow", "workspace_id"])
    .add_columns(workspaces.c.name.label("workspace"))
    .where(attempts.c.id == _attempt, runs.c.id == attempts.c.run_id)
    .where(workspaces.c.id == runs.c.workspace_id)
)
STAGE = Query(
    update(loose_bytes)
    .where(loose_bytes.c.key == given("its_key", loose_bytes.c.key))
    .values(attempt_id=_attempt)
    .values(
        {each: given(f"its_{each.name}", each) for each in loose_bytes.c["name", "size", "sha256"]}
    )
)
UNSTAGE = Query(_let_go.where(_its_own, loose_bytes.c.name == given("named", loose_bytes.c.name)))
DISCARD = Query(_let_go.where(_its_own, _unpublished))
UNPUBLISHED = Query(
    select(loose_bytes.c.name).where(_its_own, _unpublished).order_by(loose_bytes.c.name)
)
_named = loose_bytes.c.name == any_of("names", loose_bytes.c.name)
STAGED = Query(select(loose_bytes).where(_its_own, _named).with_for_update())
# The sweeper keeps the bytes that have become a version.
PUBLISHED = Query(
    update(loose_bytes).where(_its_own, _named).values(published=True, due_at=NOW + REPEATABLE_FOR)
)


class FileChanges(BaseModel):
    publish: list[FileName] = []
    replace: bool = True
    remove: list[FileName] = []


class Author:
    """An attempt that changes uploaded files."""

    def __init__(self, store: DefinitionStore, run: Row, permissions: EditPermissions) -> None:
        self.store, self._run, self._permissions = store, run, permissions

    async def changeable(self, name: str) -> str:
        """The name as it is stored."""
        name = await stored_name(self.store.db, self.store.workspace, name)
        await self._permissions.require_changeable_file(name)
        return name

    async def publish(self, writer: FileWriter, name: str, blob: Blob) -> None:
        before = await newest_of(self.store, name)
        if not before or before["sha256"] != blob.sha256:
            await require_free(self.store, name)
            await writer.add_version(self.store, name, blob, self._run["run_as"])
            await self._audit("file.upload", name)

    async def remove(self, writer: FileWriter, name: str) -> None:
        if row := await newest_of(self.store, name):
            await writer.remove(self.store, [row["file_id"]])
            await self._audit("file.delete", name)

    async def _audit(self, action: str, name: str) -> None:
        run = self._run
        await Entry(
            target=f"files/{name}",
            action=action,
            workspace_id=run["workspace_id"],
            workspace=run["workspace"],
            identity=run["run_as"],
            detail={"workflow": run["workflow"], "job": run["job"], "run": run["id"]},
        ).write(self.store.db)


async def author_of(services: Services, db: Db, attempt: int) -> Author:
    await open_attempt(db, attempt, timedelta())
    run = await AUTHOR.one(db, attempt=attempt)
    if run["type"] not in LOADS:
        raise forbidden("only a load writes uploaded files")
    who = await identity_of_run(db, run["workspace_id"], run["run_as"])
    if not who.holds(Role.EDITOR):
        raise forbidden(
            f'it runs as "{who.name}", who may not upload files. An admin allows that with '
            f"`headrace member set {who.name} editor`"
        )
    store = DefinitionStore(db, services.versions, run["workspace_id"])
    return Author(store, run, EditPermissions(store, who))


@router.put(
    "/attempts/{attempt}/staged-files", status_code=204, openapi_extra={"requestBody": AS_BYTES}
)
async def stage_file(
    services: TheServices, file_store: TheFileStore, attempt: int, name: FileName, request: Request
) -> None:
    async with services.database.transaction(snapshot=True) as db:
        author = await author_of(services, db, attempt)
        await require_free(author.store, await author.changeable(name))
    async with open_file_writer(services, file_store) as writer:
        blob = await writer.put_stream(request.stream())
        async with services.database.transaction() as db:
            earlier = await UNSTAGE.all(db, attempt=attempt, named=name)
            stated = {f"its_{key}": value for key, value in blob._asdict().items()}
            await STAGE.run(db, attempt=attempt, its_name=name, **stated)
        writer.maybe_unused = [row["key"] for row in earlier]


@router.get("/attempts/{attempt}/staged-files")
async def list_staged_files(services: TheServices, attempt: int) -> list[str]:
    async with services.database.connection() as db:
        await open_attempt(db, attempt, timedelta())
        return [row["name"] for row in await UNPUBLISHED.all(db, attempt=attempt)]


@router.delete("/attempts/{attempt}/staged-files", status_code=204)
async def discard_staged_files(
    services: TheServices, file_store: TheFileStore, attempt: int
) -> None:
    async with (
        open_file_writer(services, file_store) as writer,
        services.database.connection() as db,
    ):
        writer.maybe_unused += [row["key"] for row in await DISCARD.all(db, attempt=attempt)]


@router.post("/attempts/{attempt}/file-changes")
async def change_files(
    services: TheServices, file_store: TheFileStore, attempt: int, changes: FileChanges
) -> list[str]:
    """Makes all or none, and may be repeated. Gives the files that it may not replace, if any."""
    async with (
        open_file_writer(services, file_store) as writer,
        services.database.transaction() as db,
    ):
        author = await author_of(services, db, attempt)
        await author.store.lock()
        rows = {r["name"]: r for r in await STAGED.all(db, attempt=attempt, names=changes.publish)}
        if missing := [name for name in changes.publish if name not in rows]:
            raise not_found(f'staged file "{missing[0]}"')
        new = {
            await author.changeable(name): Blob(row["key"], row["size"], row["sha256"])
            for name in changes.publish
            if not (row := rows[name])["published"]
        }
        if not changes.replace and (there := [n for n in new if await newest_of(author.store, n)]):
            return there
        for name, blob in new.items():
            await author.publish(writer, name, blob)
        await PUBLISHED.run(db, attempt=attempt, names=changes.publish)
        for name in changes.remove:
            await author.remove(writer, await author.changeable(name))
    return []
