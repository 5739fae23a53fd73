"""Builds an assignment: an attempt's job, with all that an executor needs to do it."""

import uuid
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

import orjson
from asyncpg import PostgresError
from sqlalchemy import case, func, select, true, update

from headrace.broker.containers import Access
from headrace.broker.loaded_files import LABEL, LoadedFilesRequest
from headrace.broker.messages import (
    LARGEST_MESSAGE,
    Action,
    Assignment,
    EarlierCommit,
    Outcome,
    Work,
)
from headrace.definitions.jobs.dbt import DbtJob
from headrace.definitions.jobs.job import Job, ProcessJob
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.notify import LARGEST_ATTACHED, NotifyJob
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.kinds.registry import to_body
from headrace.definitions.sections.stated_lineage import StatedLineage
from headrace.definitions.template_fields import templates_of
from headrace.runs.plan import CONTAINER_TYPE, Plan
from headrace.runs.retry import has_retries_left
from headrace.runs.run import WHOLE
from headrace.runs.states import HIDDEN_RUN, Committed
from headrace.runs.work_names import work_name
from headrace.service.long_work import without_stalling
from headrace.store.crypto.vault import Vault
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.runs.dbt_history import read_dbt_history, with_later_builds
from headrace.store.runs.logs_and_tables import chunk_end
from headrace.store.tables import attempt_was_given_up, attempts, jobs, logs, results
from headrace.store.version_cache import VersionCache
from headrace.templates.limits import TakesLong
from headrace.templates.pieces import TemplateError
from headrace.templates.render.item_scope import narrowed
from headrace_supervisor.assignments.buckets import add_buckets
from headrace_supervisor.assignments.checked_tables import (
    accepted_checks,
    add_checked_tables,
    stated_writes,
    written_connections,
)
from headrace_supervisor.assignments.connection_places import may_start, names_in, take_limits
from headrace_supervisor.assignments.dbt_tables import dbt_tables_for
from headrace_supervisor.assignments.errands import add_errand
from headrace_supervisor.assignments.resources import (
    add_resources,
    add_to_container,
    files_of_resources,
    rendered_name,
)
from headrace_supervisor.assignments.slow_shares import SlowShares
from headrace_supervisor.assignments.stated_tables import add_naming
from headrace_supervisor.containers.access import MustWait, access_to, token_of
from headrace_supervisor.outcomes.commits import request_of
from headrace_supervisor.replication_slots.turns import Turns
from headrace_supervisor.state.job_conditions import error_message
from headrace_supervisor.state.job_connections import agency_of, connections_of, evident_connections
from headrace_supervisor.templates.job_results import current_attempt
from headrace_supervisor.templates.named_definitions import A, find_named, render_found
from headrace_supervisor.templates.scopes import Scopes, require_permission
from headrace_supervisor.watermarks.tracker import add_watermark

_size = func.sum(func.length(results.c.data)).over()
ATTACHED_TABLES = Query(
    select(jobs.c.job, case((_size <= LARGEST_ATTACHED, results.c.data)))
    .join_from(jobs, current_attempt, true())
    .join(results, results.c.attempt_id == current_attempt.c.id)
    .where(
        jobs.c.run_id == given("run", jobs.c.run_id),
        jobs.c.job == any_of("names", jobs.c.job),
        jobs.c.item == WHOLE,
    )
)

ROOM_FOR_WORK = LARGEST_MESSAGE * 3 // 4

UNCONFIRMED = Query(
    select(attempts.c.id).where(
        *(column == given(column.name, column) for column in attempts.c["run_id", "job", "item"]),
        attempts.c.ended_at.is_not(None),
        attempt_was_given_up,
    )
)
COMMITTED_BEFORE = Query(
    select(*attempts.c["id", "committed", "started_at", "ended_at"]).where(
        *(column == given(column.name, column) for column in attempts.c["run_id", "job", "item"]),
        attempts.c.ended_at.is_not(None),
        attempts.c.committed != Committed.NO.value,
    )
)
LOG_ENDS = Query(
    select(logs.c.stream, func.max(chunk_end))
    .where(logs.c.attempt_id == given("attempt", logs.c.attempt_id))
    .group_by(logs.c.stream)
)
STORE_LARGE_PAYLOAD = Query(
    update(attempts)
    .where(attempts.c.id == given("attempt", attempts.c.id))
    .values(parcel=given("sealed", attempts.c.parcel))
)


class Built(NamedTuple):
    assignments: list[Assignment]
    failures: list[Outcome]
    """One for each attempt that cannot have an assignment."""
    unbuilt: list[int]
    """The attempts that go back to the queue, since their workflows have had their share."""


class AssignmentBuilder:
    def __init__(self, versions: VersionCache, scopes: Scopes, vault: Vault, turns: Turns) -> None:
        self._turns = turns
        self._versions = versions
        self._scopes = scopes
        self._vault = vault

    async def build(self, db: Db, rows: list[Row], *, isolated: bool, narrows: bool) -> Built:
        """Build the assignments of one reply.

        An SQL error ends the transaction, so it is raised. The caller then tries again with
        `isolated`, which gives each attempt a savepoint.
        """
        assignments, failures, unbuilt = [], [], []
        room, shares = ROOM_FOR_WORK, SlowShares()
        for row in rows:
            try:
                async with db.transaction() if isolated else nullcontext():
                    with suppress(MustWait):
                        assignment, size = await self._assignment(db, row, room, narrows, shares)
                        assignments.append(assignment)
                        room -= size
            except TakesLong:
                unbuilt.append(row["id"])
            except Exception as error:
                if isinstance(error, PostgresError) and (
                    isinstance(error, OUTAGES) or not isolated
                ):
                    raise
                failures.append(
                    Outcome(attempt=row["id"], result="failed", error=error_message(error))
                )
        return Built(assignments, failures, unbuilt)

    async def _assignment(
        self, db: Db, row: Row, room: int, narrows: bool, shares: SlowShares
    ) -> tuple[Assignment, int]:
        """Return it, and how many bytes of the reply its work takes."""
        plan = await self._versions.plan(db, row["version_id"], row["pins"])
        work = await shares.build(row, partial(self._build_work, db, row, plan))
        require_permission(row, used_by(row, work))
        limits = take_limits(work)
        # A poll, a settlement or a repeated assignment is of an attempt that has its places.
        if row.get("picked") and not await may_start(db, row, names_in(work), limits):
            raise MustWait
        if row["job"] in plan.replicating and not work.probe:
            work.replication_slot = await self._turns.take(db, row, plan, work)
        await self._add_history(db, row, plan, work)
        work.continuous = plan.continuous
        if work.job["type"] == CONTAINER_TYPE:
            work.container = await self._container_access(db, row, plan, work)
        if narrows and work.scope.conversion_cache:
            job = plan.runnable(row["job"])
            is_incremental = isinstance(job, SyncJob) and bool(job.incremental)
            templates = [each[1:] for each in templates_of(job)]
            narrow = partial(narrowed, work.scope, templates, rerendered=is_incremental)
            work.scope = await without_stalling(narrow)
        payload = work.model_dump_json(exclude_defaults=True).encode()
        if not (fits := len(payload) <= room):
            sealed = self._vault.seal(payload, "parcel", row["id"])
            await STORE_LARGE_PAYLOAD.run(db, attempt=row["id"], sealed=sealed)
        assignment = Assignment(
            attempt=row["id"],
            action=action_for(row),
            token=self._vault.attempt_token(row["id"]),
            slotless=plan.is_container or plan.is_errand(row["cause"]),
            retried=has_retries_left(plan.retry(row["job"]), row["tries"]),
            work=work if fits else None,
        )
        return assignment, len(payload) if fits else 0

    async def connections_used(self, db: Db, row: Row) -> list[str]:
        """The names of the connections that an attempt uses, as far as they can be worked out."""
        try:
            plan = await self._versions.plan(db, row["version_id"], row["pins"])
        except (ValueError, KeyError):
            return []
        try:
            return names_in(await self._build_work(db, row, plan))
        except OUTAGES:
            raise
        except Exception:  # building its assignment will say why
            return evident_connections(plan, row["job"], row["cause"])

    async def _build_work(self, db: Db, row: Row, plan: Plan) -> Work:
        """The job, with its scope and every definition that it names."""
        run_id, name, item = row["run_id"], row["job"], row["item"]
        job = plan.runnable(name)
        templates = [(text, language) for _, text, language in templates_of(job)]
        scope, _ = await self._scopes.for_job(db, row, plan, name, item, templates)
        work = Work(
            job=to_body(job),
            scope=scope,
            run_as=row["run_as"],
            snapshot=plan.snapshot(name),
            number=row["number"],
            name=work_name(run_id, row["id"]),
            idempotency_key=str(
                uuid.uuid5(run_id, f"{name}/{item}/{row['number'] - row['tries']}")
            ),
            probe=row["cause"] == HIDDEN_RUN,
        )
        if work.probe and (request := plan.workflow.labels.get(LABEL)):
            work.loaded_files = LoadedFilesRequest.model_validate_json(request)
        for written in dict.fromkeys(connections_of(job, row["cause"])):
            work.connections[written] = await self._render_named(
                db, row, plan, work, Connection, written
            )
        if agency := agency_of(plan, job):
            work.agency = agency
            work.connections[agency] = await self._render_named(
                db, row, plan, work, Connection, agency
            )
        scope_for = partial(self._scopes.for_workspace, db, row, plan)
        if plan.is_errand(row["cause"]):
            await add_errand(db, self._versions, self._vault, row, work, scope_for)
            return work
        await add_resources(db, self._versions, work, job, scope_for)
        if isinstance(job, StatedLineage):
            await add_naming(db, self._versions, work, job, scope_for)
        if row["checked_connections"] and not (work.probe or plan.is_container):
            await self._add_checked_tables(db, row, plan, work, job)
        if plan.is_container and (
            hive := await add_to_container(db, self._versions, work, scope_for)
        ):
            work.connections[hive] = await self._render_named(db, row, plan, work, Connection, hive)
        files = [text for text, language in templates if language.is_file]
        if files := files + files_of_resources(work):
            await add_buckets(db, self._versions, work, files, scope_for)
        return work

    async def _add_checked_tables(self, db: Db, row: Row, plan: Plan, work: Work, job: Job) -> None:
        """Checking what a script states takes a connection, and so a grant for that."""
        own = written_connections(job, work)
        added = await add_checked_tables(db, self._versions, row, work, own)
        if stated := await stated_writes(db, row, work, job, but=added):
            for name in set(stated.values()) - work.connections.keys():
                work.connections[name] = await self._render_named(
                    db, row, plan, work, Connection, name
                )
            keys = {name: name for name in stated.values()}
            await add_checked_tables(db, self._versions, row, work, keys, stated)

    async def _add_history(self, db: Db, row: Row, plan: Plan, work: Work) -> None:
        """Add what earlier runs, jobs and attempts have left for this one."""
        run_id, name, item = row["run_id"], row["job"], row["item"]
        job = plan.jobs[name]
        if isinstance(job, SyncJob) and job.incremental and not (job.lists_items and item == WHOLE):
            await add_watermark(db, self._scopes, row, plan, work)
        if isinstance(job, DbtJob):
            work.dbt_tables = await dbt_tables_for(db, row, job)
            if row["number"] > 1 and not plan.continuous:
                history = await read_dbt_history(db, run_id, name, item)
                work.dbt_history = await with_later_builds(db, history, run_id, name, item)
        if isinstance(job, NotifyJob):
            work.notifier = await self._render_named(db, row, plan, work, Notifier, job.notifier)
            work.tables = await attached_tables(db, run_id, job)
        if row["number"] > row["tries"] and (work.checked_tables or work.job.get("checks")):
            work.accepted_checks = await accepted_checks(db, row)
        work.has_upstream_artifacts = name in plan.artifact_readers
        if isinstance(job, ProcessJob) and (work.has_upstream_artifacts or work.snapshot):
            work.job.setdefault("artifacts", [])  # an older executor refuses it, and misses none
        if row["handle"]:
            work.handle = orjson.loads(self._vault.open(row["handle"], "handle", row["id"]))
        if row["settle_by"]:
            work.commit = await request_of(db, row["id"])
            work.name, work.supersedes = f"{work.name}-settle", [work.name]
        if row["handle"] or row["settle_by"]:
            work.log_offsets = {end[0]: end[1] for end in await LOG_ENDS.all(db, attempt=row["id"])}
        elif row["number"] > 1:
            earlier = await UNCONFIRMED.all(db, run_id=run_id, job=name, item=item)
            work.supersedes = [work_name(run_id, attempt["id"]) for attempt in earlier]
            if isinstance(job, LoadJob) and job.target.file:
                work.earlier_commits = [
                    EarlierCommit(name=work_name(run_id, attempt["id"]), **attempt)
                    for attempt in await COMMITTED_BEFORE.all(
                        db, run_id=run_id, job=name, item=item
                    )
                ]

    async def _container_access(self, db: Db, row: Row, plan: Plan, work: Work) -> Access:
        if plan.is_container:
            return Access(token=token_of(self._vault, row["id"]))
        name = work.resources[f"Container/{work.job['container']}"]["name"]
        return await access_to(db, self._vault, row, name)

    async def _render_named(
        self, db: Db, row: Row, plan: Plan, work: Work, kind: type[A], written: str
    ) -> dict[str, Any]:
        name = await rendered_name(work, kind.__name__.lower(), written)
        found, sealed = await find_named(db, self._versions, row["workspace_id"], kind, name)
        scope_for = partial(self._scopes.for_workspace, db, row, plan, sealed=sealed)
        definition, hidden = await render_found(found, scope_for)
        work.hidden += hidden
        return to_body(definition)


def used_by(attempt: Row, work: Work) -> Iterator[tuple[str, str]]:
    yield "pool", attempt["pool"]
    for body in (*work.connections.values(), *work.resources.values()):
        yield body["kind"].lower(), body["name"]


def action_for(row: Row) -> Action:
    if row["settle_by"]:
        return "settle"
    if row["handle"] is None:
        return "start"
    return "cancel" if row["stop"] else "poll"


async def attached_tables(db: Db, run_id: UUID, job: NotifyJob) -> dict[str, str]:
    """The tables that a `notify` job attaches, as unparsed JSON, by the job that returned each."""
    names = [attachment.job for attachment in job.attach]
    rows = await ATTACHED_TABLES.all(db, run=run_id, names=names) if names else []
    if any(data is None for _, data in rows):
        raise TemplateError(
            f"its tables have more than {LARGEST_ATTACHED >> 20} MiB in all, which is too much "
            "for a message. Attach fewer rows or columns"
        )
    return {name: data.decode() for name, data in rows}
