"""The context that a runner is given, and the result that it returns."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from cachetools import LRUCache, TTLCache
from pydantic import BaseModel, JsonValue, ValidationError

from headrace.broker.checks import CheckResult
from headrace.broker.messages import Assignment, FoundItems, Outcome, Stage, Work
from headrace.definitions.fields import Language
from headrace.definitions.kinds.connection import Connection
from headrace.results.models import Output
from headrace.service.settings import ExecutorSettings
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import POSTGRES
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Response
from headrace_executor.errors import JobError
from headrace_executor.lineage.known_database import MOST_DATABASES, SECONDS_KEPT, KnownDatabase
from headrace_executor.lineage.parser_client import SqlParser
from headrace_executor.lineage.recorder import LineageRecorder
from headrace_executor.output.masking import Masker
from headrace_executor.processes.lifecycle import Processes
from headrace_executor.processes.python_forks.servers import ForkServers
from headrace_executor.processes.warm_commands import WarmCommands
from headrace_executor.runtime.api_client import ApiClient, ApiError
from headrace_executor.runtime.attempt_files import AttemptFiles
from headrace_executor.runtime.code_lines import CodeLines
from headrace_executor.runtime.commit_requests import CommitTracker
from headrace_executor.runtime.dbt_details import DbtDetailShipper
from headrace_executor.runtime.dbt_nodes import DbtNodeRecorder
from headrace_executor.runtime.handover import Handover
from headrace_executor.runtime.idle_sessions import IdleSessions
from headrace_executor.runtime.idle_sparks import IdleSparks
from headrace_executor.runtime.log_shipper import LogShipper
from headrace_executor.snapshots.copies import Copies
from headrace_executor.snapshots.memo import Memo

M = TypeVar("M", bound=BaseModel)

LARGEST_DBT_PARSES = 64 * 1024**2


@dataclass(frozen=True, slots=True)
class Machine:
    """What the attempts of one executor share."""

    settings: ExecutorSettings
    processes: Processes
    start_folder: Path | None = None
    """In a pod's agent: the folder through which the job's container is started."""
    background_tasks: dict[str, asyncio.Task[None]] = field(default_factory=dict)
    """Work that is done once beside the jobs, by name."""
    failed_fetches: dict[str, str] = field(default_factory=dict)
    """The packages that could not be fetched a short while ago, each with the cause."""
    snapshots: Memo = field(default_factory=lambda: Memo(32))
    forks: ForkServers = field(default_factory=ForkServers)
    copies: Copies = field(default_factory=Copies)
    interpreters: Memo = field(default_factory=lambda: Memo(32))
    """The Python that meets each `requires-python`."""
    git_refs: dict[object, str] = field(default_factory=dict)
    """Where the Git tags are that requirements have named."""
    engine_answers: dict[tuple[str, ...], str] = field(default_factory=dict)
    """What podman or docker has said of itself, by the arguments that asked it."""
    warm_commands: WarmCommands = field(default_factory=WarmCommands)
    idle_sessions: IdleSessions = field(default_factory=IdleSessions)
    idle_sparks: IdleSparks[Any] = field(default_factory=IdleSparks)
    sql_parser: SqlParser = field(default_factory=SqlParser)
    known_databases: TTLCache[object, KnownDatabase] = field(
        default_factory=lambda: TTLCache(MOST_DATABASES, SECONDS_KEPT)
    )
    dbt_parses: LRUCache[str, bytes] = field(
        default_factory=lambda: LRUCache(LARGEST_DBT_PARSES, len)
    )


@dataclass(frozen=True, slots=True)
class Result:
    output: Output | None = None
    table: bytes | None = None
    """A Table as JSON, which takes a fraction of the memory of its objects."""
    handle: JsonValue = None
    """Set while the work goes on elsewhere."""
    watermark: JsonValue = None
    """Its `value`, a number or text, and its `notes`. None leaves the old one."""
    stage: Stage | None = None
    """With a handle: how far work that has not started yet has come."""
    retry_after: int = 0
    """With a handle: the least seconds until the next poll."""
    items: FoundItems | None = None
    """Of a job that lists its items: the job goes on with these."""

    def success(self, assignment: Assignment) -> Outcome:
        """The outcome, without the table and logs, which may have to be uploaded."""
        outcome = Outcome(attempt=assignment.attempt, result="succeeded", output=self.output)
        outcome.items = self.items
        if isinstance(self.watermark, dict) and assignment.work:
            outcome.watermark = self.watermark["value"]
            outcome.watermark_notes = cast(dict[str, Any], self.watermark["notes"])
            outcome.watermark_source = assignment.work.watermark_source
        return outcome


class Context:
    def __init__(
        self,
        assignment: Assignment,
        work: Work,
        machine: Machine,
        masker: Masker,
        logs: LogShipper,
        api: ApiClient,
        unwanted: asyncio.Event,
        commits: CommitTracker[Result],
        lineage: LineageRecorder,
        dbt_nodes: DbtNodeRecorder,
        dbt_details: DbtDetailShipper,
    ) -> None:
        self.assignment = assignment
        self.action = assignment.action
        self.retried = assignment.retried
        self.work = work
        self.machine = machine
        self.masker = masker
        self.submit_log = logs.submit
        self.run_log = logs.run
        self.renderer = Renderer(work.scope)
        self.code_lines = CodeLines(str(work.job.get("path") or ""))
        self.handover = Handover(api, assignment)
        self.attempt_files = AttemptFiles(api, assignment)
        self.publish_address = partial(api.put_address, assignment)
        self.report_wait = partial(api.put_wait, assignment)
        self.pin_files = partial(api.pin_files, assignment)
        self.read_file = partial(api.read_file, assignment)
        self.ask_api = partial(api.ask, assignment)
        self.upload = partial(api.upload, assignment)
        self.download = partial(api.download, assignment)
        self.snapshot_listing = partial(api.snapshot_listing, assignment)
        self.snapshot_contents = partial(api.snapshot_contents, assignment)
        self.read_environment = partial(api.read_environment, assignment)
        self.record_environment = partial(api.record_environment, assignment)
        self.seen_marks = partial(api.seen_marks, assignment)
        self.lock_watches: set[str] = set()
        """The connections on which this attempt already watches for lock waits."""
        self.check_results: dict[object, CheckResult] = {}
        """The latest of each check."""
        self.commits = commits
        self.lineage = lineage
        self.dbt_nodes = dbt_nodes
        self.dbt_details = dbt_details
        self._unwanted = unwanted
        masked = (given.text for given in work.scope.params.input.values() if given.masked)
        self._own_secrets = [*work.scope.secrets.values(), *masked]
        masker.add([*work.hidden, *self._own_secrets])

    def workspace_turn(
        self, *, joins: bool, may_idle: bool = False
    ) -> AbstractAsyncContextManager[None]:
        async def tell(reason: str | None) -> None:
            if reason:
                self.submit_log.say(f"It {reason}.")
            with suppress(ApiError):
                await self.report_wait(reason)

        turns, workspace = self.machine.processes.turns, self.work.scope.workspace_id
        return turns.taken(workspace, tell, joins=joins, may_idle=may_idle)

    def job(self, model: type[M]) -> M:
        """The job as it was written."""
        return parse_model(model, self.work.job, "job")

    def rendered(self, job: M, dialect: Dialect = POSTGRES) -> M:
        job = self.renderer.fields(job, dialect)
        self.hide_rendered()
        return job

    def shown(
        self,
        template: str | None,
        rendered: str | None,
        language: Language,
        dialect: Dialect = POSTGRES,
    ) -> str:
        """What a template gave, for the submit log."""
        if template and self.renderer.hidden:
            return self.renderer.shown(template, language, dialect)
        return rendered or ""

    def use_response(self, response: Response) -> Renderer:
        """From now on, templates see this answer as `Response`."""
        self.hide_rendered()
        self.renderer = Renderer(self.work.scope.model_copy(update={"response": response}))
        return self.renderer

    def hide_rendered(self) -> None:
        self.masker.add(self.renderer.hidden)

    def hide_password(self, password: str) -> None:
        """Masks a database's password. Rows keep it, unless the job's own text can hold it."""
        self.masker.add([password])
        if password not in self._own_secrets:
            self.masker.spare_in_data(password)

    def connection(self, name: str) -> Connection:
        if name not in self.work.connections:
            raise JobError(f'the connection "{name}" does not exist')
        connection = parse_model(Connection, self.work.connections[name], "connection")
        self.masker.add(filter(None, (connection.password, connection.token)))
        return connection

    def resource(self, kind: type[M], written: str) -> M:
        """A Cluster, Container, Function or Node, by the text that names it in the job."""
        return parse_model(
            kind, self.work.resources.get(f"{kind.__name__}/{written}"), kind.__name__.lower()
        )

    @asynccontextmanager
    async def while_wanted(self) -> AsyncIterator[None]:
        """Ends a long step of a poll with TimeoutError at a stop, since a stop cancels no poll."""

        async def end() -> None:
            await self._unwanted.wait()
            limit.reschedule(0)

        async with asyncio.timeout(None) as limit:
            ending = asyncio.create_task(end())
            try:
                yield
            finally:
                ending.cancel()


def parse_model(model: type[M], data: object, noun: str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise JobError(
            f"this executor cannot read the {noun} ({place}: {problem['msg']}). "
            "Is it older than the api?"
        ) from None
