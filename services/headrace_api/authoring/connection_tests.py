"""Tests a connection, and shows the first rows of a table, a query or a file."""

from typing import Annotated, Any

import fastapi
from pydantic import BaseModel, JsonValue, ValidationError

from headrace.access.roles import Role
from headrace.definitions.ends.source import Source
from headrace.definitions.fields import Language, Name, Text, Zone
from headrace.definitions.jobs import JOB_TYPES
from headrace.definitions.jobs.job import Job
from headrace.definitions.jobs.load import is_hive
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.file import REMOTE
from headrace.definitions.kinds.registry import to_body
from headrace.definitions.sections.parameters import Parameters
from headrace.definitions.sheet_reading import SheetReading
from headrace.results.models import Table
from headrace.templates.pieces import TemplateError
from headrace_api.authoring.hidden_runs import LONGEST_WAIT, run_hidden, single_attempt_keys
from headrace_api.definition_store.urls import rendered_url
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import in_words, invalid

OVER_HTTP = ("http://", "https://", *REMOTE)
NO_TARGET = {"connection": "none", "table": "none"}

Wait = Annotated[float, fastapi.Query(ge=0.1, le=LONGEST_WAIT, description="In seconds")]

router = new_router("connections")


class Tested(BaseModel):
    ok: bool
    server: JsonValue = None
    """What answered."""
    error: str | None = None


class Sampled(SheetReading):
    source: Source | None = None
    """As in a `sync` job."""
    file: Text | None = None
    """In place of `source`: as in an `excel` job, like the other keys."""


class SampleRequest(Sampled):
    params: Parameters = {}
    """As in a workflow, for the references in the other keys. None is masked."""
    timezone: Zone | None = None
    """That of the dates, such as a workflow's `run_timezone`. Unless given: the workspace's."""


@router.post("/connections/{name}/test")
@needs(Role.EDITOR, "connection.test")
async def test_connection(
    caller: TheCaller, name: str, pool: Name = "default", wait: Wait = 30
) -> Tested:
    """An executor of that pool connects and signs in. A connection that fails is still a 200."""
    job: dict[str, Any] = {"type": "query", "connection": name, "sql": "select 1"}
    if (url := await url_of(caller, name)).lower().startswith(OVER_HTTP):
        job = {"type": "http", "connection": name}
    elif is_hive(url):
        job = {"type": "sync", "source": {"connection": name}, "target": NO_TARGET}
    found = await run_hidden(caller, job_of(job | single_attempt_keys(pool, wait)), wait)
    return Tested(ok=not found.error, server=found.output and found.output.value, error=found.error)


@router.post("/sample")
@needs(Role.EDITOR, "sample.read")
async def sample(
    caller: TheCaller, body: SampleRequest, pool: Name = "default", wait: Wait = 30
) -> Table:
    """The columns and first rows, as a `sync` or `excel` job would read them."""
    stated, source = to_body(body), body.source
    keys = {key: stated.pop(key) for key in ("params", "timezone") if key in stated}
    if any(each.masked for each in body.params.values()):
        raise invalid(["params: a sample takes no masked parameter; refer to a secret instead"])
    if not stated or (len(stated) > 1 if source else body.file is None):
        raise invalid(["give either `source`, or `file` with the keys that say how to read it"])
    is_database = source and source.kind == "database"
    if source and (source.job or (is_database and source.connection is None)):
        raise invalid(["source: give `connection`. A job's table is known only in a run"])
    if source and is_database and (source.table is None) == (source.sql is None):
        raise invalid(["source: give either `table` or `sql`"])
    job = {"type": "sync" if source else "excel", "target": NO_TARGET, **stated}
    caller.entry.detail = {"connection": source.connection} if source else {"file": body.file}
    found = await run_hidden(caller, job_of(job | single_attempt_keys(pool, wait)), wait, **keys)
    if found.table is None:
        raise invalid([found.error or "the executor returned no rows. Is it older than the api?"])
    return found.table


async def url_of(caller: Caller, name: str) -> str:
    """With the workspace's parameters and secrets in it, which may give its scheme."""
    async with caller.definition_store() as store:
        connection = await store.definition(await store.row(("Connection", name)))
        assert isinstance(connection, Connection)
        vault, catalog = caller.services.vault, await store.catalog([])
        try:
            return await rendered_url(store, vault, connection.url, Language.URL, catalog)
        except TemplateError:
            return connection.url.strip()  # the test says what is wrong with it


def job_of(body: dict[str, Any]) -> Job:
    try:
        return JOB_TYPES[body["type"]].model_validate(body)
    except ValidationError as error:
        raise invalid(map(in_words, error.errors())) from None
