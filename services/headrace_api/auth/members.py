"""Adds, changes and removes a workspace's members, with their roles and grants."""

from typing import Annotated

from fastapi import Response
from pydantic import AfterValidator, BaseModel, Field, computed_field
from sqlalchemy import func, null, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.access.rights import ALL, valid_grant
from headrace.access.roles import Role
from headrace.definitions.fields import Model, Text, valid_dotted_name
from headrace.store.db.query import Query, Row, given
from headrace.store.tables import is_member, members, tokens, users
from headrace_api.auth.last_admins import require_another_admin
from headrace_api.auth.token_store import revoke_tokens
from headrace_api.auth.user_names import claim_name, require_unused, users_named
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.executors.pools import freeze_pools
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains, is_named
from headrace_api.permissions.identities import Kind, kind_of_user
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import conflict, invalid, not_found

router = new_router("members")

_here = members.c.workspace_id == given("workspace", members.c.workspace_id)
_name = given("who", members.c.name)
_listed = (
    select(
        members,
        kind_of_user.label("kind"),
        func.coalesce(users.c.disabled, False).label("disabled"),
    )
    .outerjoin(users, users.c.name == members.c.name)
    .where(_here, is_member)
)
ONE = Query(_listed.where(members.c.name == _name))
_new = insert(members).values({each: given(f"new_{each.name}", each) for each in members.c})
SET = Query(
    _new.on_conflict_do_update(
        constraint=members.primary_key,
        set_={name: _new.excluded[name] for name in ("role", "grants", "from_groups")},
    )
)
REMOVE = Query(
    update(members)
    .where(_here, members.c.name == _name, is_member)
    .values(role=null())
    .returning(members.c.name)
)

Grants = Annotated[list[Annotated[str, AfterValidator(valid_grant)]], Field(max_length=1000)]


class MemberView(BaseModel, use_attribute_docstrings=True):
    name: str
    kind: Kind
    role: Role
    grants: list[str]
    from_groups: bool
    """The role follows the user's groups at the sign-on provider."""
    disabled: bool

    @computed_field  # type: ignore[prop-decorator]
    @property
    def if_removed(self) -> str | None:
        """What someone who removes this member should know."""
        if self.kind != "sso":
            return None
        back = (
            "Their groups at the sign-on provider give them this role, so they will be back"
            if self.from_groups
            else "If a group at the sign-on provider gives them a role here, they will be back"
        )
        return (
            f"{back} at their next sign-in, or within minutes if they are signed in. To keep them"
            " out, take them out of the group there, or have an administrator disable the user."
        )


class MemberChange(Model):
    role: Role | None = None
    """Unless given: it stays, or is `viewer` for a new member."""
    grants: Grants | None = None
    """Such as `connection/warehouse` or `secret/sales_*`. Unless given: they stay, or are `*`."""
    service: bool = False
    """Creates an identity for programs and for `run_as`, which is no user."""


class NewMember(MemberChange):
    name: Text = Field(min_length=1, max_length=200)


@router.get("/members")
@needs(Role.ADMIN)
async def list_members(
    caller: TheCaller, search: Search = "", limit: Limit = PAGE, cursor: str = ""
) -> Page[MemberView]:
    found = _listed.where(members.c.name > cursor, contains(search, members.c.name))
    query = Query(found.order_by(members.c.name).limit(limit + 1))
    async with caller.database.connection() as db:
        rows = await query.all(db, workspace=caller.workspace)
    return page_of([MemberView(**row) for row in rows], limit, lambda member: member.name)


@router.get("/members/{name}")
@needs(Role.ADMIN)
async def read_member(caller: TheCaller, name: str) -> MemberView:
    async with caller.definition_store() as store:
        name = await resolve_name(store, name)
        if not (row := await ONE.first(store.db, workspace=caller.workspace, who=name)):
            raise not_found(f'member "{name}"')
    return MemberView(**row)


@router.post("/members", status_code=201)
@needs(Role.ADMIN, "member.set")
async def add_member(caller: TheCaller, body: NewMember) -> MemberView:
    """Refused for someone who is a member already."""
    async with caller.definition_store(changing=True) as store:
        name = await resolve_name(store, body.name, service=body.service)
        if before := await member_named(store, name, service=body.service):
            raise conflict(f'"{name}" is a member already, with the role {before["role"]}')
        return await save(caller, store, name, None, body)


@router.put("/members/{name}")
@needs(Role.ADMIN, "member.set")
async def set_member(
    caller: TheCaller, name: str, body: MemberChange, response: Response
) -> MemberView:
    """Changes a member, or adds one."""
    async with caller.definition_store(changing=True) as store:
        name = await resolve_name(store, name, service=body.service)
        before = await member_named(store, name, service=body.service)
        response.status_code = 200 if before else 201
        return await save(caller, store, name, before, body)


@router.delete("/members/{name}", status_code=204)
@needs(Role.ADMIN, "member.remove")
async def remove_member(caller: TheCaller, name: str) -> None:
    """Revokes their tokens for this workspace, and no job starts that runs as them."""
    async with caller.definition_store(changing=True) as store:
        name = await resolve_name(store, name)
        caller.entry.target = f"members/{name}"
        await require_another_admin(store.db, name, caller.workspace)
        if not await drop_member(store, name):
            raise not_found(f'member "{name}"')


async def save(
    caller: Caller, store: DefinitionStore, name: str, before: Row | None, body: MemberChange
) -> MemberView:
    role = body.role or Role(before["role"] if before else Role.VIEWER)
    if role is Role.ADMIN and body.grants not in (None, [ALL]):
        raise invalid(["grants: an admin hands them out, and so has them all"])
    if before and before["role"] == Role.ADMIN and role is not Role.ADMIN:
        await require_another_admin(store.db, name, caller.workspace)
        if name == caller.identity and not caller.who.administrator:
            raise conflict("that would lock you out; ask another admin")
    kept = before["grants"] if before and role is not Role.ADMIN else [ALL]
    grants = kept if body.grants is None else sorted(set(body.grants))
    by_groups = bool(before and before["from_groups"] and before["role"] == role)
    await put_member(store, name, role, grants, from_groups=by_groups)
    caller.entry.target, caller.entry.detail = f"members/{name}", {"role": role, "grants": grants}
    return MemberView(**await ONE.one(store.db, workspace=caller.workspace, who=name))


async def resolve_name(store: DefinitionStore, typed: str, *, service: bool = False) -> str:
    """A name may be typed in any case, unless it is a new service's or could mean several."""
    if service:
        return typed
    here = select(members.c.name).where(_here, is_member, is_named(members.c.name, typed))
    found = await Query(here.union(users_named(typed))).all(store.db, workspace=store.workspace)
    return str(found[0]["name"]) if len(found) == 1 else typed


async def member_named(store: DefinitionStore, name: str, *, service: bool) -> Row | None:
    """The member, or None if the name is free to become one."""
    user = await claim_name(store.db, name)
    member = await ONE.first(store.db, workspace=store.workspace, who=name)
    if user and service:
        raise conflict(f'"{name}" is the name of a user; a service needs another')
    if not (user or member or service):
        raise not_found(
            f'user "{name}". An administrator creates one, or they sign in once by single sign-on;'
            " a program is added as a service"
        )
    if not (user or member):
        try:
            valid_dotted_name(name)
        except ValueError as error:
            raise invalid([f"name: {error}"]) from None
        await require_unused(store.db, name, store.workspace)
    return member


async def put_member(
    store: DefinitionStore, name: str, role: Role, grants: list[str], *, from_groups: bool = False
) -> None:
    await freeze_pools(store)
    await SET.run(
        store.db,
        new_workspace_id=store.workspace,
        new_name=name,
        new_role=role,
        new_grants=grants,
        new_from_groups=from_groups,
    )


async def drop_member(store: DefinitionStore, name: str) -> bool:
    here = tokens.c.workspace_id == store.workspace
    await revoke_tokens(store.db, tokens.c.identity == name, here)
    return bool(await REMOVE.first(store.db, workspace=store.workspace, who=name))
