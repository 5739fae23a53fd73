"""Lists, forgets and skips the files that `once` has loaded into a table.

The list is kept in that table's database, so an executor is asked, with the caller's grants.
"""

from typing import Annotated

import fastapi
from pydantic import AfterValidator, BaseModel, Field

from headrace.access.roles import Role
from headrace.broker.loaded_files import LABEL, LoadedFile, LoadedFilesAnswer, LoadedFilesRequest
from headrace.definitions.fields import Model, Name
from headrace.definitions.kinds.file import UNPRINTABLE, fault_in, is_remote_path
from headrace_api.authoring.connection_tests import Wait, job_of
from headrace_api.authoring.hidden_runs import run_hidden, single_attempt_keys
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid

MOST_PATHS = 1000
MOST_AUDITED = 20

router = new_router("files")


def printable(text: str) -> str:
    if UNPRINTABLE.search(text):
        raise ValueError("cannot hold a control character")
    return text


def valid_path(path: str) -> str:
    if not is_remote_path(path) and fault_in(path):
        raise ValueError("must be an uploaded file's name, or a whole s3:// or sftp:// path")
    return path


Words = Annotated[str, Field(max_length=1000), AfterValidator(printable)]
Paths = list[Annotated[str, Field(max_length=4096), AfterValidator(valid_path)]]


class OfTable(Model):
    connection: Name
    table: Words
    """As the job's target names it."""


class Forgetting(OfTable):
    paths: Paths = Field(default=[], max_length=MOST_PATHS)
    all: bool = False
    """In place of `paths`: every file."""


class Skipping(OfTable):
    paths: Paths = Field(min_length=1, max_length=MOST_PATHS)


class FileCount(BaseModel):
    count: int


@router.get("/loaded-files")
@needs(Role.OPERATOR)
async def list_loaded_files(
    caller: TheCaller,
    connection: Name,
    table: Words,
    search: Annotated[Words, fastapi.Query(description="A part of the path")] = "",
    limit: Limit = PAGE,
    cursor: Words = "",
    pool: Name = "default",
    wait: Wait = 30,
) -> Page[LoadedFile]:
    """The files that `once` has loaded into a table, newest first."""
    request = LoadedFilesRequest(
        action="list", table=table, search=search, cursor=cursor, limit=limit
    )
    found = await ask(caller, connection, request, pool, wait)
    return Page(items=found.items, next=found.next)


@router.post("/loaded-files/forget")
@needs(Role.OPERATOR, "loaded_file.forget")
async def forget_loaded_files(
    caller: TheCaller, body: Forgetting, pool: Name = "default", wait: Wait = 30
) -> FileCount:
    """The next run loads them again. The rows that they have left stay in the table."""
    if body.all == bool(body.paths):
        raise invalid(["give either `paths` or `all`"])
    request = LoadedFilesRequest(action="forget", table=body.table, paths=body.paths)
    return FileCount(count=(await ask(caller, body.connection, request, pool, wait)).count)


@router.post("/loaded-files/skip")
@needs(Role.OPERATOR, "loaded_file.skip")
async def skip_files(
    caller: TheCaller, body: Skipping, pool: Name = "default", wait: Wait = 30
) -> FileCount:
    """They count as loaded, as the next run finds them."""
    request = LoadedFilesRequest(
        action="skip", table=body.table, paths=body.paths, by=caller.identity
    )
    return FileCount(count=(await ask(caller, body.connection, request, pool, wait)).count)


async def ask(
    caller: Caller, connection: str, request: LoadedFilesRequest, pool: str, wait: float
) -> LoadedFilesAnswer:
    caller.entry.detail = {
        "connection": connection,
        "table": request.table,
        "paths": request.paths[:MOST_AUDITED] or "all",
    }
    job = {"type": "query", "connection": connection, "sql": "select 1"}
    labels = {LABEL: request.model_dump_json()}
    found = await run_hidden(
        caller, job_of(job | single_attempt_keys(pool, wait)), wait, labels=labels
    )
    if not (found.table and found.table.rows):
        raise invalid([found.error or "the executor gave no answer. Is it older than the api?"])
    return LoadedFilesAnswer.model_validate(found.table.rows[0][0])
