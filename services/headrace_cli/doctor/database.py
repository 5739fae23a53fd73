"""Checks Postgres, and through it the key, the files and the running services."""

import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import redirect_stdout
from datetime import timedelta
from io import BytesIO, StringIO

from sqlalchemy import select

from headrace.client.errors import HeadraceError
from headrace.definitions.fields import format_duration
from headrace.service.settings import SettingsError
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Db, Query
from headrace.store.installation_status import InstallationStatus, read_installation_status
from headrace.store.schema import REVISION
from headrace.store.tables import file_versions, installation
from headrace_api.files.storage import FileStore
from headrace_api.problems import ApiError
from headrace_cli.doctor.findings import GIB, Finding, clock_beside
from headrace_cli.installation import Installation, connected
from headrace_cli.terminal.text import counted

TESTED_POSTGRES = 15
SILENT = timedelta(seconds=15)
SLOW = timedelta(minutes=5)
FINGERPRINT = Query(select(*installation.c["key_fingerprint", "next_key_fingerprint"]))
NEWEST_BYTES = Query(select(file_versions.c.key).order_by(file_versions.c.id.desc()).limit(1))


async def in_database(inspected: Installation, *, running: bool) -> AsyncIterator[Finding]:
    try:
        async with connected(inspected.database_url) as db:
            async for finding in ask(db, inspected, running):
                yield finding
    except HeadraceError as error:
        advice = "Start it, or read its log. Check HEADRACE_DATABASE_URL."
        yield Finding("problem", "Postgres", str(error), advice)


async def ask(db: Db, inspected: Installation, running: bool) -> AsyncIterator[Finding]:
    yield await server(db)
    now = await db.fetchval("select clock_timestamp()")
    yield clock_beside("Postgres", time.time() - now.timestamp())
    if not await db.fetchval("select to_regclass('alembic_version')"):
        yield Finding("note", "schema", "the database is new; the first service to start fills it")
        return
    if (revision := await db.fetchval("select version_num from alembic_version")) != REVISION:
        text = f"it is at revision {revision}, and this version of Headrace at {REVISION}"
        advice = (
            "Restart the services with this version, which migrates it."
            if revision < REVISION
            else "Upgrade Headrace here."
        )
        yield Finding("warning", "schema", text, advice)
    yield key(inspected.key, *await FINGERPRINT.one(db))
    yield await file_store(inspected.files, await NEWEST_BYTES.value(db))
    if running and revision >= REVISION:  # an older one may lack what this asks for
        for finding in at_work(await read_installation_status(db)):
            yield finding


async def server(db: Db) -> Finding:
    major = db.get_server_version().major
    if await db.fetchval("select current_setting('transaction_read_only')::bool"):
        return Finding("problem", "Postgres", "it is read-only", "Name the primary, not a standby.")
    if not await db.fetchval("select current_setting('fsync')::bool"):
        text = "fsync is off, so a power cut can lose or double work"
        return Finding("warning", "Postgres", text, "Turn it on.")
    if major < TESTED_POSTGRES:
        text = f"version {major} is older than {TESTED_POSTGRES}, which is tested"
        return Finding("warning", "Postgres", text, "Upgrade it.")
    size = await db.fetchval("select pg_database_size(current_database())")
    return Finding("ok", "Postgres", f"version {major}, holding {size / GIB:,.2f} GiB")


def key(given: str | None, fingerprint: str | None, following: str | None) -> Finding:
    if following:
        text = "its rotation is not finished, and no backup can be taken until it is"
        return Finding("warning", "key", text, "Run `headrace key rotate`.")
    if not given:
        return Finding("note", "key", "not checked, since HEADRACE_KEY is not set here")
    if fingerprint in (None, Vault(given).fingerprint):
        return Finding("ok", "key", "the database accepts it")
    text = "it is not the key that this database was encrypted with"
    return Finding(
        "problem", "key", text, "Set HEADRACE_KEY to that one: no other reads its secrets."
    )


async def file_store(place: str | None, newest: str | None) -> Finding:
    if not place:
        return Finding("note", "files", "not checked, since HEADRACE_FILES is not set here")
    trial, text = f"doctor/{uuid.uuid4().hex}", f"{place} cannot be written to"
    try:
        with redirect_stdout(StringIO()):  # the store logs its failures
            store = FileStore(place)
            await store.put(trial, BytesIO())
            await store.delete([trial])
            text = f"{place} lacks the bytes of the newest upload"
            if newest:
                await store.get(newest)
    except (ApiError, SettingsError):
        advice = "Check HEADRACE_FILES, its credentials and its room. All replicas must share it."
        return Finding("problem", "files", text, advice)
    return Finding("ok", "files", f"{place} can be used")


def at_work(status: InstallationStatus) -> Iterator[Finding]:
    totals = status.totals
    for name, waits, also in (
        ("scheduler", "fires and published events wait", ""),
        ("supervisor", "no run moves on", " It needs RabbitMQ too."),
    ):
        if (silence := totals[f"{name}_silence"]) is not None and silence < SILENT:
            yield Finding("ok", name, "one is at work")
        else:
            since = f"for {in_words(silence)}" if silence else "yet"
            advice = f"Start `headrace serve {name}`, or read its log.{also}"
            yield Finding("problem", name, f"none has been at work {since}, so {waits}", advice)
    if (lag := totals["schedule_lag"]) and lag > SLOW:
        text = f"a fire has been due for {in_words(lag)}"
        yield Finding("warning", "schedules", text, "If a scheduler is at work, add another.")
    for kind, advice in (
        ("alerts", "`headrace alerts` says why."),
        ("outcomes", "Check RabbitMQ."),
    ):
        if (age := totals[f"oldest_of_{kind}"]) and age > SLOW:
            text = f"{totals[kind]:,} are undelivered, the oldest for {in_words(age)}"
            yield Finding("warning", kind, text, advice)
    yield from pools(status)


def pools(status: InstallationStatus) -> Iterator[Finding]:
    if status.slots:
        sizes = (
            f"{counted(size, 'slot')} in pool {pool}" for pool, size in sorted(status.slots.items())
        )
        yield Finding("ok", "executors", ", ".join(sizes))
    else:
        yield Finding("warning", "executors", "there is none", "Start `headrace serve executor`.")
    for (pool, job_type), lane in sorted(status.queues.items()):
        queue = f"{counted(lane.queued, f'{job_type} attempt')} in pool {pool}"
        advice = f"Start `headrace serve executor --pool {pool} --type {job_type}`."
        if lane.queued and not lane.executors:
            yield Finding("problem", "queue", f"no executor takes {queue}", advice)
        elif lane.oldest > SLOW:
            text = f"the oldest of {queue} has waited {in_words(lane.oldest)} for a slot"
            yield Finding("warning", "queue", text, advice)


def in_words(time: timedelta) -> str:
    return format_duration(timedelta(seconds=round(time.total_seconds())))
