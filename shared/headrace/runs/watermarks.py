"""Identifies what a watermark belongs to, and compares two of them."""

import hashlib
import json
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from pydantic import JsonValue

from headrace.definitions.jobs.job import Job
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.kinds.registry import to_body

NO_ITEM = ""


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def item_key(job: Job, item: JsonValue) -> str:
    """By the item's value, so that a list can be reordered."""
    return digest(item) if job.has_items else NO_ITEM


def written_source(job: Job | None) -> str | None:
    """Changes with each edit after which the old watermark would skip rows. None if it has none."""
    if not isinstance(job, SyncJob) or job.incremental is None:
        return None
    columns = [to_body(column) for column in job.columns]
    return digest([written_in_first_release(job), columns, job.keys])


def written_in_first_release(job: Job | None) -> str | None:
    """The same for a watermark that 0.1.0 stored."""
    if not isinstance(job, SyncJob) or job.incremental is None:
        return None
    target = job.target
    source = {key: value for key, value in to_body(job.source).items() if key != "tables"}
    into = target.table or target.schema_
    return digest([source, job.incremental.column, target.connection, into])


def is_ahead(new: JsonValue, old: JsonValue) -> bool:
    """Only if that is certain: how other text is ordered is known to its database alone."""
    with suppress(ArithmeticError):
        return Decimal(str(new)) > Decimal(str(old))
    with suppress(ValueError, TypeError):
        return datetime.fromisoformat(str(new)) > datetime.fromisoformat(str(old))
    return False
