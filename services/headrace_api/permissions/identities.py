"""Finds a token's owner and their role in a workspace, in one statement."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from sqlalchemy import case, exists, false, func, select, update

from headrace.access.rights import ALL, Rights
from headrace.access.roles import BOOTSTRAP, Role
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.rights import rights_of
from headrace.store.tables import NOW, is_member, members, runs, tokens, users, workspaces
from headrace_api.problems import forbidden

Kind = Literal["bootstrap", "user", "sso", "service"]

USE_NOTED_EVERY = timedelta(minutes=5)

token_is_live = tokens.c.expires_at > NOW
_this = tokens.c.digest == given("presented", tokens.c.digest)
_named = workspaces.c.name == given("workspace", workspaces.c.name)
_stale = func.coalesce(tokens.c.used_at < NOW - USE_NOTED_EVERY, True)
# Where no check was ever recorded, the last sign-in holds for as long as a usual session.
_confirmed_until = func.coalesce(
    users.c.confirmed_until, users.c.signed_in_at + timedelta(hours=12)
)
_started = exists().where(
    runs.c.id == given("run", runs.c.id),
    runs.c.workspace_id == tokens.c.workspace_id,
    runs.c.workflow == tokens.c.workflow,
    runs.c.created_by == tokens.c.identity,
    runs.c.cause == "manual",
)
kind_of_user = case(
    (users.c.name.is_(None), "service"), (users.c.issuer.is_(None), "user"), else_="sso"
)
WORKSPACE = Query(select(workspaces.c.id, workspaces.c.pools).where(_named))
_is_live = token_is_live & users.c.disabled.is_not(True)
_is_confirmed = users.c.issuer.is_(None) | (_confirmed_until > NOW)
_is_member = exists().where(
    members.c.workspace_id == given("place", members.c.workspace_id),
    members.c.name == tokens.c.identity,
    is_member,
)
MAY_STILL_READ = Query(
    select(_is_live & _is_confirmed & (users.c.administrator.is_(True) | _is_member))
    .outerjoin_from(tokens, users, users.c.name == tokens.c.identity)
    .where(tokens.c.id == given("token", tokens.c.id))
)
BEARER = Query(
    select(
        *tokens.c["id", "identity", "workflow", "expires_at"],
        tokens.c.workspace_id.label("token_workspace"),
        tokens.c.role.label("highest"),
        _is_live.label("live"),
        _is_confirmed.label("confirmed"),
        case((tokens.c.workflow.is_(None), false()), else_=_started).label("started_run"),
        kind_of_user.label("kind"),
        users.c.administrator,
        workspaces.c.id.label("workspace_id"),
        workspaces.c.pools,
        *members.c["role", "grants"],
    )
    .select_from(tokens)
    .outerjoin(users, users.c.name == tokens.c.identity)
    .outerjoin(workspaces, _named)
    .outerjoin(
        members, (members.c.workspace_id == workspaces.c.id) & (members.c.name == tokens.c.identity)
    )
    .where(_this)
    .add_cte(update(tokens).where(_this, token_is_live, _stale).values(used_at=NOW).cte("used"))
)
_who = given("who", members.c.name)
ROLE = Query(
    select(
        exists().where(users.c.name == _who, users.c.administrator),
        select(members.c.role)
        .where(members.c.workspace_id == given("place", members.c.workspace_id))
        .where(members.c.name == _who, is_member)
        .scalar_subquery(),
    )
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Identity:
    name: str
    kind: Kind
    administrator: bool
    rights: Rights
    workspace: int | None
    """The one in the request's path, if it exists."""
    role: Role | None
    """In that workspace. None for someone who is not a member."""
    live: bool = True
    confirmed: bool = True
    """False if their sign-on provider has refused them, or has not accepted them for too long."""
    token: int | None = None
    expires_at: datetime | None = None
    token_workspace: int | None = None
    """The only workspace of its token. A session has none."""
    workflow: str | None = None
    """Its token may only start this, and follow the runs that it started."""
    started_run: bool = False
    """The run in the request's path is one of those."""

    @property
    def is_session(self) -> bool:
        return self.token is not None and self.token_workspace is None

    def holds(self, role: Role) -> bool:
        return self.role is not None and self.role.includes(role)

    def require(self, role: Role, what: str = "this") -> None:
        if not self.holds(role):
            raise forbidden(f'{what} needs the role {role}, and "{self.name}" has {self.role}')

    def require_administrator(self, what: str = "this") -> None:
        if not self.administrator:
            raise forbidden(f"{what} needs an administrator of the installation")


def bootstrap_identity(workspace: Row | None) -> Identity:
    return Identity(
        name=BOOTSTRAP,
        kind="bootstrap",
        administrator=True,
        rights=Rights(BOOTSTRAP, [ALL], workspace["pools"] if workspace else None),
        workspace=workspace["id"] if workspace else None,
        role=Role.ADMIN if workspace else None,
    )


async def identity_of_token(
    db: Db, token: str, workspace: str | None, run: UUID | None
) -> Identity | None:
    row = await BEARER.first(db, presented=digest_of(token), workspace=workspace, run=run)
    if row is None:
        return None
    is_there = row["workspace_id"] and row["token_workspace"] in (None, row["workspace_id"])
    grants = [ALL] if row["administrator"] else row["grants"]
    return Identity(
        name=row["identity"],
        kind=row["kind"],
        administrator=bool(row["administrator"]) and row["token_workspace"] is None,
        rights=Rights(row["identity"], grants, row["pools"]),
        workspace=row["workspace_id"],
        role=role_in(row) if is_there else None,
        token=row["id"],
        confirmed=bool(row["confirmed"]),
        **{
            key: row[key]
            for key in ("live", "expires_at", "token_workspace", "workflow", "started_run")
        },
    )


async def identity_of_run(db: Db, workspace: int, name: str) -> Identity:
    """The one that a run's jobs act as, with the role that it has now."""
    rights = await rights_of(db, workspace, name)
    is_administrator, role = await ROLE.one(db, who=name, place=workspace)
    role = Role.ADMIN if is_administrator or name == BOOTSTRAP else role and Role(role)
    return Identity(
        name=name,
        kind="service",
        administrator=False,
        rights=rights,
        workspace=workspace,
        role=None if rights.grants is None else role,
    )


async def token_may_read(db: Db, token: int, workspace: int) -> bool:
    return bool(await MAY_STILL_READ.value(db, token=token, place=workspace))


def role_in(row: Row) -> Role | None:
    """A token never has more than its identity has now."""
    own = Role.ADMIN if row["administrator"] else row["role"]
    return own and min(Role(own), Role(row["highest"] or own), key=lambda role: role.rank)


def digest_of(token: str) -> bytes:
    """It is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode()).digest()
