"""Describes one schedule in plain words, with its next fires. Nothing is saved."""

import asyncio
import json
from datetime import UTC, datetime
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from headrace.access.roles import Role
from headrace.definitions.fields import Model, Zone
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Loaded
from headrace.definitions.parsing.error_recovery import STAND_IN
from headrace.definitions.parsing.loader import load_one
from headrace.preview import coming_fires
from headrace.schedules.description import in_words
from headrace.schedules.due_fires import timetables
from headrace.store.version_cache import DEFAULT_SETTINGS
from headrace_api.definition_store.validation import require_valid
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs

router = new_router("definitions")


class ScheduleRequest(Model):
    schedule: dict[str, Any]
    timezone: Zone | None = None
    """Its workflow's."""
    count: int = Field(default=5, ge=1, le=100)


class ComingFire(BaseModel):
    plan_time: datetime
    fires_at: datetime


class SchedulePreview(BaseModel):
    words: str
    timezone: str
    fires: list[ComingFire]


@router.post("/preview/schedule")
@needs(Role.VIEWER)
async def preview_schedule(caller: TheCaller, body: ScheduleRequest) -> SchedulePreview:
    """A schedule in plain words, with its next fires."""
    loaded = await asyncio.to_thread(in_a_workflow, body)
    async with caller.definition_store() as store:
        catalog = await require_valid(store, loaded, (), drafts=True)
    workflow, settings = loaded.documents[0].definition, catalog.workspace or DEFAULT_SETTINGS
    assert isinstance(workflow, Workflow)
    (schedule,) = workflow.schedules
    zone = ZoneInfo(schedule.timezone or workflow.zone_in(settings))

    def fires() -> list[ComingFire]:
        found = coming_fires(timetables(workflow, settings, catalog.calendars), datetime.now(UTC))
        return [
            ComingFire(plan_time=fire.plan_time.astimezone(zone), fires_at=fire.at.astimezone(zone))
            for fire, _ in islice(found, body.count)
        ]

    coming = await asyncio.to_thread(fires)
    return SchedulePreview(words=in_words(schedule, zone.key), timezone=zone.key, fires=coming)


def in_a_workflow(body: ScheduleRequest) -> Loaded:
    """So that it gets the checks, and the wording, that saving would give it."""
    job = {"name": STAND_IN, "type": "bash", "script": "true"}
    workflow = {"timezone": body.timezone, "schedules": [body.schedule], "jobs": [job]}
    return load_one(json.dumps(workflow), "request", "Workflow", STAND_IN)
