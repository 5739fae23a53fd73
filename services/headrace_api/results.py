"""Reads the table that an attempt returned."""

import asyncio
import csv
import io
import re
from typing import Literal
from urllib.parse import quote

import orjson
from fastapi import Response
from pydantic import JsonValue

from headrace.runs.results import Table
from headrace.store.uploads import TABLE_OF
from headrace_api.choosing import AttemptNumber, ItemIndex, choose_attempt
from headrace_api.context import TheCaller
from headrace_api.problems import not_found
from headrace_api.routing import new_router
from headrace_api.run_views import run_id_of

FORMULA = re.compile(r"[=@\t\r]|[+-](?!(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)")

router = new_router("runs")


@router.get("/runs/{run}/jobs/{job}/result", response_model=Table)
async def read_result(
    caller: TheCaller,
    run: str,
    job: str,
    attempt: AttemptNumber = None,
    item: ItemIndex = None,
    format: Literal["json", "csv"] = "json",
) -> Response:
    async with caller.database.connection() as db:
        chosen = await choose_attempt(db, caller, run_id_of(run), job, item, attempt)
        data = (
            await TABLE_OF.value(db, attempt=chosen["id"])
            if chosen and chosen["ended_at"]
            else None
        )
    if data is None:
        raise not_found(
            f'table from job "{job}"' + ("" if chosen and chosen["ended_at"] else " yet")
        )
    if format == "json":
        return Response(data, media_type="application/json")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(job)}.csv"}
    return Response(await asyncio.to_thread(as_csv, data), headers=headers, media_type="text/csv")


def as_csv(data: bytes) -> str:
    table, text = orjson.loads(data), io.StringIO()
    rows = ([column["name"] for column in table["columns"]], *table["rows"])
    csv.writer(text).writerows(map(as_cell, row) for row in rows)
    return text.getvalue()


def as_cell(value: JsonValue) -> str:
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value  # a spreadsheet would run it
    return "" if value is None else orjson.dumps(value).decode()
