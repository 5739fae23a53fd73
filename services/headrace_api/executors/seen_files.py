"""Gives a trigger's errand the marks of the files that the trigger remembers."""

from datetime import timedelta

from sqlalchemy import func, select

from headrace.runs.errands import SeenMarks
from headrace.store.db.query import Query, given
from headrace.store.tables import seen_files, watches
from headrace_api.executors.attempts import open_attempt
from headrace_api.http.context import TheServices
from headrace_api.http.routing import new_router
from headrace_api.problems import not_found

router = new_router("attempts")

SENDER = Query(select(watches.c.id).where(watches.c.run_id == given("run", watches.c.run_id)))
_marks, _is_present = func.array_agg(seen_files.c.mark), seen_files.c.gone_at.is_(None)
MARKS = Query(
    select(_marks.filter(_is_present), _marks.filter(~_is_present)).where(
        seen_files.c.watch_id == given("watch", seen_files.c.watch_id)
    )
)


@router.get("/attempts/{attempt}/seen-files")
async def read_seen_files(services: TheServices, attempt: int) -> SeenMarks:
    async with services.database.connection() as db:
        run = (await open_attempt(db, attempt, timedelta()))["run_id"]
        if not (watch := await SENDER.value(db, run=run)):
            raise not_found(f"trigger that attempt {attempt} looks for")
        present, gone = await MARKS.one(db, watch=watch)
    return SeenMarks(present=present or [], gone=gone or [])
