"""What a route is handed: the api's services, and the workspace and identity of the request."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy import select

from headrace.store.catalog import Versions
from headrace.store.database import Database
from headrace.store.launching import Launcher
from headrace.store.query import Query, given
from headrace.store.tables import workspaces
from headrace.store.vault import Vault
from headrace_api.file_store import FileStore
from headrace_api.problems import not_found
from headrace_api.shelf import Shelf
from headrace_api.waiters import Waiters

WORKSPACE_ID = Query(
    select(workspaces.c.id).where(workspaces.c.name == given("name", workspaces.c.name))
)


@dataclass(frozen=True, slots=True)
class Services:
    database: Database
    vault: Vault
    versions: Versions
    launcher: Launcher
    waiters: Waiters
    files: FileStore


@dataclass(frozen=True, slots=True)
class Caller:
    services: Services
    identity: str
    workspace: int

    @property
    def database(self) -> Database:
        return self.services.database

    @asynccontextmanager
    async def shelf(self, *, changing: bool = False) -> AsyncIterator[Shelf]:
        async with self.database.transaction(snapshot=not changing) as db:
            shelf = Shelf(db, self.services.versions, self.workspace)
            if changing:
                await shelf.lock()
            yield shelf


async def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def caller_of(request: Request, workspace: str) -> Caller:
    services = await services_of(request)
    async with services.database.connection() as db:
        workspace_id = await WORKSPACE_ID.value(db, name=workspace)
    if workspace_id is None:
        raise not_found(f'workspace "{workspace}"')
    return Caller(services, request.user, workspace_id)


TheServices = Annotated[Services, Depends(services_of)]
TheCaller = Annotated[Caller, Depends(caller_of)]
