"""Identifies the rows that an incremental job reads, since each source has its own watermark."""

import re
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from headrace.broker.messages import Work
from headrace.definitions.fields import Language
from headrace.definitions.jobs.sync import SyncJob
from headrace.portability.credentials import SECRET_NAME
from headrace.runs.request_digest import request_digest
from headrace.runs.watermarks import digest
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import SPARK, dialect_of
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Scope
from headrace_supervisor.state.job_conditions import render_key

LOGIN_AND_OPTIONS = re.compile(r"(?<=//)[^/]*@|[?;].*", re.DOTALL)
USER = re.compile(r"(?<=//)[^/:?]*(?=(?::[^/]*)?@)")
OPTION = re.compile(r"[?&;]\s*([^=&;]+?)\s*=([^&;]*)")
PLACING = re.compile(
    r"host|port|servername|database(?:name)?|catalog|(?:current)?schema|search_path|options"
    r"|user(?:name)?|role",
    re.I,
)
"""The options of a connection that can make a table's name mean another table."""
ANY_TIME = datetime(2024, 7, 17, 12, tzinfo=UTC)
ANY_RUN = {"plan_time": ANY_TIME, "start_time": ANY_TIME, "run_id": "any"}
LONGEST_DESCRIPTION = 500


class Source(BaseModel):
    """It travels with the work and its outcome, as `watermark_source`."""

    key: str
    """Stands for the databases, the two tables, and the query or condition."""
    transforms: str
    reads: str
    """For people."""
    takes_over: bool = False
    """The run starts from a watermark that no source has claimed yet."""


def source_of(job: SyncJob, work: Work) -> Source:
    if job.source.kind == "http":
        return api_of(job, work)
    scope, source, renderer = work.scope, job.source, Renderer(work.scope)
    ours, theirs = (work.connections[name] for name in job.connection_names())
    dialect = dialect_of(ours["url"]) or SPARK
    target = job.target.table or job.target.schema_ or ""
    tables = {"source.table": source.table or "", "target.table": target}
    names = [table_in(renderer, key, table) for key, table in tables.items()]
    phrases = [timeless(scope, text or "", dialect) for text in (source.sql, source.where)]
    transforms = [timeless(scope, column.transform or "", SPARK) for column in job.columns]

    def shown(text: str, language: Language) -> str:
        try:
            return " ".join(renderer.shown(text, language, dialect).split())
        except TemplateError:
            return text

    rows = shown(source.table, Language.TABLE) if source.table else "a query"
    if job.lists_items and scope.loop:
        rows = str(scope.loop.item)
    where = f" where {shown(source.where, Language.SQL)}" if source.where else ""
    query = f": {shown(source.sql, Language.SQL)}" if source.sql else ""
    into = f"into {shown(target, Language.TABLE) or 'the default schema'} on {theirs['name']}"
    return Source(
        key=digest([scope.workflow_id, place_of(ours), place_of(theirs), names, phrases]),
        transforms=digest(transforms),
        reads=f"{rows} on {ours['name']}{where}, {into}{query}"[:LONGEST_DESCRIPTION],
    )


def api_of(job: SyncJob, work: Work) -> Source:
    scope, source, renderer = work.scope, job.source, Renderer(work.scope)
    ours, theirs = (
        work.connections.get(source.connection or ""),
        work.connections[job.target.database],
    )
    table = table_in(renderer, "target.table", job.target.table_name)
    request = request_digest(source, scope.model_copy(update=ANY_RUN))
    try:
        url = renderer.shown(source.url, Language.URL)
    except TemplateError:
        url = source.url
    rows = LOGIN_AND_OPTIONS.sub("", url or "/") + (f" on {ours['name']}" if ours else "")
    into = f"into {renderer.shown(job.target.table_name, Language.TABLE)} on {theirs['name']}"
    return Source(
        key=digest(
            [scope.workflow_id, ours and account_of(ours), place_of(theirs), table, request]
        ),
        transforms=digest([timeless(scope, each.transform or "", SPARK) for each in job.columns]),
        reads=f"{rows}, {into}"[:LONGEST_DESCRIPTION],
    )


def account_of(connection: dict[str, Any]) -> list[object]:
    """Any option or header of an API may choose whose rows it gives."""
    given = dict(OPTION.findall(connection["url"]))
    given |= connection.get("options", {}) | connection.get("headers", {})
    public = {name: value for name, value in given.items() if not SECRET_NAME.search(name)}
    return [place_of(connection), connection.get("client_id"), public]


def table_in(renderer: Renderer, key: str, table: str) -> str:
    return render_key(key, lambda: renderer.render(table, Language.TABLE))


def place_of(connection: dict[str, Any]) -> list[object]:
    options = dict(OPTION.findall(connection["url"])) | connection.get("options", {})
    placing = {name.lower(): value for name, value in options.items() if PLACING.fullmatch(name)}
    # Each user may have a schema of their own, or see other rows of the same table.
    user = connection.get("user") or next(iter(USER.findall(connection["url"])), None)
    return [LOGIN_AND_OPTIONS.sub("", connection["url"]), placing, user]


def timeless(scope: Scope, text: str, dialect: Dialect) -> object:
    """The SQL rendered with a fixed time and run id, so that it is the same in every run."""
    try:
        return Renderer(scope.model_copy(update=ANY_RUN)).render(text, Language.SQL, dialect)
    except TemplateError:
        return [text, taken_in(scope)]


def taken_in(scope: Scope) -> object:
    return scope.model_dump(mode="json", include={"params", "jobs", "event"})


def source_in_first_release(job: SyncJob, work: Work, scope: Scope) -> str:
    """As 0.1.0 stored it. `scope` holds only what the job's source and target refer to."""
    table = Renderer(scope).shown(job.source.table or "", Language.TABLE)
    urls = [work.connections[name]["url"] for name in job.connection_names()]
    return digest([[LOGIN_AND_OPTIONS.sub("", url) for url in urls], table, taken_in(scope)])
