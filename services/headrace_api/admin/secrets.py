"""Sets, lists and deletes secrets. No route returns a secret's value."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import delete, select

from headrace.access.roles import Role
from headrace.definitions.fields import SEALED_PREFIX, DottedName, Model, Text
from headrace.store.crypto.secrets import write_secrets
from headrace.store.db.query import Query, given
from headrace.store.tables import secrets
from headrace_api.definition_store.edit_permissions import require_unlimited
from headrace_api.definition_store.lineage.update import update_lineage
from headrace_api.definition_store.validation import require_unused
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid, not_found

LONGEST_SECRET = 65_536

router = new_router("secrets")

_users_own = (
    secrets.c.workspace_id == given("workspace", secrets.c.workspace_id),
    ~secrets.c.name.startswith(SEALED_PREFIX),
)
_name = given("name", secrets.c.name)
_listed = select(secrets.c.name, secrets.c.updated_at).where(*_users_own)
ONE = Query(_listed.where(secrets.c.name == _name))
DELETE = Query(
    delete(secrets).where(*_users_own, secrets.c.name == _name).returning(secrets.c.name)
)


class SecretValue(Model):
    value: Text = Field(max_length=LONGEST_SECRET)


class Secret(BaseModel):
    name: str
    updated_at: datetime


@router.get("/secrets")
@needs(Role.VIEWER)
async def list_secrets(
    caller: TheCaller, search: Search = "", limit: Limit = PAGE, cursor: str = ""
) -> Page[Secret]:
    found = _listed.where(secrets.c.name > cursor, contains(search, secrets.c.name))
    query = Query(found.order_by(secrets.c.name).limit(limit + 1))
    async with caller.database.connection() as db:
        rows = await query.all(db, workspace=caller.workspace)
    return page_of([Secret(**row) for row in rows], limit, lambda secret: secret.name)


@router.get("/secrets/{name}")
@needs(Role.VIEWER)
async def read_secret(caller: TheCaller, name: str) -> Secret:
    async with caller.database.connection() as db:
        row = await ONE.first(db, workspace=caller.workspace, name=name)
    if not row:
        raise not_found(f'secret "{name}"')
    return Secret(**row)


@router.put("/secrets/{name}")
@needs(Role.EDITOR, "secret.put")
async def put_secret(caller: TheCaller, name: DottedName, body: SecretValue) -> Secret:
    if name.startswith(SEALED_PREFIX):
        raise invalid(
            [f'names that start with "{SEALED_PREFIX}" are for passwords written in place']
        )
    require_unlimited(caller.who, f'secret "{name}"')
    vault = caller.services.vault
    async with caller.definition_store(changing=True) as store:
        await write_secrets(store.db, vault, caller.workspace, {name: body.value})
        # It may say where a connection leads.
        users = await store.mentioning([("Secret", name)])
        placing = [row["id"] for row in users if row["kind"] in ("Connection", "Workspace")]
        await update_lineage(store, vault, placing)
    return await read_secret(caller, name)


@router.delete("/secrets/{name}", status_code=204)
@needs(Role.EDITOR, "secret.delete")
async def delete_secret(caller: TheCaller, name: str) -> None:
    """Refused while a definition uses it."""
    require_unlimited(caller.who, f'secret "{name}"')
    async with caller.definition_store(changing=True) as store:
        if not await DELETE.first(store.db, workspace=caller.workspace, name=name):
            raise not_found(f'secret "{name}"')
        await require_unused(store, [("Secret", name)])
