"""Previews the parameters of a workflow's coming runs. Nothing is saved or run."""

import asyncio
import json
from typing import Any

from pydantic import Base64Bytes, BaseModel, Field, JsonValue

from headrace.access.roles import Role
from headrace.definitions.fields import Model, Name
from headrace.definitions.parsing.documents import CodeFile, Document
from headrace.definitions.parsing.loader import load_one
from headrace.definitions.problems import first_problems
from headrace.portability.definition_files import load_all
from headrace.preview import Coming, NoPreview, Question, coming_runs, workflows_among
from headrace_api.definition_store.store import DefinitionStore, key_of
from headrace_api.definition_store.validation import refusal
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid
from headrace_api.runs.start import Input, PlanTime, as_input

MOST_WORKFLOWS = 200

router = new_router("definitions")


class File(Model):
    name: str = Field(max_length=4096)
    data: Base64Bytes
    code: dict[str, CodeFile] = {}
    """For each `path` in it: that file's name for messages, and its text."""


class PreviewRequest(Model):
    workflow: dict[str, Any] | Name | None = None
    """A definition, or the name of a stored workflow. Unless given: each one in `files`."""
    files: list[File] = []
    """Definitions of any kind, as if they had been applied."""
    draft: bool = False
    from_: PlanTime | None = Field(default=None, alias="from")
    """Unless given: now. Without an offset, it is in the workflow's time zone."""
    count: int = Field(default=10, ge=1, le=100)
    params: Input = {}
    event: JsonValue = None
    """A sample: a CloudEvent, or only the data of one that the workflow's first trigger takes."""


class Preview(BaseModel):
    items: list[Coming]


@router.post("/preview")
@needs(Role.VIEWER)
async def preview(caller: TheCaller, body: PreviewRequest) -> Preview:
    files = [(file.data, file.name) for file in body.files]
    loaded = await asyncio.to_thread(load_all, files, [], [file.code for file in body.files])
    if loaded.problems:
        raise refusal(first_problems(loaded.problems))
    async with caller.definition_store() as store:
        previewed = await workflows_to_preview(store, body, loaded.documents)
        keys = {key_of(each.definition) for each in previewed}
        others = [each for each in loaded.documents if key_of(each.definition) not in keys]
        documents = [*previewed, *others]
        before = await store.catalog([each.definition for each in documents], drafts=body.draft)
        ids = {row["name"]: row["id"] for row in (await store.rows(keys)).values()}

    question = Question(body.from_, body.count, as_input(body.params), body.event, bool(body.files))
    try:
        items = await asyncio.to_thread(
            coming_runs, previewed, others, before, question, caller.workspace, ids
        )
    except NoPreview as error:
        raise refusal(error.problems) from None
    return Preview(items=items)


async def workflows_to_preview(
    store: DefinitionStore, body: PreviewRequest, in_files: list[Document]
) -> list[Document]:
    if isinstance(body.workflow, dict):
        return [await asyncio.to_thread(read_workflow, body.workflow)]
    found = workflows_among(in_files, body.workflow, body.event)
    if body.workflow and not found:
        row = await store.row(("Workflow", body.workflow))
        return [Document(await store.definition(row, draft=body.draft), row["name"])]
    if not found:
        which = "workflow" if body.event is None else "workflow that takes events"
        raise invalid([f"there is no {which} in the files" if body.files else "give a `workflow`"])
    if len(found) > MOST_WORKFLOWS:
        raise invalid([f"a preview takes at most {MOST_WORKFLOWS} workflows; give fewer files"])
    return found


def read_workflow(body: dict[str, Any]) -> Document:
    loaded = load_one(json.dumps(body, indent=1), "workflow", "Workflow", "preview", rename=False)
    if loaded.problems:
        raise refusal(loaded.problems)
    return loaded.documents[0]
