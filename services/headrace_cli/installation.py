"""Finds an installation's database, key and files, for the commands that bypass the api."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import asyncpg
from typer import Option

from headrace.client.errors import HeadraceError, Misuse
from headrace.local_stack import Stack, default_data, read_stack
from headrace.store.db.connection import connect
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Db
from headrace_stack.data_folder import load_state
from headrace_stack.errors import StackError

Data = Annotated[
    Path | None,
    Option(
        metavar="DIR", help="The folder of `headrace up`. Default: HEADRACE_DATA, else its own."
    ),
]


@dataclass(frozen=True, slots=True)
class Installation:
    database_url: str = field(repr=False)
    key: str | None = field(repr=False)
    files: str | None
    stack: Stack | None = field(default=None, repr=False)


def data_folder(given: Path | None) -> Path:
    return (given or default_data()).expanduser().resolve()


def find_installation(given: Path | None) -> Installation | None:
    """The stack that runs on the folder, unless the variables name another database."""
    url, key, files = (
        os.environ.get(f"HEADRACE_{name}") or None for name in ("DATABASE_URL", "KEY", "FILES")
    )
    data = data_folder(given)
    try:
        stack = read_stack(data)
        if stack and (given or url in (None, stack["database_url"])):
            files = files or str(data / "files")
            return Installation(stack["database_url"], key or load_state(data).key, files, stack)
    except StackError as error:
        raise HeadraceError(str(error)) from None
    except PermissionError:
        if given or not url:
            raise Misuse(f"{data} is another user's. Run this as that user") from None
    return Installation(url, key, files) if url and not given else None


@asynccontextmanager
async def connected(url: str) -> AsyncIterator[Db]:
    try:
        db = await connect(url)
    except (*OUTAGES, asyncpg.PostgresError, ValueError) as error:
        # What is said of a malformed URL may quote it, password and all.
        may_quote = type(error) in (ValueError, asyncpg.ClientConfigurationError)
        cause = "its URL cannot be used" if may_quote else str(error)
        raise HeadraceError(f"cannot reach Postgres: {cause or 'it does not answer'}") from None
    try:
        yield db
    except (*OUTAGES, asyncpg.PostgresError) as error:
        if isinstance(error, OSError) and not db.is_closed():
            raise
        raise HeadraceError(f"Postgres failed: {error}") from None
    finally:
        db.terminate()
