"""Signs users in with a password, and out again."""

from datetime import datetime

from fastapi import Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import select, update

from headrace.definitions.fields import Model
from headrace.store.audit import Entry
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import NOW, tokens, users
from headrace_api.auth.password_throttle import check_password
from headrace_api.auth.passwords import ThePasswords, TypedPassword
from headrace_api.auth.token_store import issue_token, revoke_tokens
from headrace_api.auth.user_names import stored_user_name
from headrace_api.http.context import TheGlobalCaller, TheServices
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import Who, needs
from headrace_api.problems import unauthorized

WRONG = "the name or the password is wrong"
NO_STORE = {"Cache-Control": "no-store"}

router = new_router("signing in")

_named = users.c.name == given("who", users.c.name)
USER = Query(select(users).where(_named))
# It locks the row, so a user who is disabled or given a new password meanwhile gets no session.
RECORD_SIGN_IN = Query(
    update(users)
    .where(
        _named,
        ~users.c.disabled,
        users.c.password_hash.is_not_distinct_from(given("checked", users.c.password_hash)),
    )
    .values(signed_in_at=NOW)
    .returning(users.c.name)
)


class SingleSignOn(BaseModel):
    name: str
    url: str


class Ways(BaseModel):
    password: bool = True
    sso: SingleSignOn | None


class Credentials(Model):
    name: str = Field(max_length=200)
    password: TypedPassword


class Session(BaseModel):
    token: str
    expires_at: datetime


@router.get("/login")
@needs(Who.ANYONE)
async def list_ways_to_sign_in(request: Request) -> Ways:
    settings = request.app.state.settings
    sso = SingleSignOn(name=settings.oidc_name, url=request.url.path + "/sso")
    return Ways(sso=sso if settings.oidc_issuer else None)


@router.post("/login")
@needs(Who.ANYONE, "login")
async def sign_in(
    services: TheServices,
    passwords: ThePasswords,
    request: Request,
    response: Response,
    body: Credentials,
) -> Session:
    entry: Entry = request["entry"]
    async with services.database.connection() as db:
        name = await stored_user_name(db, body.name.strip())
        user = await USER.first(db, who=name)
    entry.identity = name if user else None  # other text may be a misplaced password
    stored = user["password_hash"] if user and not user["disabled"] else None
    if await check_password(services, passwords, entry, name, stored, body.password):
        async with services.database.transaction() as db:
            if session := await open_session(db, request, name, stored):
                response.headers.update(NO_STORE)
                return session
    raise unauthorized(WRONG)


@router.post("/logout", status_code=204)
@needs(Who.SIGNED_IN, "logout", for_one_workflow=True)
async def sign_out(caller: TheGlobalCaller) -> None:
    """Ends the session. Any other kind of token stays valid."""
    if not caller.who.is_session:
        caller.entry.action = None
        return
    async with caller.change() as db:
        await revoke_tokens(db, tokens.c.id == caller.who.token)


async def open_session(db: Db, request: Request, name: str, checked: str | None) -> Session | None:
    if not await RECORD_SIGN_IN.first(db, who=name, checked=checked):
        return None
    lifetime, entry = request.app.state.settings.session_lifetime, request["entry"]
    token, row = await issue_token(db, lifetime, identity=name, created_by=name)
    entry.identity, entry.token = name, row["id"]
    await entry.write(db)
    return Session(token=token, expires_at=row["expires_at"])
