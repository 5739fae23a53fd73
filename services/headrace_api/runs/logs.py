"""Reads an attempt's logs, live if asked."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

import fastapi
from fastapi.responses import PlainTextResponse, StreamingResponse
from sqlalchemy import exists, func, select

from headrace.access.roles import Role
from headrace.results.models import Stream
from headrace.runs.run import WHOLE
from headrace.runs.states import ENDED
from headrace.store.db.query import Db, Query, given
from headrace.store.runs.logs_and_tables import chunk_end
from headrace.store.tables import among, jobs, logs, runs
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid
from headrace_api.runs.attempt_lookup import AttemptNumber, ItemIndex, find_attempt
from headrace_api.runs.views import run_id_of

FOLLOW_PAUSE = 0.2

router = new_router("runs")

_stream = (
    logs.c.attempt_id == given("attempt", logs.c.attempt_id),
    logs.c.stream == given("stream", logs.c.stream),
)
_position = given("position", logs.c.start)
_before = select(func.max(logs.c.start)).where(*_stream, logs.c.start <= _position).correlate(None)
CHUNKS_FROM = Query(
    select(logs.c.start, logs.c.data)
    .where(
        *_stream, logs.c.start >= func.coalesce(_before.scalar_subquery(), 0), chunk_end > _position
    )
    .order_by(logs.c.start)
)
END = Query(select(chunk_end).where(*_stream).order_by(logs.c.start.desc()).limit(1))
_job_ended = exists().where(
    jobs.c.run_id == runs.c.id,
    jobs.c.job == given("job", jobs.c.job),
    (jobs.c.item == WHOLE) | (jobs.c.item == given("item", jobs.c.item)),
    among(jobs.c.state, *ENDED),
)
WILL_NOT_START = Query(
    select(runs.c.ended_at.is_not(None) | _job_ended).where(runs.c.id == given("run", runs.c.id))
)


Offset = Annotated[
    int,
    fastapi.Query(
        gt=-(2**62), lt=2**62, description="In bytes of one `stream`; if negative, from its end"
    ),
]


@dataclass
class Reader:
    """Joins chunks into text: what repeats is dropped, and a gap becomes a notice."""

    positions: dict[Stream, int]
    last: Stream | None = None
    at_line_start: bool = True
    left_out: int = 0

    async def more(self, db: Db, attempt: int) -> bytes:
        parts = []
        for stream, position in self.positions.items():
            for start, data in await CHUNKS_FROM.all(
                db, attempt=attempt, stream=stream, position=position
            ):
                if (start > position or stream != self.last) and not self.at_line_start:
                    parts.append(b"\n")
                if start > position:
                    parts.append(f"[log truncated: {start - position:,} bytes left out]\n".encode())
                    self.left_out += start - position
                parts.append(data[max(position - start, 0) :])
                position = self.positions[stream] = max(position, start + len(data))
                self.last, self.at_line_start = stream, data.endswith(b"\n")
        return b"".join(parts)


@router.get("/runs/{run}/jobs/{job}/logs", response_class=PlainTextResponse)
@needs(Role.VIEWER, for_one_workflow=True)
async def read_logs(
    caller: TheCaller,
    run: str,
    job: str,
    attempt: AttemptNumber = None,
    item: ItemIndex = None,
    stream: Stream | None = None,
    offset: Offset = 0,
    follow: bool = False,
) -> fastapi.Response:
    """Without `stream`, the submit log and then the run log. `follow` ends with the attempt.

    With `stream` and without `follow`, the headers `Headrace-Log-Start` and `Headrace-Log-End` give
    the offsets of the text, and `Headrace-Log-Ended` says whether the attempt has ended.
    `Headrace-Log-Left-Out` counts the bytes after `offset` that were not kept, so far.
    """
    if offset and not stream:
        raise invalid(["offset: it counts within one log, so give `stream` too"])
    run_id = run_id_of(run)
    headers = {"X-Content-Type-Options": "nosniff", "X-Accel-Buffering": "no"}
    async with caller.database.connection() as db:
        chosen = await find_attempt(db, caller, run_id, job, item, attempt)
        if offset < 0:
            end = await END.value(db, attempt=chosen["id"], stream=stream) if chosen else None
            offset = max((end or 0) + offset, 0)
        reader = Reader({stream: offset} if stream else {"submit": 0, "run": 0})
        part = await reader.more(db, chosen["id"]) if chosen else b""
        headers["Headrace-Log-Left-Out"] = str(reader.left_out)
        if stream and not follow:
            headers["Headrace-Log-Start"] = str(offset)
            headers["Headrace-Log-End"] = str(reader.positions[stream])
            headers["Headrace-Log-Ended"] = "true" if chosen and chosen["ended_at"] else "false"
            return PlainTextResponse(part, headers=headers)

    async def text() -> AsyncIterator[bytes]:
        number = chosen["number"] if chosen else None
        yield part
        while True:
            async with caller.database.connection() as db:
                if not await caller.may_still_read(db):
                    return
                # Asked first, so that nothing written before the end is missed.
                over = await WILL_NOT_START.value(db, run=run_id, job=job, item=item)
                if now := await find_attempt(db, caller, run_id, job, item, number):
                    number, over = now["number"], now["ended_at"] is not None
                data = await reader.more(db, now["id"]) if now else b""
            yield data
            if over or not follow or caller.services.waiters.closed:
                return
            await asyncio.sleep(FOLLOW_PAUSE)

    return StreamingResponse(text(), media_type="text/plain", headers=headers)
