"""What every job has, whatever its type."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from headrace.definitions.artifact_patterns import pattern_fault
from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import (
    LARGEST_COUNT,
    NAME,
    DottedName,
    Duration,
    Language,
    Model,
    Name,
    PollInterval,
    Text,
    Texts,
    VariableName,
    as_list,
)
from headrace.definitions.hints import Hint, Names
from headrace.definitions.problems import Path, quoted
from headrace.definitions.relative_paths import NOT_READ, CodePath
from headrace.definitions.sections.image import IMAGE_ADVICE, Cores, MemoryLimit, parse_image_name
from headrace.definitions.sections.stated_lineage import StatedLineage
from headrace.definitions.template_fields import is_plain
from headrace.definitions.unquoted import as_items
from headrace.definitions.url_schemes import DATABASE
from headrace.definitions.uses import Use

DEFAULT_TIMEOUT = timedelta(hours=6)
MOST_ITEMS = 100_000
LISTED_ITEMS_AT_ONCE = 4
LIST = r"(?s)\s*\[.*\]\s*"

When = Literal["succeeded", "failed", "none_failed", "finished"]


def valid_items(items: object) -> object:
    if isinstance(items, list):
        if len(items) > MOST_ITEMS:
            raise ValueError(f"has more than {MOST_ITEMS:,} items, which is the limit")
        return as_items(items)
    if isinstance(items, str):
        return str(items)
    if items is None:
        return None
    raise ValueError("must be a list, or an expression that gives one")


def valid_use(use: str) -> str:
    name, at, version = use.partition("@")
    if not NAME.fullmatch(name) or (at and not re.fullmatch(r"[1-9][0-9]{0,8}", version)):
        raise ValueError(
            "must be the name of a script, such as cleanup, or cleanup@3 for a version"
        )
    return use


class Retry(Model):
    """How a failed attempt is retried. With retries, work may be done more than once."""

    max: int = Field(ge=0, le=10_000)
    """How many more attempts may follow the first."""
    interval: Duration = timedelta(0)
    """The wait before the second attempt."""
    backoff: float = Field(default=1, ge=1, le=100, allow_inf_nan=False)
    """Each wait is this many times the one before."""
    max_interval: Duration | None = None
    """The longest wait."""
    on_timeout: bool = True
    """Whether an attempt that timed out is retried."""


class Job(Model):
    """The keys that every job has, whatever its type."""

    returns_table: ClassVar[bool] = False
    has_runner: ClassVar[bool] = True
    """False if the supervisor does it, and no executor."""
    only_waits: ClassVar[bool] = False
    """It does no work, so it stops at once, and its time counts as waiting."""
    uses_agency: ClassVar[bool] = False
    """It is given the S3 keys of its workflow's `agency`."""
    runs_project_code: ClassVar[bool] = False
    """In a project it starts in the snapshot, so a change of any file there concerns it."""
    opens_sessions: ClassVar[bool] = False
    """An attempt that is lost may leave a session in a database, which has to be ended."""
    params_advice: ClassVar[str] = "Move them to the workflow's params"

    name: Name
    """A name that is unique in the workflow."""
    type: str
    """The kind of work. Each type has more keys of its own."""
    description: Text | None = None
    after: Annotated[list[Name], BeforeValidator(as_list), Names("Job"), Hint.MAIN] = []
    """The jobs that must end first."""
    when: When = "succeeded"
    """How the jobs in `after` must have ended for this job to run."""
    if_: Annotated[Text | None, Language.CONDITION] = Field(default=None, alias="if")
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: Annotated[Text | None, Language.CONDITION] = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Annotated[
        list[JsonValue] | str | None, BeforeValidator(valid_items), Language.JSON
    ] = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = Field(default=None, ge=1, le=LARGEST_COUNT)
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all
    items, or 4 tables."""
    optional: bool = False
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: Duration | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: PollInterval | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: Annotated[Text, Language.NAME] = "default"
    """The pool of executors that may run the job."""
    params: Annotated[dict[DottedName, Text], Language.TEXT] = {}
    """Values for the parameters of the script that it uses, or the workflow that it runs."""

    @property
    def may_return_table(self) -> bool:
        return self.returns_table

    @property
    def lists_items(self) -> bool:
        """An attempt of its own finds its items, in place of `for_each`."""
        return False

    @property
    def has_items(self) -> bool:
        return self.for_each is not None or self.lists_items

    @property
    def items_at_once(self) -> int | None:
        return self.max_parallel or (LISTED_ITEMS_AT_ONCE if self.lists_items else None)

    @property
    def passed_tables(self) -> dict[Path, str]:
        """The jobs whose whole tables are among its values, by the place of each."""
        return {}

    @property
    def stored_script(self) -> str | None:
        """The Script that it runs: `NAME`, or `NAME@VERSION`."""
        return None

    @property
    def child_workflow(self) -> str | None:
        """The workflow that it starts a run of."""
        return None

    @property
    def needed_run(self) -> tuple[str, timedelta | None] | None:
        """A workflow whose run must end first, and that run's offset. A child run has none."""
        return (self.child_workflow, None) if self.child_workflow else None

    @property
    def needed_job(self) -> str | None:
        """If only this job of the `needed_run` must end first."""
        return None

    @property
    def target_connection(self) -> str | None:
        """The Connection that it loads into."""
        return None

    @property
    def replaces_rows(self) -> bool:
        """Running it twice then adds nothing, and it must wait for the other loads of its table."""
        return False

    @property
    def has_default_timeout(self) -> bool:
        return True

    def connection_names(self) -> list[str]:
        return [use.written for use in self.uses() if use.kind == "Connection"]

    def implied_uses(self, urls: Iterable[str]) -> list[Use]:
        """What it turns out to need besides its `uses`, once its connections' URLs are known."""
        return []

    def check(self, checker: Checker) -> None:
        """Refuses keys that do not fit together. A type adds its own rules after these."""
        if self.when != "succeeded" and not self.after and checker.was_read("after"):
            message = f'has "when: {self.when}" but no "after"'
            checker.refuse(("when",), message, 'List in "after" the jobs that it is about')
        if self.max_parallel and not self.has_items and checker.was_read("for_each", "source"):
            advice = 'To limit the jobs of a run, set "max_active_jobs" on the workflow'
            checker.refuse(("max_parallel",), 'has "max_parallel" but no "for_each"', advice)
        items = self.for_each
        if isinstance(items, str) and is_plain(items) and not re.fullmatch(LIST, items):
            advice = "Write a list such as [a, b], or an expression that gives one"
            checker.refuse(("for_each",), 'has a "for_each" that is not a list', advice)
        if is_plain(self.pool) and not NAME.fullmatch(self.pool):
            message = f"has the pool {quoted(self.pool)}, which is no name"
            checker.refuse(("pool",), message, "A name has 1 to 64 letters, digits, - and _")
        takes_params = self.stored_script or self.child_workflow
        if self.params and not takes_params and checker.was_read("use", "type"):
            message = 'has "params", but uses no stored script and runs no workflow'
            checker.refuse(("params",), message, self.params_advice)


class ScriptedJob(StatedLineage, Job):
    """A job whose code is written in place, read from a file or stored as a Script."""

    code_key: ClassVar[str] = "script"
    """The key that holds its code."""
    script_language: ClassVar[str]
    """The `language` of the Scripts that it can use."""

    use: Annotated[Annotated[Text, AfterValidator(valid_use)] | None, Names("Script")] = None
    """A stored script: `NAME`, or `NAME@VERSION`."""
    path: CodePath | None = None
    """The file that holds the code, which `headrace apply` reads. It starts from the project's
    folder, or else from this file's."""

    @property
    def stored_script(self) -> str | None:
        return self.use

    def check(self, checker: Checker) -> None:
        super().check(checker)
        self.check_code(checker)

    def check_code(self, checker: Checker) -> None:
        key, code = self.code_key, getattr(self, self.code_key)
        if self.use is not None:
            if code is not None or self.path:
                message = f'has both "{"path" if self.path else key}" and "use"'
                checker.refuse(("use",), message, "Keep one of them")
            checker.require_script_language(("use",), self.script_language)
        elif code is None and self.path:
            checker.refuse(("path",), f'has "path" but no "{key}"', NOT_READ.format(key=key))
        elif code is None and checker.was_read(key, "use", "path"):
            checker.refuse((), f'needs "{key}", "path", or "use" with the name of a stored script')
        elif code is not None and not code.strip():
            checker.refuse((key,), f'has an empty "{key}"', "Indent its lines under the key")


class ProcessJob(ScriptedJob):
    """A job that starts a process."""

    uses_agency = runs_project_code = True

    args: Annotated[Texts, Language.TEXT] = []
    """The script's arguments. Each item is one argument, whatever it holds."""
    env: Annotated[dict[VariableName, Text], Language.TEXT] = {}
    """Environment variables."""
    stdin: Annotated[Text | None, Language.TEXT, Hint.LINES] = None
    """The script's standard input, such as answers to its prompts, one on each line."""
    files: Annotated[Texts, Language.FILE] = []
    """Uploaded files, groups of them, or s3:// or sftp:// paths, to put in the working folder."""
    artifacts: Annotated[Texts, Language.TEXT] = []
    """The files that it writes and keeps, such as `out/*.csv`. Script jobs downstream
    [get them](artifacts.md) at the same paths."""
    connections: Annotated[dict[VariableName, Text], Language.NAME, Names("Connection")] = {}
    """Environment variables, each with the name of the Connection whose URL it gets."""
    install_env: Annotated[dict[VariableName, Text], Language.REQUIREMENT] = {}
    """Environment variables for the installer of its Python packages, such as an index's login."""
    node: Annotated[Text | None, Language.NAME, Names("Node")] = None
    """The Node to run on, over SSH. Default: the executor's own machine."""
    image: Annotated[Text | None, Language.NAME] = None
    """The container image to run in, such as `python:3.12`."""
    cluster: Annotated[Text | None, Language.NAME, Names("Cluster")] = None
    """The Kubernetes Cluster on which `image` runs, as a pod. Default: it runs on the executor's
    machine, with podman or docker."""
    cpu: Cores | None = None
    """With `image`: how many cores it may use, such as `2` or `0.5`."""
    memory: MemoryLimit | None = None
    """With `image`: how much memory it may use, such as `4g`."""

    def check(self, checker: Checker) -> None:
        super().check(checker)
        for index, pattern in enumerate(self.artifacts):
            if fault := pattern_fault(pattern):
                advice = "Name files or folders within it, such as out/*.csv"
                message = f"has the artifact {quoted(pattern)}, which {fault}"
                checker.refuse(("artifacts", index), message, advice)
        for variable in (each for each in self.connections if each in self.env):
            message = f'sets {variable} in both "env" and "connections"'
            checker.refuse(("connections", variable), message, "Keep one of them")
        self._check_image(checker)

    def _check_image(self, checker: Checker) -> None:
        if self.image is None:
            for key in ("cluster", "cpu", "memory") if checker.was_read("image") else ():
                if getattr(self, key) is not None:
                    advice = 'It is for a job in a container. Add "image", or remove it'
                    checker.refuse((key,), f'has "{key}" but no "image"', advice)
            return
        if is_plain(self.image) and not parse_image_name(self.image):
            message = f"has the image {quoted(self.image)}, which is no image's name"
            checker.refuse(("image",), message, IMAGE_ADVICE)
        if self.node is not None:
            advice = "To run an image on that machine, start an executor there, in its own pool"
            checker.refuse(("image",), 'has both "image" and "node"', advice)
        if self.cluster is not None:
            checker.require_kubernetes(("cluster",), self.cluster)


class DatabaseJob(ScriptedJob):
    """A job that sends statements to a database."""

    opens_sessions = True
    code_key = script_language = "sql"

    connection: Annotated[Text, Language.NAME, Names("Connection")]
    """The Connection to the database."""
    sql: Annotated[Text | None, Language.SQL, Hint.MAIN] = None
    """The SQL statements. Leave them out if you set `path` or `use`."""
    transaction: bool | None = None
    """Whether the script runs in one transaction. Default: yes, if its statements allow that."""

    def check(self, checker: Checker) -> None:
        super().check(checker)
        checker.require_scheme(("connection",), self.connection, DATABASE)
