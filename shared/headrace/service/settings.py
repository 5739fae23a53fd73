"""Each service's settings, read from `HEADRACE_*` variables and checked at its start."""

from datetime import timedelta
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ByteSize, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from headrace.definitions.fields import Duration

PREFIX = "HEADRACE_"
API_PORT = 8642


class SettingsError(Exception):
    """A variable is missing or wrong."""


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(default=0, ge=0, le=65535)
    log_level: Literal["debug", "info", "warning", "error"] = "info"


class DatabaseSettings(ServiceSettings):
    database_url: SecretStr


class SchedulerSettings(DatabaseSettings):
    broker_url: SecretStr


class StoreSettings(DatabaseSettings):
    key: SecretStr = Field(min_length=32)


class ApiSettings(StoreSettings):
    port: int = Field(default=API_PORT, ge=0, le=65535)
    bootstrap_token: SecretStr = Field(min_length=16)
    files: str | None = None
    largest_file: ByteSize = ByteSize(2 * 1024**3)


class SupervisorSettings(StoreSettings):
    broker_url: SecretStr
    url: str | None = None
    lease: Duration = Field(default=timedelta(seconds=60), ge=timedelta(seconds=2))


class ExecutorSettings(ServiceSettings):
    broker_url: SecretStr
    url: str | None = None
    stop_grace: Duration = timedelta(seconds=5)
    drain_grace: Duration = timedelta(seconds=20)
    slots: int = Field(default=16, ge=1, le=4096)
    python: Path | None = None
    cache: Path | None = None


S = TypeVar("S", bound=BaseSettings)


def read_settings(kind: type[S]) -> S:
    try:
        return kind()
    except ValidationError as error:
        lines = (
            f"{PREFIX}{str(problem['loc'][0]).upper()}: "
            + ("is not set" if problem["type"] == "missing" else problem["msg"])
            for problem in error.errors()
        )
        raise SettingsError("\n".join(lines)) from None
