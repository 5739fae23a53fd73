"""Finds the files that a `wait` job waits for: uploaded ones itself, and others through a watch."""

from datetime import datetime

import orjson
from sqlalchemy import func, select

from headrace.definitions.file_patterns import FilePattern
from headrace.definitions.kinds.file import composed
from headrace.results.models import LARGEST_OUTPUT, Output
from headrace.runs.errands import FindFiles
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.files import in_workspace, is_present
from headrace.store.tables import files
from headrace.store.watches.files import WaitRecord
from headrace.store.watches.watch import BY_KEY, OPEN, Watch
from headrace.templates.pieces import TemplateError
from headrace_supervisor.state.step import LockedRun

SHOWN_OF_TOO_MANY = 20

_start = given("start", files.c.name)
BEGINNING = Query(
    select(files.c.name)
    .where(in_workspace, is_present, files.c.name >= _start)
    .where(files.c.name < func.concat(_start, "\U0010ffff").collate("C"))
    .order_by(files.c.name)
)


def listing(paths: list[str], *, is_cut: bool = False) -> Output:
    if is_cut or len(orjson.dumps(paths)) > LARGEST_OUTPUT:
        return Output(value=[*paths[:SHOWN_OF_TOO_MANY]], changed="truncated")
    return Output(value=[*paths])


async def find_uploaded(db: Db, workspace: int, text: str) -> Output | str:
    """The files, or else what it waits for in words."""
    pattern = FilePattern(composed(text))
    rows = await BEGINNING.all(db, workspace=workspace, start=pattern.start)
    names = [name for (name,) in rows if pattern.matches(name)]
    return listing(names) if names else f'waits for a file that matches "{text}" to be uploaded'


async def find_on_server(
    db: Db, locked: LockedRun, attempt: Row, text: str, now: datetime
) -> Output | str:
    """The same. Raises TemplateError once the server is given up."""
    key = {"kind": "wait", "key": str(attempt["id"])}
    workspace, plan = locked.row["workspace_id"], locked.run.plan
    if not (row := await BY_KEY.first(db, workspace=workspace, **key)):
        new = WaitRecord(
            errand=FindFiles(path=text, agency=plan.workflow.agency),
            pool=attempt["pool"],
            run_as=locked.row["run_as"],
            began_at=now,
            interval=plan.poll_interval(attempt["job"]),
        )
        row = await OPEN.one(
            db,
            workspace_id=workspace,
            definition_id=locked.row["definition_id"],
            attempt_id=attempt["id"],
            state=new.model_dump_json(),
            **key,
        )
    watch = Watch.of(row)
    record = WaitRecord.model_validate_json(watch.state)
    found, words = record.found, f'waits for a file at "{text}"'
    if record.has_given_up:
        raise TemplateError(f'cannot look for "{text}": {watch.error}')
    if found and found.paths:
        is_one = FilePattern(text).is_one_file
        return Output(value=found.paths[0]) if is_one else listing(found.paths, is_cut=found.is_cut)
    if watch.error:
        return f"{words}; its last look failed: {watch.error}"
    if not found:
        return f"{words}; an executor for sync in pool {record.pool} is to take a first look"
    return f"{words}; still being written: {found.unfinished:,}" if found.unfinished else words
