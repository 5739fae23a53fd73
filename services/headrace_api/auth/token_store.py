"""Issues and revokes the tokens of sessions, users and services."""

import secrets
from datetime import timedelta

from sqlalchemy import ColumnElement, insert, update

from headrace.store.db.query import Db, Query, Row
from headrace.store.tables import NOW, tokens
from headrace_api.permissions.identities import digest_of, token_is_live

TOKEN_PREFIX = "hr_"  # so that scanners can find one that has leaked


async def issue_token(db: Db, lifetime: timedelta, **stated: object) -> tuple[str, Row]:
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    new = insert(tokens).values(digest=digest_of(token), expires_at=NOW + lifetime, **stated)
    return token, await Query(new.returning(tokens)).one(db)


async def revoke_tokens(db: Db, *where: ColumnElement[bool]) -> list[Row]:
    ended = update(tokens).where(token_is_live, *where).values(expires_at=NOW)
    return await Query(ended.returning(tokens)).all(db)
