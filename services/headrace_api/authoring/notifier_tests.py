"""Tests a notifier. A supervisor sends the message, so it goes the way that alerts go."""

import asyncio
from contextlib import suppress

from fastapi import Request
from sqlalchemy import delete, insert, select, update

from headrace.access.roles import Role
from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import Language
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.parsing.loader import load_one
from headrace.store.alerts import TEST, TEST_NOTIFIER
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Query, Row, given
from headrace.store.tables import alerts
from headrace.templates.pieces import TemplateError
from headrace_api.authoring.connection_tests import Tested, Wait
from headrace_api.definition_store.edit_permissions import require_unlimited
from headrace_api.definition_store.urls import rendered_url
from headrace_api.definition_store.validation import require_valid
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import DEFINITION_BODY, new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import conflict

POLL = 0.1

router = new_router("alerts")

_stated = alerts.c["workspace_id", "subject", "text"]
ADD = Query(
    insert(alerts)
    .values({each: given(each.name, each) for each in _stated})
    .values(workflow="", when=TEST, notifier=TEST_NOTIFIER)
    .returning(alerts.c.id)
)
_this = alerts.c.id == given("alert", alerts.c.id)
SET_URL = Query(update(alerts).where(_this).values(test_url=given("url", alerts.c.test_url)))
READ = Query(select(*alerts.c["tries", "due_at", "sent_at", "error"]).where(_this))
DELETE = Query(delete(alerts).where(_this))


@router.post("/notifiers/{name}/test")
@needs(Role.EDITOR, "notifier.test")
async def test_notifier(caller: TheCaller, name: str, wait: Wait = 45) -> Tested:
    """Sends one message through it. One that does not get through is still a 200."""
    async with caller.definition_store() as store:
        notifier = await store.definition(await store.row(("Notifier", name)))
        catalog = await store.catalog([])
    assert isinstance(notifier, Notifier)
    return await send_test(caller, notifier, catalog, wait)


@router.post("/notifiers/test", openapi_extra=DEFINITION_BODY)
@needs(Role.EDITOR, "notifier.test")
async def test_unsaved_notifier(caller: TheCaller, request: Request, wait: Wait = 45) -> Tested:
    """The same for the notifier in the body, which is not saved. It takes the right to save it."""
    require_unlimited(caller.who, "notifiers, or test one that is not saved")
    text = await request.body()
    loaded = await asyncio.to_thread(load_one, text, "request", "Notifier", TEST, rename=False)
    async with caller.definition_store() as store:
        catalog = await require_valid(store, loaded, (), drafts=True)
    notifier = loaded.documents[0].definition
    assert isinstance(notifier, Notifier)
    caller.entry.detail = {"notifier": notifier.name, "saved": False}
    return await send_test(caller, notifier, catalog, wait)


async def send_test(caller: Caller, notifier: Notifier, catalog: Catalog, wait: float) -> Tested:
    vault = caller.services.vault
    try:
        async with caller.definition_store() as store:
            url = await rendered_url(store, vault, notifier.url, Language.SECRET_URL, catalog)
    except TemplateError as error:
        return Tested(ok=False, error=str(error))
    async with caller.change() as db:
        alert = await ADD.value(
            db,
            workspace_id=caller.workspace,
            subject="A test from Headrace",
            text=f'{caller.identity} is testing the notifier "{notifier.name}". Nothing is wrong.',
        )
        await SET_URL.run(db, alert=alert, url=vault.seal(url.encode(), TEST, alert))
    try:
        row = await wait_for_delivery(caller, alert, wait)
    finally:
        with suppress(*OUTAGES):  # retention clears it away
            async with caller.database.connection() as db:
                await DELETE.run(db, alert=alert)
    if not row["tries"]:
        raise conflict(f"no supervisor took the test within {wait:g}s, so nothing was sent")
    if row["sent_at"]:
        return Tested(ok=True)
    return Tested(ok=False, error=row["error"] or f"there was no answer within {wait:g}s")


async def wait_for_delivery(caller: Caller, alert: int, seconds: float) -> Row:
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds
    while True:
        async with caller.database.connection() as db:
            row = await READ.one(db, alert=alert)
        if not row["due_at"] or clock() >= deadline or caller.services.waiters.closed:
            return row
        await asyncio.sleep(POLL)
