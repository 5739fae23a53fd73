"""Gives a query its container's address or, until there is one, has it wait without a slot."""

from hashlib import sha256

from sqlalchemy import func, null, select, update

from headrace.broker.containers import Access, Address
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Db, Query, Row, given, storable
from headrace.store.launch.containers import BY_NAME
from headrace.store.tables import NOW, attempt_is_running, attempts, runs

_this = attempts.c.id == given("attempt", attempts.c.id)
_server = attempts.alias("server")
_that = _server.c.id == given("server", attempts.c.id)
# Whoever stops an idle container has its row locked, and then looks for its queries.
_unstopped = select(_server.c.id).where(
    _that, _server.c.stop.is_(None), _server.c.ended_at.is_(None)
)
JOIN = Query(
    update(attempts)
    .where(_this)
    .values(
        container_attempt=_unstopped.with_for_update(read=True, skip_locked=True).scalar_subquery()
    )
    .returning(attempts.c.container_attempt)
)
ADDRESS = Query(select(_server.c.address).where(_that))
_its_container = select(runs.c.definition_id).where(
    runs.c.id == _server.c.run_id, _server.c.id == attempts.c.container_attempt
)
WAIT = Query(
    update(attempts)
    .where(_this, attempt_is_running)
    .values(
        executor=null(),
        parcel=null(),
        due_at=NOW,
        awaits=func.coalesce(
            given("container", attempts.c.awaits),
            _its_container.correlate(attempts).scalar_subquery(),
        ),
        note=given("words", attempts.c.note),
    )
)


class MustWait(Exception):
    """The attempt has been unassigned from its executor, and waits."""


def token_of(vault: Vault, server: int) -> str:
    return vault.credential("container", server)


def is_current(status: Row, vault: Vault) -> bool:
    """Whether a serving container still has the definitions and the token that it should."""
    digest = sha256(token_of(vault, status["attempt_id"]).encode()).hexdigest()
    address = Address.model_validate_json(status["attempt_address"])
    return not status["outdated"] and address.token_digest == digest


async def access_to(db: Db, vault: Vault, attempt: Row, name: str) -> Access:
    """Tie a query to its container. Raises MustWait if that is not serving yet."""
    if server := attempt["container_attempt"]:  # a repeated assignment must not differ
        address = await ADDRESS.value(db, server=server)
    else:
        status = await BY_NAME.one(db, workspace=attempt["workspace_id"], name=name)
        server, address = status["attempt_id"], status["attempt_address"]
        is_ready = status["serves"] and is_current(status, vault)
        if not (is_ready and await JOIN.value(db, attempt=attempt["id"], server=server)):
            words = f'waits for container "{name}" to start'
            await WAIT.run(db, attempt=attempt["id"], container=status["id"], words=words)
            raise MustWait
    return Access(token=token_of(vault, server), address=Address.model_validate_json(address))


async def wait_for_another(db: Db, attempt: int, why: str | None) -> None:
    """Have a query wait again. Its container did not answer, and so has run none of it."""
    await WAIT.run(db, attempt=attempt, container=None, words=storable(why))
