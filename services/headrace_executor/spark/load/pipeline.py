"""One load on Spark: where its driver runs, and how its rows reach the target."""

import asyncio
import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.sync import SyncJob
from headrace.results.models import Output
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.spark_access import spark_session_name
from headrace_executor.errors import JobError
from headrace_executor.loading.load import load
from headrace_executor.loading.sessions import Ends, open_ends
from headrace_executor.loading.transfer import counted
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.application import Application
from headrace_executor.spark.launch import Prepare, has_remote_drivers, launch, launch_here
from headrace_executor.spark.load import jdbc
from headrace_executor.spark.load.application import application_for, cluster_of, facts_of
from headrace_executor.spark.load.destinations import create_relay, destination_of
from headrace_executor.spark.load.layout import Layout
from headrace_executor.spark.load.origins import Locate, Origin
from headrace_executor.spark.load.pipe import piped
from headrace_executor.spark.load.relay_load import clear_away, load_relayed
from headrace_executor.spark.load.spark_rows import SparkRows
from headrace_executor.waits import uninterrupted


class SparkLoad:
    """In cluster mode its handle holds `application`, then `rows`, and then perhaps `error`.

    Each is on record before the step that counts on it, so a poll that is repeated does no harm.
    """

    def __init__(self, context: Context, job: LoadJob) -> None:
        self._context, self._job = context, job
        self._cluster = cluster_of(context, job)

    async def start(self, locate: Locate) -> Result:
        context, job = self._context, self._job
        is_remote = has_remote_drivers(self._cluster)
        destination = await destination_of(context, job, may_relay=is_remote)
        if "relay" in destination.remote and context.work.supersedes:
            await clear_away(context, job)
        layout = Layout(context, job, destination)
        target = destination.remote
        async with (
            context.machine.processes.workplaces.holding("rows", None) as folder,
            open_ends(context, job, into_hive="hive" in target) as ends,
        ):
            origin = await locate(layout, folder, ends)
            await ends.close_source()
            payload = {"columns": layout.columns, "first_input": layout.first_input}
            payload["source"] = origin.source
            if not (is_remote and target and "file" not in origin.source):
                if is_remote:
                    context.submit_log.say(
                        "Only the executor reaches one end, so the driver runs here."
                    )
                try:
                    return await self._run_here(payload, origin, target, folder / "pipe", ends)
                except BaseException:
                    if "jdbc" in origin.source:
                        await uninterrupted(self._end_reads())
                    raise
        state = {"watermark": origin.watermark, "relayed": "relay" in target}
        try:
            if "relay" in target:
                await create_relay(context, job)
            return await self._watch(state, self._preparer(payload | {"target": target}))
        except asyncio.CancelledError:
            await uninterrupted(self._abandon(state))
            raise

    async def follow(self) -> Result:
        context, job = self._context, self._job
        state = context.work.handle
        assert isinstance(state, dict)
        if "application" in state:
            # A copy, since an executor that is shut down hands back the grant's own handle.
            context.work = context.work.model_copy(update={"handle": state["application"]})
            return await self._watch(state, self._preparer({}))
        if context.action == "cancel" or "error" in state:
            await clear_away(context, job)
            if context.action == "cancel":
                return Result()
            raise JobError(str(state["error"]))
        try:
            async with context.while_wanted():
                watermark = await load_relayed(context, job, state["watermark"])
        except TimeoutError:
            return Result(handle=state)
        except JobError as error:
            return Result(handle={"error": context.masker.text(str(error))})
        await clear_away(context, job)
        return self._loaded(state["rows"], watermark)

    def _preparer(self, payload: dict[str, Any], *folders: Path) -> Prepare:
        async def prepare(folder: Path) -> Application:
            application = await application_for(self._context, self._job, folder, payload)
            application.folders += folders
            return application

        return prepare

    async def _run_here(
        self,
        payload: dict[str, Any],
        origin: Origin,
        target: dict[str, Any],
        pipe: Path,
        ends: Ends,
    ) -> Result:
        context = self._context

        async def drive(target: dict[str, Any]) -> dict[str, Any]:
            prepare = self._preparer(payload | {"target": target}, pipe.parent)
            return facts_of(context, await launch_here(context, self._cluster, prepare))

        if "hive" in target:
            if not self._job.deletes:
                await context.commits.ask_with_no_database("Hive has no transactions")
            return self._loaded((await drive(target))["rows"], None)
        async with piped(
            pipe, context.machine.processes.user, drive({"pipe": str(pipe)})
        ) as chunks:
            arrival = SparkRows(chunks, origin.place)
            await arrival.open()
            arrival.watermark = first_of(origin.watermark, arrival.watermark)
            columns = arrival.mappings(self._job)
            return await load(context, self._job, arrival, await ends.target(), columns=columns)

    async def _watch(self, state: dict[str, Any], prepare: Prepare) -> Result:
        context = self._context
        try:
            ending = await launch(context, self._cluster, prepare)
            if isinstance(ending, Result):
                if ending.handle is not None:
                    return replace(ending, handle=state | {"application": ending.handle})
                await self._abandon(state)
                return ending
            facts = facts_of(context, ending)
        except JobError:
            await self._abandon(state)
            raise
        watermark = first_of(state["watermark"], facts["watermark"])
        if state["relayed"]:
            return Result(handle={"rows": facts["rows"], "watermark": watermark})
        return self._loaded(facts["rows"], watermark)

    def _loaded(self, rows: JsonValue, watermark: JsonValue) -> Result:
        assert isinstance(rows, int)
        self._context.run_log.say(f"The load of {counted(rows)} has ended")
        return Result(Output(value=rows), watermark=watermark)

    async def _abandon(self, state: dict[str, Any]) -> None:
        await self._end_reads()
        if state["relayed"]:
            await clear_away(self._context, self._job)

    async def _end_reads(self) -> None:
        """A server may go on with the query of a Spark task that is gone."""
        context, job = self._context, self._job
        if isinstance(job, SyncJob) and jdbc.may_read(context.connection(job.source.connection)):
            with contextlib.suppress(JobError, DatabaseError):
                async with open_session(context, job.source.connection) as session:
                    await session.end_others([spark_session_name(context.work.name)])


def first_of(watermark: JsonValue, other: JsonValue) -> JsonValue:
    return other if watermark is None else watermark
