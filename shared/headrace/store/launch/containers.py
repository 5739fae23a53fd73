"""Reads the status of a container, which is a continuous run, and starts its next run."""

from typing import cast

from sqlalchemy import Integer, Text, and_, any_, exists, func, literal_column, select, true

from headrace.runs.states import State
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.launch.launcher import Launch, Launcher
from headrace.store.launch.targets import find_target
from headrace.store.tables import (
    NOW,
    among,
    attempts,
    commands,
    definitions,
    file_pins,
    file_versions,
    files,
    runs,
    secrets,
    versions,
)

_one = literal_column("1", Integer)
_run = (
    select(*runs.c["id", "state", "reason", "version_id", "ended_at"])
    .where(runs.c.definition_id == definitions.c.id)
    .order_by(runs.c.id.desc())
    .limit(_one)
    .correlate(definitions)
    .lateral("run")
)
_attempt = (
    select(*attempts.c["id", "state", "pool", "address", "error", "started_at", "served_at"])
    .where(attempts.c.run_id == _run.c.id)
    .order_by(attempts.c.number.desc())
    .limit(_one)
    .correlate(_run)
    .lateral("attempt")
)
_stop = (
    select(commands.c.body["by"].astext.label("by"), commands.c.created_at)
    .where(commands.c.run_id == _run.c.id, commands.c.body["command"].astext == "cancel")
    .limit(_one)
    .correlate(_run)
    .lateral("stop")
)
_used = definitions.alias("used")
_is_named = func.concat(_used.c.kind, "/", _used.c.name) == any_(definitions.c.mentions)
_is_source = and_(
    _used.c.workspace_id == definitions.c.workspace_id,
    _is_named | among(_used.c.kind, "Workspace") | (_used.c.id == definitions.c.id),
    among(_used.c.kind, "Cluster", "Connection", "Container", "Function", "Workspace"),
    versions.c.id == _used.c.version_id,
)
_has_new_secret = exists().where(
    secrets.c.workspace_id == _used.c.workspace_id,
    secrets.c.updated_at > _attempt.c.started_at,
    func.strpos(versions.c.body.cast(Text), func.concat("secret.", secrets.c.name)) > 0,
)
_changed = exists().where(
    _is_source,
    ((versions.c.created_at > _attempt.c.started_at) & (_used.c.id != definitions.c.id))
    | _has_new_secret.correlate_except(secrets),
)
_uploaded = exists().where(
    file_pins.c.run_id == _run.c.id,
    file_versions.c.id == file_pins.c.file_version_id,
    files.c.id == file_versions.c.file_id,
    files.c.version_id != file_versions.c.id,
)
_its_query = attempts.c.container_attempt == _attempt.c.id
_kept = among(_run.c.state, State.WAITING, State.RUNNING) & _stop.c.by.is_(None)
_serves = _kept & among(_attempt.c.state, State.RUNNING) & _attempt.c.address.is_not(None)
_status = select(
    *definitions.c["id", "workspace_id", "name", "version_id"],
    *(column.label(f"run_{column.name}") for column in _run.c),
    *(column.label(f"attempt_{column.name}") for column in _attempt.c),
    _stop.c.by.label("stopped_by"),
    _stop.c.created_at.label("stopped_at"),
    func.coalesce(_kept, False).label("kept"),
    func.coalesce(_serves, False).label("serves"),
    (
        (_run.c.version_id != definitions.c.version_id)
        | _changed.correlate(definitions, _attempt)
        | _uploaded.correlate(_run)
    ).label("outdated"),
    exists().where(_its_query, attempts.c.ended_at.is_(None)).correlate(_attempt).label("busy"),
    select(func.max(attempts.c.ended_at)).where(_its_query).correlate(_attempt).label("used_at"),
    NOW.label("now"),
).select_from(
    definitions.outerjoin(_run, true()).outerjoin(_attempt, true()).outerjoin(_stop, true())
)
BY_IDS = Query(_status.where(definitions.c.id == any_of("ids", definitions.c.id)))
BY_NAME = Query(
    _status.where(
        definitions.c.workspace_id == given("workspace", definitions.c.workspace_id),
        among(definitions.c.kind, "Container"),
        definitions.c.name == given("name", definitions.c.name),
    )
)


async def start_container(db: Db, launcher: Launcher, status: Row, by: str) -> None:
    """Callers that saw the same latest run start only one more, which waits for it to end."""
    target = await find_target(db, status["workspace_id"], status["name"], "Container")
    named = {**target, "name": f"container:{status['name']}"}  # a workflow may have its name
    launch = Launch(cause="start", by=by, key=f"after {status['run_id']}")
    await launcher.launch(db, cast(Row, named), launch)
