"""`POST /apply`: a whole set of definitions, as it stands in files."""

import asyncio

from fastapi import Request
from pydantic import BaseModel
from starlette.datastructures import UploadFile

from headrace.definitions.documents import Loaded
from headrace.definitions.loading import LARGEST_TEXT, load
from headrace.definitions.values import apply_values
from headrace_api.context import WORKSPACE_ID, TheServices
from headrace_api.problems import invalid, not_found
from headrace_api.routing import DEFINITION_BODY, Label, new_router
from headrace_api.saving import Change, Saver, Terms, signed
from headrace_api.shelf import SETTINGS, Shelf, key_of
from headrace_api.workspaces import create_workspace

MOST_FILES = 10_000

File = tuple[bytes, str]

router = new_router("definitions")


class Applied(BaseModel):
    items: list[Change]


@router.post("/apply", openapi_extra=DEFINITION_BODY)
async def apply(
    services: TheServices,
    request: Request,
    workspace: str,
    draft: bool = False,
    dry_run: bool = False,
    prune: bool = False,
    force: bool = False,
    source: Label = None,
    author: Label = None,
    note: Label = None,
) -> Applied:
    """Saves all of it or none: YAML, a JSON array, or a form with `file` parts and a `values` part.

    `prune` removes what earlier applies of the same `source` made, and this one does not hold.
    A `Workspace` among the definitions creates the workspace.
    """
    if prune and (draft or not source):
        raise invalid(["`prune` needs a `source`, and does not go with `draft`"])
    loaded = await asyncio.to_thread(load_all, *await files_of(request))
    keys = {key_of(document.definition) for document in loaded.documents}
    if not keys and not loaded.problems:
        raise invalid(["there are no definitions in the request"])
    by = signed(request.user, author)
    terms = Terms(by=by, draft=draft, dry_run=dry_run, force=force, source=source, note=note)
    async with services.database.transaction() as db:
        if SETTINGS in keys and not dry_run:
            await create_workspace(db, workspace)
        workspace_id = await WORKSPACE_ID.value(db, name=workspace)
        if workspace_id is None and SETTINGS not in keys:
            raise not_found(f'workspace "{workspace}"')
        shelf = Shelf(db, services.versions, workspace_id or 0)
        await shelf.lock()
        made = [row for row in await shelf.everything() if row["source"] == source] if prune else []
        # A file that cannot be read must not look like a wish to remove what it held.
        removed = [] if loaded.problems else [row for row in made if key_of(row) not in keys]
        return Applied(items=await Saver(shelf, services.vault, terms).save(loaded, removed))


async def files_of(request: Request) -> tuple[list[File], list[File]]:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return [(await request.body(), "request")], []
    parts: dict[str, list[File]] = {"file": [], "values": []}
    async with request.form(max_files=MOST_FILES, max_part_size=LARGEST_TEXT) as form:
        for field, part in form.multi_items():
            if field not in parts or not isinstance(part, UploadFile):
                raise invalid(["the form's parts are files, named `file` or `values`"])
            parts[field].append((await part.read(), part.filename or field))
    return parts["file"], parts["values"]


def load_all(files: list[File], values: list[File]) -> Loaded:
    parts = [load(*file) for file in files]
    loaded = Loaded(
        [document for part in parts for document in part.documents],
        [problem for part in parts for problem in part.problems],
    )
    for file in values:
        loaded = apply_values(loaded, *file)
    return loaded
