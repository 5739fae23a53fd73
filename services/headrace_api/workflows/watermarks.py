"""Lists, sets and resets the watermarks of a workflow's incremental jobs."""

import json
from datetime import datetime
from typing import Annotated

import fastapi
from pydantic import BaseModel, Field, JsonValue, StrictFloat, StrictInt
from pydantic_core import from_json
from sqlalchemy import func, null, select, tuple_, update

from headrace.access.roles import Role
from headrace.definitions.fields import Model
from headrace.definitions.jobs.job import Job
from headrace.definitions.kinds.workflow import Workflow
from headrace.runs.watermarks import item_key, written_in_first_release, written_source
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.launch.targets import find_target
from headrace.store.runs.watermarks import STATED, UNCLAIMED, insert_watermark, of_item
from headrace.store.tables import NOW, watermarks
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid, not_found

LONGEST_VALUE = 1000

Item = Annotated[
    str | None,
    fastapi.Query(description="An item's value as JSON, or a table such as public.orders"),
]

Id = Annotated[
    int | None,
    fastapi.Query(ge=1, lt=2**63, description="One of the job's watermarks, as the list gives it"),
]

router = new_router("watermarks")

_of_workflow = watermarks.c.definition_id == given("workflow", watermarks.c.definition_id)
_of_job = _of_workflow, watermarks.c.job == given("name", watermarks.c.job)
_is_this = watermarks.c.id == given("chosen", watermarks.c.id)
_order = watermarks.c["job", "item_key", "source_key"]
AFTER = Query(
    select(watermarks)
    .where(_of_workflow, watermarks.c.value.is_not(None))
    .where(tuple_(*_order) > tuple_(*(given(column.name, column) for column in _order)))
    .order_by(*_order)
    .limit(given("most", watermarks.c.definition_id))
)
IN_USE = Query(
    select(func.count()).where(
        *of_item,
        watermarks.c.value.is_not(None),
        watermarks.c.written == given("written", watermarks.c.written),
    )
)
SET_UNCLAIMED = Query(
    insert_watermark.on_conflict_do_update(
        constraint=watermarks.primary_key,
        set_={column.name: insert_watermark.excluded[column.name] for column in STATED}
        | {"updated_at": NOW},
    ).returning(watermarks)
)
SET_CHOSEN = Query(
    update(watermarks)
    .where(*_of_job, _is_this)
    .values({c: given(c.name, c) for c in watermarks.c["value", "written", "updated_by"]})
    .values(notes=null(), source=null(), updated_at=NOW)
    .returning(watermarks)
)
# The row stays, so that an attempt that is running now does not undo the reset.
_reset = (
    update(watermarks)
    .where(*_of_job)
    .values(value=null(), notes=null(), source=null(), updated_at=NOW)
    .returning(watermarks.c.job)
)
RESET_ALL = Query(_reset)
RESET_ITEM = Query(_reset.where(watermarks.c.item_key == given("key", watermarks.c.item_key)))
RESET_CHOSEN = Query(_reset.where(_is_this))


class NewWatermark(Model):
    value: StrictInt | StrictFloat | Annotated[str, Field(min_length=1, max_length=LONGEST_VALUE)]


class Watermark(BaseModel):
    id: int
    job: str
    item: JsonValue
    reads: str | None
    """Its source and target. None until a run has taken over one that was set without an `id`."""
    value: JsonValue
    outdated: bool
    """The job has been edited to load something else, so this is not used."""
    updated_by: str
    updated_at: datetime


@router.get("/workflows/{name}/watermarks")
@needs(Role.VIEWER)
async def list_watermarks(
    caller: TheCaller, name: str, limit: Limit = PAGE, cursor: str = ""
) -> Page[Watermark]:
    job, key, source, *_ = f"{cursor}//".split("/")
    async with caller.database.connection() as db:
        workflow, jobs = await jobs_of(db, caller, name)
        after = {"job": job, "item_key": key, "source_key": source}
        rows = await AFTER.all(db, workflow=workflow, most=limit + 1, **after)
    page = page_of(rows, limit, lambda row: "/".join(row[column] for column in after))
    return Page(items=[watermark_view(row, jobs) for row in page.items], next=page.next)


@router.put("/workflows/{name}/watermarks/{job}")
@needs(Role.OPERATOR, "watermark.set")
async def set_watermark(
    caller: TheCaller, name: str, job: str, body: NewWatermark, item: Item = None, id: Id = None
) -> Watermark:
    """The next run reads from this value on. With `id`, the next run of that watermark's source."""
    async with caller.change() as db:
        workflow, jobs = await jobs_of(db, caller, name)
        chosen = incremental_job(jobs, job)
        new = {
            "value": json.dumps(body.value),
            "written": written_source(chosen),
            "updated_by": caller.identity,
        }
        if id is not None:
            if row := await SET_CHOSEN.first(db, workflow=workflow, name=job, chosen=id, **new):
                return watermark_view(row, jobs)
            raise not_found(f'watermark {id} of the job "{job}"')
        value = item_of(chosen, item)
        key = item_key(chosen, value)
        new |= {"item": json.dumps(value), "job": job, "item_key": key, "source_key": UNCLAIMED}
        if (count := await IN_USE.value(db, definition_id=workflow, **new)) > 1:
            fault = f'job "{job}" has a watermark for each of {count} sources'
            raise invalid([f"{fault}. Choose one by its `id`, or reset them first"])
        await RESET_ITEM.run(db, workflow=workflow, name=job, key=key)
        unknown = dict.fromkeys(("reads", "notes", "source"))
        return watermark_view(
            await SET_UNCLAIMED.one(db, definition_id=workflow, **new, **unknown), jobs
        )


@router.delete("/workflows/{name}/watermarks/{job}", status_code=204)
@needs(Role.OPERATOR, "watermark.reset")
async def reset_watermark(
    caller: TheCaller, name: str, job: str, item: Item = None, id: Id = None
) -> None:
    """The next run starts from `initial`. Without `item` or `id`, all are reset."""
    async with caller.change() as db:
        workflow, jobs = await jobs_of(db, caller, name)
        if id is not None:
            if not await RESET_CHOSEN.all(db, workflow=workflow, name=job, chosen=id):
                raise not_found(f'watermark {id} of the job "{job}"')
        elif item is not None:
            chosen = incremental_job(jobs, job)
            key = item_key(chosen, item_of(chosen, item))
            if not await RESET_ITEM.all(db, workflow=workflow, name=job, key=key):
                raise not_found(f"watermark for the item {item}")
        elif not await RESET_ALL.all(db, workflow=workflow, name=job):
            incremental_job(jobs, job)


async def jobs_of(db: Db, caller: Caller, name: str) -> tuple[int, dict[str, Job]]:
    target = await find_target(db, caller.workspace, name)
    workflow = await caller.services.versions.typed(db, Workflow, target["version_id"])
    return target["id"], {job.name: job for job in workflow.jobs}


def incremental_job(jobs: dict[str, Job], name: str) -> Job:
    if name not in jobs:
        raise not_found(f'job "{name}"')
    if not written_source(jobs[name]):
        raise invalid([f'job "{name}" is not incremental, so it has no watermark'])
    return jobs[name]


def item_of(job: Job, text: str | None) -> JsonValue:
    if job.has_items == (text is None):
        fault = "has a watermark for each `item`" if job.has_items else "has no items"
        raise invalid([f'job "{job.name}" {fault}'])
    try:
        value: JsonValue = None if text is None else from_json(text, allow_inf_nan=False)
    except ValueError:
        return text  # a word needs no quotes
    return value


def watermark_view(row: Row, jobs: dict[str, Job]) -> Watermark:
    job = jobs.get(row["job"])
    return Watermark(
        **{**row, "item": json.loads(row["item"]), "value": json.loads(row["value"])},
        outdated=row["written"] not in (written_source(job), written_in_first_release(job)),
    )
