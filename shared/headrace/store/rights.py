"""An identity's rights, as columns that can be added to another statement."""

from typing import Any

from sqlalchemy import ColumnElement, Label, Text, case, exists, literal_column, null, select
from sqlalchemy.dialects.postgresql import ARRAY

from headrace.access.rights import ALL, Rights
from headrace.access.roles import BOOTSTRAP
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import among, is_member, members, users, workspaces

EVERYTHING = literal_column(f"'{{{ALL}}}'::text[]", ARRAY(Text))


def rights_columns(workspace: ColumnElement[int], name: ColumnElement[str]) -> list[Label[Any]]:
    def is_user(condition: ColumnElement[bool]) -> ColumnElement[bool]:
        return exists().where(users.c.name == name, condition).correlate_except(users)

    own = select(members.c.grants).where(
        members.c.workspace_id == workspace, members.c.name == name, is_member
    )
    grants = case(
        (among(name, BOOTSTRAP), EVERYTHING),
        (is_user(users.c.disabled), null()),
        (is_user(users.c.administrator), EVERYTHING),
        else_=own.correlate_except(members).scalar_subquery(),
    )
    pools = select(workspaces.c.pools).where(workspaces.c.id == workspace)
    return [
        name.label("run_as"),
        grants.label("grants"),
        pools.correlate_except(workspaces).scalar_subquery().label("pools"),
    ]


RIGHTS = Query(
    select(*rights_columns(given("workspace", workspaces.c.id), given("who", members.c.name)))
)


def rights_in(row: Row) -> Rights:
    return Rights(row["run_as"], row["grants"], row["pools"])


async def rights_of(db: Db, workspace: int, identity: str) -> Rights:
    return rights_in(await RIGHTS.one(db, workspace=workspace, who=identity))
