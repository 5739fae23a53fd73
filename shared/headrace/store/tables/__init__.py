"""The tables. `migrations/` builds them, and a test holds the two together."""

from headrace.store.tables.columns import NOW, among, metadata
from headrace.store.tables.data import file_pins, file_versions, files, watermarks
from headrace.store.tables.outboxes import alerts, run_ends
from headrace.store.tables.stored import definitions, installation, secrets, versions, workspaces
from headrace.store.tables.triggers import backfills, events, outages, schedules, switches, ticks
from headrace.store.tables.work import (
    attempt_is_queued,
    attempt_is_running,
    attempts,
    command_is_pending,
    commands,
    executors,
    jobs,
    logs,
    results,
    run_is_active,
    run_is_backfilled,
    run_is_waiting,
    run_is_whole,
    runs,
)

__all__ = [
    "NOW",
    "alerts",
    "among",
    "attempt_is_queued",
    "attempt_is_running",
    "attempts",
    "backfills",
    "command_is_pending",
    "commands",
    "definitions",
    "events",
    "executors",
    "file_pins",
    "file_versions",
    "files",
    "installation",
    "jobs",
    "logs",
    "metadata",
    "outages",
    "results",
    "run_ends",
    "run_is_active",
    "run_is_backfilled",
    "run_is_waiting",
    "run_is_whole",
    "runs",
    "schedules",
    "secrets",
    "switches",
    "ticks",
    "versions",
    "watermarks",
    "workspaces",
]
