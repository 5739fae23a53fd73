"""Tells callers who they are and which roles they have, and changes their own password."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Select, literal, select, update

from headrace.access.rights import ALL
from headrace.access.roles import Role
from headrace.definitions.fields import Model
from headrace.store.db.query import Query
from headrace.store.tables import is_member, members, tokens, users, workspaces
from headrace_api.auth.password_throttle import check_password
from headrace_api.auth.passwords import NewPassword, ThePasswords, TypedPassword
from headrace_api.auth.sessions import USER
from headrace_api.auth.token_store import revoke_tokens
from headrace_api.http.context import TheGlobalCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.identities import Identity, Kind, role_in
from headrace_api.permissions.route_roles import Who, needs
from headrace_api.problems import forbidden

router = new_router("signing in")


class Membership(BaseModel):
    name: str
    role: Role
    grants: list[str]


class Me(BaseModel, use_attribute_docstrings=True):
    name: str
    kind: Kind
    administrator: bool
    """Of the installation."""
    expires_at: datetime | None
    workflow: str | None
    """The token may only start this one."""
    workspaces: list[Membership]


class PasswordChange(Model):
    current: TypedPassword
    new: NewPassword


def workspaces_of(who: Identity) -> Select[*tuple[Any, ...]]:
    """By name, each with what `role_in` needs."""
    is_administrator = select(users.c.administrator).where(users.c.name == who.name)
    highest = select(tokens.c.role).where(tokens.c.id == who.token)
    administrator = literal(who.administrator) | is_administrator.scalar_subquery()
    found = (
        select(
            *workspaces.c["name", "created_at"],
            *members.c["role", "grants"],
            administrator.label("administrator"),
            highest.scalar_subquery().label("highest"),
        )
        .outerjoin(
            members, (members.c.workspace_id == workspaces.c.id) & (members.c.name == who.name)
        )
        .where(administrator | is_member)
        .order_by(workspaces.c.name)
    )
    return found.where(workspaces.c.id == who.token_workspace) if who.token_workspace else found


@router.get("/me")
@needs(Who.SIGNED_IN, for_one_workflow=True)
async def read_me(caller: TheGlobalCaller) -> Me:
    who = caller.who
    async with caller.database.connection() as db:
        rows = await Query(workspaces_of(who)).all(db)
    return Me(
        name=who.name,
        kind=who.kind,
        administrator=who.administrator,
        expires_at=who.expires_at,
        workflow=who.workflow,
        workspaces=[
            Membership(
                name=row["name"],
                role=role_in(row),
                grants=[ALL] if row["administrator"] else row["grants"],
            )
            for row in rows
        ],
    )


@router.put("/me/password", status_code=204)
@needs(Who.SIGNED_IN, "password.change")
async def change_password(
    caller: TheGlobalCaller, passwords: ThePasswords, body: PasswordChange
) -> None:
    """Ends the user's other sessions."""
    who = caller.who
    if who.kind != "user" or not who.is_session:
        raise forbidden("only a user who has signed in with a password can change it")
    async with caller.database.connection() as db:
        stored = (await USER.one(db, who=who.name))["password_hash"]
    wrong = forbidden("the current password is wrong")
    if not await check_password(
        caller.services, passwords, caller.entry, who.name, stored, body.current
    ):
        raise wrong
    change = (
        update(users)
        .where(users.c.name == who.name, users.c.password_hash == stored)  # not reset meanwhile
        .values(password_hash=await passwords.hash(body.new))
    )
    async with caller.change() as db:
        if not await Query(change.returning(users.c.name)).first(db):
            raise wrong
        is_other = tokens.c.workspace_id.is_(None) & (tokens.c.id != who.token)
        await revoke_tokens(db, tokens.c.identity == who.name, is_other)
