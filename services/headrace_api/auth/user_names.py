"""Finds and reserves the names of users and services, which must differ by more than case."""

import unicodedata

from sqlalchemy import Select, func, select

from headrace.access.roles import BOOTSTRAP
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import is_member, members, users
from headrace_api.http.text_search import is_named
from headrace_api.permissions.identities import kind_of_user
from headrace_api.problems import ApiError, conflict

_name = given("who", users.c.name)
users_with_kind = select(users, kind_of_user.label("kind"))
LOCK_USER = Query(users_with_kind.where(users.c.name == _name).with_for_update(key_share=True))
LOCK_NAME = Query(select(func.pg_advisory_xact_lock(1, func.hashtext(_name))))


def fold_case(name: str) -> str:
    """The same for names that differ only by case."""
    return unicodedata.normalize("NFC", name).casefold()


def users_named(name: str) -> Select[str]:
    return select(users.c.name).where(is_named(users.c.name, name))


async def stored_user_name(db: Db, typed: str) -> str:
    """The name of the user who is meant, in whatever case it was typed.

    Release 0.1.0 stored names that differ only by case. Each of those must be typed exactly.
    """
    found = await Query(users_named(typed)).all(db)
    return str(found[0]["name"]) if len(found) == 1 else typed


async def claim_name(db: Db, name: str) -> Row | None:
    """The user who has it, if any. Users and services share names, so they take turns."""
    if name == BOOTSTRAP:
        raise reserved()
    await LOCK_NAME.run(db, who=fold_case(name))
    return await LOCK_USER.first(db, who=name)


async def require_unused(db: Db, name: str, workspace: int | None = None) -> None:
    """A new name differs by more than case from each user's, and from each member's: in that
    workspace for a service, and anywhere for a user. The caller has claimed it."""
    if fold_case(name) == BOOTSTRAP:
        raise reserved()
    others = select(members.c.name).where(is_member, is_named(members.c.name, name))
    if workspace:
        others = others.where(members.c.workspace_id == workspace)
    if other := await Query(others.union(users_named(name))).value(db):
        why = ", and names must differ by more than case" * (other != name)
        raise conflict(f'a user or a service is named "{other}" already{why}')


def reserved() -> ApiError:
    return conflict(f'"{BOOTSTRAP}" is the identity of the bootstrap token; take another name')
