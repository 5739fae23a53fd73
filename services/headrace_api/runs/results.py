"""Reads the table or the output that an attempt returned."""

import asyncio
from typing import Literal

import orjson
from fastapi import Response
from pydantic import BaseModel, JsonValue

from headrace.access.roles import Role
from headrace.results.csv_export import as_csv
from headrace.results.models import Change, Table
from headrace.results.xlsx_export import XLSX, TooLong, as_xlsx
from headrace.store.runs.logs_and_tables import TABLE_OF
from headrace_api.executors.kept_files import KEPT
from headrace_api.files.routes import as_attachment
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid, not_found
from headrace_api.runs.attempt_lookup import AttemptNumber, ItemIndex, find_attempt
from headrace_api.runs.frames import TheFrameDownloads
from headrace_api.runs.views import attempt_output, output_fields, run_id_of

router = new_router("runs")


class AttemptOutput(BaseModel):
    output: JsonValue
    output_changed: Literal[Change, "replaced"] | None


@router.get("/runs/{run}/jobs/{job}/output")
@needs(Role.VIEWER, for_one_workflow=True)
async def read_output(
    caller: TheCaller, run: str, job: str, attempt: AttemptNumber = None, item: ItemIndex = None
) -> AttemptOutput:
    """The run holds only that of each job's last attempt."""
    async with caller.database.connection() as db:
        chosen = await find_attempt(db, caller, run_id_of(run), job, item, attempt)
    if not chosen or not chosen["ended_at"]:
        raise not_found(f'output from job "{job}" yet')
    return AttemptOutput(**output_fields(attempt_output(chosen)))


@router.get("/runs/{run}/jobs/{job}/result", response_model=Table)
@needs(Role.VIEWER, for_one_workflow=True)
async def read_result(
    caller: TheCaller,
    frames: TheFrameDownloads,
    run: str,
    job: str,
    attempt: AttemptNumber = None,
    item: ItemIndex = None,
    format: Literal["json", "csv", "exact-csv", "xlsx", "parquet"] = "json",
) -> Response:
    """Of a large frame, `json` gives a preview, and every other format all of it or an error."""
    async with caller.database.connection() as db:
        chosen = await find_attempt(db, caller, run_id_of(run), job, item, attempt)
        data = (
            await TABLE_OF.value(db, attempt=chosen["id"])
            if chosen and chosen["ended_at"]
            else None
        )
        is_download = data is not None and format != "json"
        frame = chosen and is_download and await KEPT.first(db, attempt=chosen["id"], kind="frame")
    if not chosen or data is None:
        raise not_found(
            f'table from job "{job}"' + ("" if chosen and chosen["ended_at"] else " yet")
        )
    if format == "json":
        return Response(data, media_type="application/json")
    if frame:
        caller.entry.action = "frame.download"
        caller.entry.detail = {"attempt": chosen["number"], "format": format}
        if format == "parquet":
            return await frames.as_parquet(frame, job)
        if (preview := orjson.loads(data))["truncated"]:
            if format == "xlsx":
                rows = f"its frame of {preview.get('total_rows', 0):,} rows"
                raise invalid([f"{rows} is not served as a workbook. Ask for csv or parquet"])
            return await frames.as_csv(frame, job, format)
    if format == "parquet":
        raise invalid([f'job "{job}" returned no frame, and only a frame is served as Parquet'])
    return await asyncio.to_thread(as_download, data, job, format)


def as_download(data: bytes, job: str, format: str) -> Response:
    table = orjson.loads(data)
    headers = as_attachment(f"{job}.{format.removeprefix('exact-')}")
    headers["Headrace-Truncated"] = "true" if table.get("truncated") else "false"
    if format != "xlsx":
        text, marked = as_csv(table, exact=format == "exact-csv")
        headers["Headrace-Marked"] = str(marked)
        return Response(text, headers=headers, media_type="text/csv")
    try:
        return Response(as_xlsx(table), headers=headers, media_type=XLSX)
    except TooLong as error:
        raise invalid([str(error)]) from None
