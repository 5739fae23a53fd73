"""Creates, lists and changes the installation's users, and resets their passwords."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import insert, update

from headrace.definitions.fields import DottedName, Model
from headrace.store.db.query import Db, Query, Row
from headrace.store.tables import tokens, users
from headrace_api.auth.last_admins import require_another_admin, require_another_administrator
from headrace_api.auth.passwords import NewPassword, ThePasswords, random_password
from headrace_api.auth.token_store import revoke_tokens
from headrace_api.auth.user_names import (
    LOCK_USER,
    claim_name,
    require_unused,
    stored_user_name,
    users_with_kind,
)
from headrace_api.http.context import TheGlobalCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains
from headrace_api.permissions.identities import Kind
from headrace_api.permissions.route_roles import Who, needs
from headrace_api.problems import conflict, not_found

router = new_router("users")


class UserView(BaseModel):
    name: str
    kind: Kind
    administrator: bool
    disabled: bool
    created_at: datetime
    signed_in_at: datetime | None


class WithPassword(UserView, use_attribute_docstrings=True):
    password: str | None
    """The one that was made up, if none was given. It is not shown again."""


class Reset(Model):
    password: NewPassword | None = None


class NewUser(Reset):
    name: DottedName
    administrator: bool = False


class UserChange(Model):
    administrator: bool | None = None
    disabled: bool | None = None


@router.get("/users")
@needs(Who.ADMINISTRATOR)
async def list_users(
    caller: TheGlobalCaller, search: Search = "", limit: Limit = PAGE, cursor: str = ""
) -> Page[UserView]:
    found = users_with_kind.where(users.c.name > cursor, contains(search, users.c.name))
    async with caller.database.connection() as db:
        rows = await Query(found.order_by(users.c.name).limit(limit + 1)).all(db)
    return page_of([UserView(**row) for row in rows], limit, lambda user: user.name)


@router.post("/users", status_code=201)
@needs(Who.ADMINISTRATOR, "user.create")
async def create_user(
    caller: TheGlobalCaller, passwords: ThePasswords, body: NewUser
) -> WithPassword:
    password = body.password or random_password()
    stated = {"name": body.name, "administrator": body.administrator}
    new = insert(users).values(password_hash=await passwords.hash(password), **stated)
    caller.entry.target, caller.entry.detail = f"users/{body.name}", stated
    async with caller.change() as db:
        await claim_name(db, body.name)
        await require_unused(db, body.name)
        await Query(new).run(db)
        return WithPassword(
            **await find(db, body.name), password=None if body.password else password
        )


@router.patch("/users/{name}")
@needs(Who.ADMINISTRATOR, "user.change")
async def change_user(caller: TheGlobalCaller, name: str, body: UserChange) -> UserView:
    """Disabling ends the user's sessions and tokens, and no job starts that runs as them."""
    caller.entry.detail = stated = body.model_dump(exclude_none=True)
    async with caller.change() as db:
        user = await find(db, name := await stored_user_name(db, name))
        caller.entry.target = f"users/{name}"
        if body.disabled or body.administrator is False:
            await require_another_administrator(db, name)
            if name == caller.identity:
                raise conflict("that would lock you out; ask another administrator")
        if body.disabled:
            await require_another_admin(db, name)
        if user["issuer"] and body.administrator not in (None, user["administrator"]):
            raise conflict(f'the groups of "{name}" decide whether they are an administrator')
        if stated:
            await Query(update(users).where(users.c.name == name).values(stated)).run(db)
        if body.disabled:
            await revoke_tokens(db, tokens.c.identity == name)
        return UserView(**await find(db, name))


@router.post("/users/{name}/password")
@needs(Who.ADMINISTRATOR, "password.reset")
async def reset_password(
    caller: TheGlobalCaller, passwords: ThePasswords, name: str, body: Reset | None = None
) -> WithPassword:
    """Ends the user's sessions and tokens."""
    chosen = body and body.password
    password = chosen or random_password()
    reset = update(users).values(password_hash=await passwords.hash(password))
    async with caller.change() as db:
        user = await find(db, name := await stored_user_name(db, name))
        caller.entry.target = f"users/{name}/password"
        if user["issuer"]:
            raise conflict(f'"{name}" uses single sign-on, and has no password here')
        await Query(reset.where(users.c.name == name)).run(db)
        await revoke_tokens(db, tokens.c.identity == name)
    return WithPassword(**user, password=None if chosen else password)


async def find(db: Db, name: str) -> Row:
    if not (row := await LOCK_USER.first(db, who=name)):
        raise not_found(f'user "{name}"')
    return row
