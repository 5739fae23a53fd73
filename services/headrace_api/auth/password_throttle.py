"""Limits guesses at passwords. They are counted in Postgres, so all replicas agree."""

from datetime import timedelta
from http import HTTPStatus
from math import ceil

from sqlalchemy import case, delete, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.store.audit import Entry
from headrace.store.db.query import Query, given
from headrace.store.tables import NOW, sign_in_tries
from headrace_api.auth.passwords import Passwords
from headrace_api.auth.user_names import fold_case
from headrace_api.http.context import Services
from headrace_api.problems import ApiError

WINDOW = timedelta(minutes=10)
FOR_A_NAME_FROM_AN_ADDRESS = 10
FROM_AN_ADDRESS = 200
FOR_A_NAME = 50  # more than one address gets, so that it cannot lock a user out

_tries = sign_in_tries.c
_key = given("counted", _tries.key)
_is_over = _tries.until < NOW
_first = insert(sign_in_tries).from_select(list(_tries), select(_key, literal(1), NOW + WINDOW))
COUNT = Query(
    _first.on_conflict_do_update(
        index_elements=["key"],
        set_={
            "count": case((_is_over, 1), else_=_tries["count"] + 1),
            "until": case((_is_over, _first.excluded.until), else_=_tries.until),
        },
    ).returning(_tries["count"], _tries.until - NOW)
)
UNCOUNT = Query(update(sign_in_tries).where(_tries.key == _key).values(count=_tries["count"] - 1))
RESET = Query(delete(sign_in_tries).where(_tries.key == _key))


async def check_password(
    services: Services,
    passwords: Passwords,
    entry: Entry,
    name: str,
    stored: str | None,
    typed: str,
) -> bool:
    """A guess is counted before it is checked, so sending many at once gains nothing."""
    sign, address = services.vault.sign, entry.address  # a name may be a mistyped password
    name = fold_case(name)
    limits = {
        sign("address", address): FROM_AN_ADDRESS,
        (both := sign("name and address", name, address)): FOR_A_NAME_FROM_AN_ADDRESS,
        sign("name", name): FOR_A_NAME,
    }
    async with services.database.connection() as db:
        for key, most in limits.items():
            count, left = await COUNT.one(db, counted=key)
            if count > most:
                entry.refused, entry.detail["throttled"] = True, True
                seconds = ceil(left.total_seconds())
                detail = f"too many wrong passwords; try again in {ceil(seconds / 60)} min"
                headers = {"Retry-After": str(seconds)}
                raise ApiError(HTTPStatus.TOO_MANY_REQUESTS, detail, headers=headers)
    if not await passwords.matches(stored, typed):
        return False
    async with services.database.connection() as db:
        for key in limits:
            await (RESET if key == both else UNCOUNT).run(db, counted=key)
    return True
