"""Turns a provider's claims into a user, and the user's groups into roles."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Interval, bindparam, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.access.rights import ALL
from headrace.access.roles import Role
from headrace.service.settings import ApiSettings
from headrace.store.db.query import Db, Query, any_of, given
from headrace.store.tables import NOW, members, users, workspaces
from headrace_api.auth.members import drop_member, put_member
from headrace_api.auth.sso_provider import Refresh
from headrace_api.auth.user_names import claim_name, users_named
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.http.context import Services

REFRESH_TOKEN = "refresh token"
MOST_GROUPS_RECORDED = 50

_external_id = users.c["issuer", "subject"]
CREATE = Query(
    insert(users)
    .values({each: given(f"new_{each.name}", each) for each in (users.c.name, *_external_id)})
    .on_conflict_do_nothing()
)
FIND = Query(
    update(users)
    .where(*(each == given(f"new_{each.name}", each) for each in _external_id))
    .values(administrator=given("is_administrator", users.c.administrator))
    .returning(users.c.name)
)
_is_theirs = members.c.name == given("who", members.c.name)
MEMBERSHIPS = Query(
    select(workspaces.c.id, workspaces.c.name, *members.c["role", "grants", "from_groups"])
    .outerjoin(members, (members.c.workspace_id == workspaces.c.id) & _is_theirs)
    .where(members.c.from_groups | (workspaces.c.name == any_of("names", workspaces.c.name)))
    .order_by(workspaces.c.id)
)
CONFIRM = Query(
    update(users)
    .where(users.c.name == given("who", users.c.name))
    .values(
        refresh_token=given("sealed", users.c.refresh_token),
        checked_at=NOW,
        confirmed_until=NOW + bindparam("lifetime", type_=Interval),
    )
)


class GroupsOmitted(Exception):
    """In words for the user."""


class SyncedUser(NamedTuple):
    name: str
    detail: dict[str, Any]
    """What their groups give them, for the audit log."""
    roles_changed: bool


async def sync_user(
    db: Db, services: Services, settings: ApiSettings, claims: Mapping[str, Any]
) -> SyncedUser:
    """Only issuer and subject identify a user."""
    groups = groups_in(claims, settings)
    mapped = [roles for group, roles in settings.oidc_roles.items() if group_name(group) in groups]
    roles: dict[str, Role] = {}
    for workspace, role in (
        pair for each in mapped if isinstance(each, dict) for pair in each.items()
    ):
        roles[workspace] = max(role, roles.get(workspace, role), key=lambda each: each.rank)
    administrator = "administrator" in mapped
    external_id = {"new_issuer": claims["iss"], "new_subject": str(claims["sub"])}
    if not (name := await FIND.value(db, is_administrator=administrator, **external_id)):
        usual, marked = candidate_names(claims, settings.oidc_name_claim)
        await claim_name(db, usual)
        is_taken = await Query(users_named(usual)).first(db)
        await CREATE.run(db, new_name=marked if is_taken else usual, **external_id)
        name = await FIND.value(db, is_administrator=administrator, **external_id)
    detail: dict[str, Any] = {"administrator": administrator, "roles": roles}
    if not mapped:  # so that an administrator sees how the provider spells them
        detail["groups"] = sorted(groups)[:MOST_GROUPS_RECORDED]
    return SyncedUser(name, detail, await sync_roles(db, services, name, roles))


async def confirm(
    db: Db, services: Services, settings: ApiSettings, name: str, refresh: Refresh | None
) -> None:
    """The provider has just accepted the user, which holds for as long as a session."""
    sealed = refresh and sealed_refresh(services, name, refresh)
    await CONFIRM.run(db, who=name, sealed=sealed, lifetime=settings.session_lifetime)


def sealed_refresh(services: Services, name: str, refresh: Refresh) -> bytes:
    return services.vault.seal(refresh.model_dump_json().encode(), REFRESH_TOKEN, name)


def groups_in(claims: Mapping[str, Any], settings: ApiSettings) -> set[str]:
    claim = settings.oidc_groups_claim
    is_elsewhere = claim in claims.get("_claim_names", ()) or claims.get(f"has{claim}")
    if settings.oidc_roles and is_elsewhere and claim not in claims:
        raise GroupsOmitted(
            f"{settings.oidc_name} left out your groups, as it does when there are too many, so "
            "your roles cannot be told. Have it send only the groups assigned to this application."
        )
    stated = claims.get(claim) or []
    return {group_name(str(group)) for group in (stated if isinstance(stated, list) else [stated])}


def group_name(group: str) -> str:
    """Keycloak sends a group's path, which begins with a slash."""
    return group.removeprefix("/")


def candidate_names(claims: Mapping[str, Any], claim: str) -> list[str]:
    """The second is for when another has the first, in any case. Only these names have an `@`."""
    is_unproven = claim == "email" and claims.get("email_verified") in (False, "false")
    stated = (not is_unproven and claims.get(claim)) or claims["sub"]
    local, _, domain = re.sub(r"[^\w.@+-]", "-", str(stated))[:150].partition("@")
    mark = hashlib.sha256(f"{claims['iss']} {claims['sub']}".encode()).hexdigest()[:12]
    return [f"{local}{suffix}@{domain or 'sso'}" for suffix in ("", f"+{mark}")]


async def sync_roles(db: Db, services: Services, name: str, roles: Mapping[str, Role]) -> bool:
    """Returns whether a role changed. A role set by hand stays, and grants always do."""
    changed = False
    for membership in await MEMBERSHIPS.all(db, who=name, names=list(roles)):
        role = roles.get(membership["name"])
        if role == membership["role"] or (membership["role"] and not membership["from_groups"]):
            continue
        changed = True
        store = DefinitionStore(db, services.versions, membership["id"])
        await store.lock()
        if role is None:
            await drop_member(store, name)
        else:
            grants = (
                [ALL]
                if membership["grants"] is None or role is Role.ADMIN
                else membership["grants"]
            )
            await put_member(store, name, role, grants, from_groups=True)
    return changed
