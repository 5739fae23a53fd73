"""The application that a runner asks Spark to run, and its output."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue

from headrace.definitions.kinds.connection import Connection
from headrace.definitions.sections.spark import Preset, Size


@dataclass(slots=True)
class Application:
    program: Path | str
    """A jar, a Python file, or the name of a module of ours."""
    main_class: str | None = None
    args: list[str] = field(default_factory=list)
    name: str | None = None
    jars: list[Path] = field(default_factory=list)
    modules: list[Path] = field(default_factory=list)
    """Python files and zip archives."""
    code: list[str] = field(default_factory=list)
    """Modules and packages of ours that `program` imports."""
    files: list[Path] = field(default_factory=list)
    """For `SparkFiles.get`, on the driver and the Spark executors."""
    size: Preset | Size | None = None
    conf: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)
    """Settings that the cluster's `conf` may override."""
    hive: Connection | None = None
    queue: str | None = None
    version: str | None = None
    image: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    """The environment of Spark's driver. In cluster mode only its Python sees it."""
    agency: dict[str, str] = field(default_factory=dict)
    """The settings that the workflow's agency gives. `launch` fills it in."""
    payload: JsonValue = None
    """What `channel.payload()` gives. It may hold secrets."""
    folders: list[Path] = field(default_factory=list)
    """Other folders of the job, which a driver on this machine may use."""
    needs_jdbc: list[str] = field(default_factory=list)
    """The dialects without whose JDBC drivers it must not start."""

    @property
    def is_python(self) -> bool:
        return isinstance(self.program, str) or self.program.suffix.lower() == ".py"


@dataclass(frozen=True, slots=True)
class ApplicationOutput:
    """The output of an application that succeeded. Nothing in it is masked yet."""

    sent: list[JsonValue]
    """What it gave to `channel.send`, in order."""
    printed: bytes | None
    """What it last printed between result markers."""


Listener = Callable[[JsonValue], None]
