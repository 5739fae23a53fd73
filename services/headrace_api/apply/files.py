"""Saves the files of an apply, in the transaction that saves its other definitions."""

from collections.abc import Iterable

from sqlalchemy import update

from headrace.definitions.kinds.file import File, group_of
from headrace.definitions.parsing.documents import Document
from headrace.store.db.query import Query, Row, any_of, given
from headrace.store.files import in_workspace, stored_name
from headrace.store.tables import files
from headrace_api.apply.request_body import Bundle
from headrace_api.definition_store.changes import Change
from headrace_api.definition_store.edit_permissions import EditPermissions, is_allowed
from headrace_api.definition_store.save_options import SaveOptions
from headrace_api.definition_store.save_queries import is_within
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.files.versions import FileWriter, newest, require_free
from headrace_api.problems import Mistake, conflict, invalid

_named = files.c.name == any_of("names", files.c.name)
_source = given("new", files.c.source)
RELEVANT = Query(newest.where(_named | (files.c.source == _source)).order_by(files.c.name))
SET_SOURCE = Query(
    update(files)
    .where(in_workspace, _named, is_within(_source, files.c.source).is_not(True))
    .values(source=_source)
)


def require_listed(documents: Iterable[Document], bundle: Bundle) -> None:
    declared = {each.definition.name: each for each in documents if type(each.definition) is File}
    covered = {name for listed in bundle.listing for name in (listed, group_of(listed))}
    advice = "the api cannot read a File's `path`. Use `headrace apply`, or PUT /files/NAME"
    if bare := [each for name, each in declared.items() if name not in covered and not each.gaps]:
        raise invalid(Mistake(file=each.file, line=each.line, message=advice) for each in bare)


async def apply_files(
    store: DefinitionStore,
    file_writer: FileWriter,
    bundle: Bundle,
    options: SaveOptions,
    *,
    prune: bool,
) -> list[Change]:
    for listed in list(bundle.listing):
        name = await stored_name(store.db, store.workspace, listed)
        if name != listed and name in bundle.listing:
            raise invalid([f'two files are named "{name}", with their accents written in two ways'])
        bundle.listing[name] = bundle.listing.pop(listed)
        if listed in bundle.blobs:
            bundle.blobs[name] = bundle.blobs.pop(listed)
    names = sorted(bundle.listing)
    if not names and not prune:
        return []
    which = {"workspace": store.workspace, "names": names, "new": options.source}
    rows = {row["name"]: row for row in await RELEVANT.all(store.db, **which)}
    gone = [row for name, row in rows.items() if prune and name not in bundle.listing]
    permissions = EditPermissions(store, options.who)
    differing = (n for n in names if n not in rows or rows[n]["sha256"] != bundle.listing[n][1])
    for name in (*differing, *(row["name"] for row in gone)):
        await permissions.require_changeable_file(name)
    if gone and not options.dry_run:
        await file_writer.remove(store, [row["file_id"] for row in gone])
    changes = []
    for name in names:
        if not any(name == group_of(row["name"]) or group_of(name) == row["name"] for row in gone):
            await require_free(store, name)
        changes.append(await apply_one(store, file_writer, bundle, options, name, rows.get(name)))
    if options.source and not (options.dry_run or options.draft):
        own = [
            name for name in names if await is_allowed(permissions.require_changeable_file(name))
        ]
        await SET_SOURCE.run(store.db, **which | {"names": own})
    for row in gone:
        diff = in_diff("-", row["size"], row["sha256"]) if options.dry_run else None
        changes.append(
            Change(kind="File", name=row["name"], change="deleted", version=None, diff=diff)
        )
    return changes


async def apply_one(
    store: DefinitionStore,
    file_writer: FileWriter,
    bundle: Bundle,
    options: SaveOptions,
    name: str,
    row: Row | None,
) -> Change:
    size, sha256 = bundle.listing[name]
    change = Change(kind="File", name=name, change="unchanged", version=row and row["version"])
    if row and row["sha256"] == sha256:
        return change
    if row and options.draft:
        raise conflict(f'this would change file "{name}", which has no drafts; apply it on its own')
    change.change = "updated" if row else "created"
    if options.dry_run:
        before = in_diff("-", row["size"], row["sha256"]) if row else ""
        change.diff = before + in_diff("+", size, sha256)
    elif (blob := bundle.blobs.get(name)) and blob.sha256 == sha256:
        change.version = await file_writer.add_version(store, name, blob, options.by)
    else:
        raise conflict(f'file "{name}" changed during the apply, so nothing was saved; apply again')
    return change


def in_diff(sign: str, size: int, sha256: str) -> str:
    return f"{sign}{size:,} bytes, SHA-256 {sha256[:16]}\n"
