"""Creates, lists and revokes tokens for programs. Each works in one workspace."""

from datetime import UTC, datetime, timedelta

from fastapi import Response
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, select

from headrace.access.rights import ALL
from headrace.access.roles import Role
from headrace.definitions.fields import DottedName, Duration, Model, Name
from headrace.store.db.query import Query
from headrace.store.tables import tokens
from headrace_api.auth.members import member_named, put_member
from headrace_api.auth.sessions import NO_STORE
from headrace_api.auth.token_store import issue_token, revoke_tokens
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Id, IdCursor, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains
from headrace_api.permissions.identities import token_is_live
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import conflict, forbidden, invalid, not_found

LIFETIME = timedelta(days=90)
LONGEST_LIFETIME = timedelta(days=730)

router = new_router("tokens")


class TokenRequest(Model):
    name: DottedName
    """Of the service that it acts as, which is created if need be. Or a personal token's label."""
    personal: bool = False
    """It acts as you, and needs no admin."""
    role: Role | None = None
    """The most that it may do. Unless given: `trigger` with a `workflow`, else `viewer`."""
    workflow: Name | None = None
    """It may only start this one, and follow the runs that it started."""
    expires_in: Duration = Field(default=LIFETIME, ge=timedelta(seconds=1), le=LONGEST_LIFETIME)


class TokenView(BaseModel):
    id: int
    name: str
    identity: str
    role: Role
    workflow: str | None
    created_by: str
    created_at: datetime
    expires_at: datetime
    used_at: datetime | None


class NewToken(TokenView, use_attribute_docstrings=True):
    token: str
    """It is not shown again."""


@router.get("/tokens")
@needs(Role.VIEWER)
async def list_tokens(
    caller: TheCaller, search: Search = "", limit: Limit = PAGE, cursor: IdCursor = None
) -> Page[TokenView]:
    """Those that are valid, newest first: your own or, for an admin, all."""
    found = select(tokens).where(token_is_live, *visible_tokens(caller))
    found = found.where(contains(search, tokens.c.name, tokens.c.identity))
    if cursor:
        found = found.where(tokens.c.id < cursor)
    async with caller.database.connection() as db:
        rows = await Query(found.order_by(tokens.c.id.desc()).limit(limit + 1)).all(db)
    return page_of([TokenView(**row) for row in rows], limit, lambda token: token.id)


@router.post("/tokens", status_code=201)
@needs(Role.VIEWER, "token.create")
async def create_token(caller: TheCaller, body: TokenRequest, response: Response) -> NewToken:
    """A service's token needs an admin. One that a token makes expires no later than that one."""
    who, lifetime = caller.who, body.expires_in
    role = body.role or (Role.TRIGGER if body.workflow else Role.VIEWER)
    if body.workflow and role is not Role.TRIGGER:
        raise invalid(["role: a token for one workflow has the role trigger"])
    if not body.personal:
        who.require(Role.ADMIN, "a token for a service, unlike a personal one,")
    elif not who.is_session:
        raise forbidden("a personal token is made by a user who has signed in, not by a token")
    who.require(role, f"a token with the role {role}")
    if who.expires_at and not who.is_session:
        lifetime = min(lifetime, who.expires_at - datetime.now(UTC))
    async with caller.definition_store(changing=True) as store:
        if body.workflow:
            await store.row(("Workflow", body.workflow))
        if not body.personal:
            await ensure_service(store, body.name, role)
        token, row = await issue_token(
            store.db,
            lifetime,
            identity=who.name if body.personal else body.name,
            workspace_id=caller.workspace,
            name=body.name,
            role=role,
            workflow=body.workflow,
            created_by=who.name,
        )
        caller.entry.target = f"tokens/{row['id']}"
        caller.entry.detail = {
            key: row[key] for key in ("identity", "role", "workflow") if row[key]
        }
    response.headers.update(NO_STORE)
    return NewToken(**row, token=token)


@router.delete("/tokens/{token}", status_code=204)
@needs(Role.VIEWER, "token.revoke")
async def revoke_token(caller: TheCaller, token: Id) -> None:
    """The next request with it is refused, on every replica."""
    async with caller.change() as db:
        if not (rows := await revoke_tokens(db, tokens.c.id == token, *visible_tokens(caller))):
            raise not_found(f"token {token}")
        caller.entry.detail = {"identity": rows[0]["identity"]}


def visible_tokens(caller: Caller) -> list[ColumnElement[bool]]:
    who, reach = caller.who, [tokens.c.workspace_id == caller.workspace]
    if not who.holds(Role.ADMIN):
        reach.append(tokens.c.identity == who.name if who.is_session else tokens.c.id == who.token)
    return reach


async def ensure_service(store: DefinitionStore, name: str, role: Role) -> None:
    if not (service := await member_named(store, name, service=True)):
        await put_member(store, name, role, [ALL])
    elif not Role(service["role"]).includes(role):
        raise conflict(
            f'service "{name}" has the role {service["role"]}, so its token cannot have {role}. '
            f"Raise it first: `headrace member set {name} --role {role}`"
        )
