"""Refuses to remove the last admin of a workspace, or the last administrator."""

from sqlalchemy import exists, func, select

from headrace.access.roles import Role
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import among, members, users, workspaces
from headrace_api.problems import conflict

# Of two admins who remove each other, the second must see what the first did. It is taken after
# every other lock, and held until the commit.
LOCK = Query(select(func.pg_advisory_xact_lock(2, 0)))

_name = given("who", users.c.name)
_admins = (
    select(*members.c["workspace_id", "name"], users.c.name.is_not(None).label("is_person"))
    .outerjoin(users, users.c.name == members.c.name)
    .where(among(members.c.role, Role.ADMIN), users.c.disabled.is_not(True))
)
_leaving, _other = _admins.subquery("leaving"), _admins.subquery("other")
LEFT_WITHOUT = Query(
    select(workspaces.c.id, workspaces.c.name)
    .join(_leaving, _leaving.c.workspace_id == workspaces.c.id)
    .where(
        _leaving.c.name == _name,
        ~exists().where(
            _other.c.workspace_id == workspaces.c.id,
            _other.c.name != _name,
            _other.c.is_person | ~_leaving.c.is_person,  # a service cannot stand in for a person
        ),
    )
    .order_by(workspaces.c.name)
)
ADMINISTRATORS = Query(
    select(users.c.name).where(users.c.administrator, ~users.c.disabled).limit(2)
)


async def require_another_admin(db: Db, name: str, workspace: int | None = None) -> None:
    """In that workspace or, without one, in all of theirs."""
    await LOCK.run(db)
    found = await LEFT_WITHOUT.all(db, who=name)
    if left := [f'"{row["name"]}"' for row in found if workspace in (None, row["id"])]:
        raise conflict(
            f'"{name}" is the last admin of workspace {", ".join(left)}. '
            "Give another user the role admin there first"
        )


async def require_another_administrator(db: Db, name: str) -> None:
    await LOCK.run(db)
    if [row["name"] for row in await ADMINISTRATORS.all(db)] == [name]:
        raise conflict(
            f'"{name}" is the last administrator of the installation. Make another user one first'
        )
