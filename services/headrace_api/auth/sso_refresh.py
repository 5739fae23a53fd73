"""Rechecks single sign-on users with their provider, so that one who has left loses access."""

from sqlalchemy import Interval, bindparam, exists, null, select, update

from headrace.service.loops import Wakeup, repeat
from headrace.store.audit import Entry
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import NOW, tokens, users
from headrace_api.auth.sso_provider import Claims, Provider, Refresh
from headrace_api.auth.sso_users import (
    REFRESH_TOKEN,
    GroupsOmitted,
    confirm,
    sealed_refresh,
    sync_user,
)
from headrace_api.auth.token_store import revoke_tokens
from headrace_api.http.context import Services
from headrace_api.permissions.identities import token_is_live

LONGEST_PAUSE = 60.0

_due = (
    select(users.c.name)
    .where(
        users.c.refresh_token.is_not(None),
        users.c.checked_at < NOW - bindparam("interval", type_=Interval),
        exists().where(tokens.c.identity == users.c.name, token_is_live),
    )
    .order_by(users.c.checked_at)
    .limit(1)
    .with_for_update(skip_locked=True)
    .correlate(None)
)
# One replica asks, since a provider may take each refresh token only once.
TAKE_DUE = Query(
    update(users)
    .where(users.c.name == _due.scalar_subquery())
    .values(checked_at=NOW)
    .returning(*users.c["name", "refresh_token", "signed_in_at", "administrator"])
)
_named = users.c.name == given("who", users.c.name)
SIGNED_IN_AT = Query(select(users.c.signed_in_at).where(_named).with_for_update())
SAVE = Query(
    update(users).where(_named).values(refresh_token=given("sealed", users.c.refresh_token))
)
SUSPEND = Query(update(users).where(_named).values(refresh_token=null(), confirmed_until=NOW))


class SsoRefresher:
    def __init__(self, services: Services, provider: Provider) -> None:
        self._services, self._provider, self._settings = services, provider, provider.settings

    async def run(self) -> None:
        await repeat("providerchecks", self._turn, Wakeup(), OUTAGES)

    async def _turn(self) -> float:
        interval = min(self._settings.oidc_check_interval, self._settings.session_lifetime / 2)
        async with self._services.database.connection() as db:
            user = await TAKE_DUE.first(db, interval=interval)
        if not user:
            return min(interval.total_seconds() / 2, LONGEST_PAUSE)
        await self._check(user)
        return 0

    async def _check(self, user: Row) -> None:
        name, services = user["name"], self._services
        sealed = services.vault.open(user["refresh_token"], REFRESH_TOKEN, name)
        refresh = Refresh.model_validate_json(sealed)
        renewed = await self._provider.renew(refresh)
        async with services.database.transaction() as db:
            if await has_signed_in_since(db, user):
                return
            if renewed is None:
                await suspend(db, name)
                return
            # Stored before anything else can fail, since the old one may be spent.
            refresh.token = renewed.get("refresh_token") or refresh.token
            await SAVE.run(db, who=name, sealed=sealed_refresh(services, name, refresh))
        claims = await self._provider.claims_in(renewed, refresh)
        if claims or not self._settings.oidc_roles:
            await self._sync_roles(user, claims or refresh.first, refresh)

    async def _sync_roles(self, user: Row, claims: Claims, refresh: Refresh) -> None:
        """Only this confirms a user, or one whose groups cannot be read would keep their roles."""
        async with self._services.database.transaction() as db:
            if await has_signed_in_since(db, user):
                return
            try:
                synced = await sync_user(db, self._services, self._settings, claims)
            except GroupsOmitted as error:
                await suspend(db, user["name"], str(error))
                return
            await confirm(db, self._services, self._settings, user["name"], refresh)
            if synced.roles_changed or synced.detail["administrator"] != user["administrator"]:
                await record(db, user["name"], "user.change", synced.detail)


async def has_signed_in_since(db: Db, user: Row) -> bool:
    return bool(await SIGNED_IN_AT.value(db, who=user["name"]) != user["signed_in_at"])


async def suspend(db: Db, name: str, reason: str = "the provider no longer accepts them") -> None:
    """Personal tokens work again after a sign-in, as the provider's session may only have ended."""
    await SUSPEND.run(db, who=name)
    await revoke_tokens(db, tokens.c.identity == name, tokens.c.workspace_id.is_(None))
    await record(db, name, "user.suspend", {"reason": reason})


async def record(db: Db, name: str, action: str, detail: dict[str, object]) -> None:
    await Entry(target=f"users/{name}", action=action, detail=detail).write(db)
