"""A change that is sent again with the same `Idempotency-Key` is made once, and answered alike.

The key is stored in the change's own transaction, and the answer before it is sent. An answer can
hold a new token, so it is encrypted under the caller's token and key, which are stored nowhere.
"""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

import orjson
from fastapi import Request, Response
from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert
from starlette.requests import ClientDisconnect
from starlette.types import Message

from headrace.store.crypto.vault import Vault
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import NOW, idempotency_keys
from headrace_api.problems import ApiError, conflict, invalid

HEADER = "Idempotency-Key"
LONGEST_KEY = 255
ANSWER_TIMEOUT = timedelta(seconds=15)  # after the commit; a rerun waits for a supervisor
PAUSE = 0.05

Handler = Callable[[Request], Awaitable[Response]]

_keys = idempotency_keys.c
_key = given("signed", _keys.key)
CLAIM = Query(
    insert(idempotency_keys)
    .values(key=_key, request=given("digest", _keys.request))
    .on_conflict_do_nothing()
    .returning(_keys.key)
)
SAVE = Query(
    update(idempotency_keys).where(_keys.key == _key).values(answer=given("sealed", _keys.answer))
)
FIND = Query(
    select(_keys.request, _keys.answer, (NOW - _keys.created_at).label("age")).where(
        _keys.key == _key
    )
)


class KeyAlreadyUsed(Exception):
    """Another request has committed under this key."""


class IdempotentRequest:
    def __init__(self, request: Request, database: Database, vault: Vault) -> None:
        key = request.headers[HEADER]
        if not 1 <= len(key) <= LONGEST_KEY:
            raise invalid([f"an {HEADER} has 1 to {LONGEST_KEY} characters"])
        token = request.headers.get("authorization", "").partition(" ")[2].strip()
        secret = vault.sign(HEADER, token, key, request.method, request.scope["path"])
        self._request, self._database, self._vault = request, database, Vault(secret)
        self._content = hashlib.sha256(request.scope["query_string"] + b"\0")
        self._has_more = True
        self.is_committed = False

    async def answer(self, handle: Handler) -> Response:
        if not await self._find():
            with suppress(KeyAlreadyUsed):
                return await self._handle_first(handle)
        self._request["entry"].action = None  # the first is in the audit log
        return await self._replay()

    async def claim(self, db: Db) -> None:
        """First in the change's transaction, where it waits for a twin that is under way."""
        if not self.is_committed and not await CLAIM.first(
            db, signed=self._vault.fingerprint, digest=await self._digest()
        ):
            raise KeyAlreadyUsed

    async def _handle_first(self, handle: Handler) -> Response:
        try:
            response = await handle(Request({**self._request.scope, "keyed": self}, self._receive))
        except ApiError as refusal:  # as of a command that a supervisor turned down
            await self._save_answer(refusal.response())
            raise
        await self._save_answer(response)
        return response

    async def _save_answer(self, response: Response) -> None:
        if not self.is_committed:
            return
        answer = [bytes(response.body).decode(), response.status_code, dict(response.headers)]
        sealed = self._vault.seal(orjson.dumps(answer))
        with suppress(*OUTAGES):  # the caller is better off with the answer
            async with self._database.connection() as db:
                await SAVE.run(db, signed=self._vault.fingerprint, sealed=sealed)

    async def _replay(self) -> Response:
        digest = await self._digest()
        while (row := await self._find()) and row["request"] == digest:
            if row["answer"]:
                body, status, headers = orjson.loads(self._vault.open(row["answer"]))
                return Response(body, status, headers | {"Idempotent-Replayed": "true"})
            if row["age"] > ANSWER_TIMEOUT:
                raise conflict(
                    "this was done the first time, but Headrace stopped before it could say so. "
                    "Look at the result before you do it again"
                )
            await asyncio.sleep(PAUSE)
        raise invalid([f"this {HEADER} has been used for another request"])

    async def _find(self) -> Row | None:
        async with self._database.connection() as db:
            return await FIND.first(db, signed=self._vault.fingerprint)

    async def _receive(self) -> Message:
        message = await self._request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self._content.update(message.get("body", b""))
        self._has_more = message.get("more_body", False)
        return message

    async def _digest(self) -> str:
        while self._has_more:
            await self._receive()
        return self._vault.sign(self._content.hexdigest())
