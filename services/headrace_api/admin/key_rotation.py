"""Rotates the key: encrypts with HEADRACE_KEY all that HEADRACE_SECOND_KEY encrypted.

Each value is replaced only if it is unchanged, in a statement of its own, and one that is done is
passed over. So this goes on beside all other work, and can be cut off and begun again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Column, ColumnElement, Text, cast, exists, select, tuple_, update

from headrace.runs.events import Rerun
from headrace.store.alerts import TEST
from headrace.store.crypto.keys import is_in_use, retire_second_key
from headrace.store.crypto.run_input import open_input, seal_input, sealed_parts
from headrace.store.crypto.vault import Vault
from headrace.store.db.database import Database
from headrace.store.db.query import Query, Row, given
from headrace.store.tables import (
    alerts,
    attempts,
    command_is_pending,
    commands,
    handovers,
    runs,
    secrets,
    users,
    watches,
)
from headrace.store.watches.watch import SEALED
from headrace_api.auth.sso_users import REFRESH_TOKEN
from headrace_api.http.context import TheGlobalCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import Who, needs
from headrace_api.problems import conflict

BATCH = 20  # a value can have many megabytes

router = new_router("installation")

# A rerun on the latest version carries a copy of the run's input, which a supervisor writes back.
_holds_input = cast(commands.c.body, Text).contains('"pinned":{')
RERUN_PENDING = Query(select(exists().where(command_is_pending, _holds_input)))


class Sealed(NamedTuple):
    column: Column[Any]
    where: ColumnElement[bool]
    renew: Callable[[Vault, Row], bytes | str | None]
    """None if the value needs no change."""
    also: tuple[Column[Any], ...] = ()
    """What `renew` needs besides the value and the primary key."""


def sealed_column(column: Column[Any], label: str) -> Sealed:
    def renew(vault: Vault, row: Row) -> bytes | None:
        sealed, *key = row
        if vault.is_current(sealed, label, *key):
            return None
        return vault.seal(vault.open(sealed, label, *key), label, *key)

    return Sealed(column, column.is_not(None), renew)


def renew_input(vault: Vault, stored: str, run: UUID) -> str | None:
    if all(vault.is_current(part, "input", run) for part in sealed_parts(stored)):
        return None
    return seal_input(vault, run, open_input(vault, run, stored))


def renew_rerun(vault: Vault, row: Row) -> str | None:
    rerun = Rerun.model_validate_json(row["body"])
    if not (rerun.pinned and (new := renew_input(vault, rerun.pinned.input, row["run_id"]))):
        return None
    rerun.pinned.input = new
    return rerun.model_dump_json()


EVERYTHING_SEALED = {
    "secrets": sealed_column(secrets.c.sealed, "secret"),
    "inputs": Sealed(
        runs.c.input,
        cast(runs.c.input, Text).contains('"masked"'),
        lambda vault, row: renew_input(vault, *row),
    ),
    "reruns": Sealed(commands.c.body, _holds_input, renew_rerun, (commands.c.run_id,)),
    "handles": sealed_column(attempts.c.handle, "handle"),
    "parcels": sealed_column(attempts.c.parcel, "parcel"),
    "handovers": sealed_column(handovers.c.data, "handover"),
    "notifier_tests": sealed_column(alerts.c.test_url, TEST),
    "replication_slots": sealed_column(watches.c.sealed, SEALED),
    "sign_ons": sealed_column(users.c.refresh_token, REFRESH_TOKEN),
}


class Rotated(BaseModel, use_attribute_docstrings=True):
    encrypted: dict[str, int]
    """How many values of each kind this request encrypted anew."""


@router.post("/key/rotate")
@needs(Who.ADMINISTRATOR, "key.rotate")
async def rotate_key(caller: TheGlobalCaller) -> Rotated:
    """Once it has answered, HEADRACE_SECOND_KEY can be taken away."""
    vault, database = caller.services.vault, caller.database
    if vault.second is None:
        raise conflict(
            "there is nothing to rotate. Start every api and supervisor with the new key as "
            "HEADRACE_KEY, and the old one as HEADRACE_SECOND_KEY"
        )
    async with database.connection() as db:
        if await is_in_use(db, vault.second):
            raise conflict(
                "an api or a supervisor still has the other key as its HEADRACE_KEY; "
                "swap its keys first"
            )
        if await RERUN_PENDING.value(db):
            raise conflict("a rerun waits for a supervisor; try again when it has begun")
    counts = {name: await reseal(database, vault, each) for name, each in EVERYTHING_SEALED.items()}
    caller.entry.detail = dict(counts)
    async with caller.change() as db:
        await retire_second_key(db, vault)
    return Rotated(encrypted=counts)


async def reseal(database: Database, vault: Vault, sealed: Sealed) -> int:
    column, key = sealed.column, list(sealed.column.table.primary_key)
    found = select(column, *key, *sealed.also).where(sealed.where).order_by(*key).limit(BATCH)
    at = [given(f"at_{each.name}", each) for each in key]
    replace = Query(
        update(column.table)
        .where(tuple_(*key) == tuple_(*at), cast(column, Text) == cast(given("old", column), Text))
        .values({column: given("new", column)})
    )
    following = Query(found.where(tuple_(*key) > tuple_(*at)))
    count = 0
    async with database.connection() as db:
        rows = await Query(found).all(db)
        while rows:
            for row in rows:
                place = {f"at_{each.name}": row[each.name] for each in key}
                if new := sealed.renew(vault, row):
                    await replace.run(db, old=row[0], new=new, **place)
                    count += 1
            rows = await following.all(db, **place)
    return count
