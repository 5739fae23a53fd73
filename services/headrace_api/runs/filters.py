"""Filters runs, for the list of runs and for the bulk actions."""

import json
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema, model_validator
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Select,
    Text,
    any_,
    cast,
    false,
    literal,
    or_,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from headrace.definitions.fields import parse_duration
from headrace.runs.states import HIDDEN_RUN, State
from headrace.store.db.query import Db, Query
from headrace.store.tables import (
    among,
    definitions,
    run_is_active,
    run_is_backfilled,
    run_is_waiting,
    runs,
)
from headrace_api.http.text_search import Search, contains

IDS = ARRAY(BigInteger)
PART_OF_ID = re.compile("[0-9a-f-]{6,36}", re.IGNORECASE)
EXPECTED = "write a duration such as 6h or 2d, a date such as 2027-01-04, or 2027-01-04T02:30"


def moment_of(value: object) -> datetime:
    """A duration is that long ago. A time with no offset is in UTC."""
    text = str(value)
    try:
        if text[-1:].lower() in ("d", "h", "m", "s"):
            return datetime.now(UTC) - parse_duration(text)
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(EXPECTED) from None
    if not 1900 <= time.year <= 9000:
        raise ValueError("the year is between 1900 and 9000")
    return time.replace(tzinfo=time.tzinfo or UTC)


def end_of(value: object) -> datetime:
    """A date alone takes in that whole day."""
    time = moment_of(value)
    with suppress(ValueError):
        date.fromisoformat(str(value))
        return time + timedelta(days=1)
    return time


_TEXT = WithJsonSchema({"type": "string", "examples": ["6h", "2027-01-04", "2027-01-04T02:30Z"]})
Since = Annotated[datetime, BeforeValidator(moment_of), _TEXT]
Until = Annotated[datetime, BeforeValidator(end_of), _TEXT]
# An unset shell variable must not widen a choice.
Word = Annotated[str, Field(min_length=1, max_length=1000)]


def has_tags(tags: list[str]) -> ColumnElement[bool]:
    tagged: ColumnElement[bool] = definitions.c.summary["tags"].contains(
        cast(literal(json.dumps(tags)), JSONB)
    )
    return tagged


class Period(BaseModel, use_attribute_docstrings=True):
    since: Since | None = None
    """A duration ago, a date or a time; in UTC unless it has an offset."""
    until: Until | None = None
    """Likewise. A date takes in that whole day."""

    @model_validator(mode="after")
    def _in_order(self) -> "Period":
        if self.since and self.until and self.until <= self.since:
            raise ValueError("`since` must be earlier than `until`")
        return self


class RunFilter(Period):
    """A run's time is when it ended or, while it has not, when it was made."""

    workflow: Word | None = None
    search: Annotated[Search, Field(min_length=1, pattern=r"\S")] | None = None
    """A part of its workflow's name, in any case, or at least 6 characters of its id."""
    tag: list[Word] = Field(default=[], max_length=100)
    """Its workflow has all of these now."""
    state: State | None = None
    cause: (
        Literal["manual", "schedule", "event", "upstream", "backfill", "workflow", "start"] | None
    ) = None
    backfill: int | None = Field(default=None, ge=1, lt=2**63)


async def matching_runs(db: Db, workspace: int, wanted: RunFilter) -> Select[Any]:
    found = select(runs).where(runs.c.workspace_id == workspace, runs.c.cause != HIDDEN_RUN)
    owners = select(definitions.c.id).where(
        definitions.c.workspace_id == workspace, among(definitions.c.kind, "Workflow", "Script")
    )
    if wanted.workflow:
        named = await Query(owners.where(definitions.c.name == wanted.workflow)).all(db)
        found = found.where(or_(false(), *(runs.c.definition_id == row["id"] for row in named)))
    if search := (wanted.search or "").strip():
        named = await Query(
            select(definitions.c.id).where(
                definitions.c.workspace_id == workspace, contains(search, definitions.c.name)
            )
        ).all(db)
        is_found = runs.c.definition_id == any_(literal([row["id"] for row in named], IDS))
        if PART_OF_ID.fullmatch(search):
            is_found |= cast(runs.c.id, Text).contains(search.lower())
        found = found.where(is_found)
    if wanted.tag:
        found = found.where(runs.c.definition_id.in_(owners.where(has_tags(wanted.tag))))
    if wanted.state:
        found = found.where(among(runs.c.state, wanted.state))
    if wanted.cause:
        found = found.where(among(runs.c.cause, wanted.cause))
    if wanted.backfill:
        found = found.where(run_is_backfilled, runs.c.backfill_id == wanted.backfill)
    # Spelt so that each alternative has its index.
    is_open = run_is_waiting | run_is_active
    if since := wanted.since:
        found = found.where((runs.c.ended_at >= since) | (is_open & (runs.c.created_at >= since)))
    if until := wanted.until:
        found = found.where((runs.c.ended_at < until) | (is_open & (runs.c.created_at < until)))
    return found
