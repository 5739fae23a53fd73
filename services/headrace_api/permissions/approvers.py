"""Decides who may answer an approval, and who can be named as an approver."""

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Select,
    Text,
    exists,
    false,
    func,
    literal,
    select,
    union,
)
from sqlalchemy.dialects.postgresql import JSONB

from headrace.access.roles import BOOTSTRAP, Role
from headrace.runs.approvals import Question, deciders
from headrace.store.tables import attempts, is_member, members, users
from headrace_api.permissions.identities import Identity


def is_read_only(who: Identity) -> bool:
    """A token that was made to read or to start runs does not speak for its owner."""
    return who.token_workspace is not None and not who.holds(Role.OPERATOR)


def may_decide(who: Identity) -> ColumnElement[bool]:
    """Of an attempt that has a question. A role stands for people, so a service must be named."""
    if is_read_only(who):
        return false()
    asked = attempts.c.question
    is_named = func.jsonb_exists(asked["approvers"].cast(JSONB), who.name, type_=Boolean)
    held = [role.value for role in Role if who.holds(role) and who.kind != "service"]
    return is_named | func.coalesce(asked["role"].astext == func.any(held), false())


def why_may_not_decide(who: Identity, question: Question) -> str:
    start = f"only {deciders(question.approvers, question.role)} may decide this"
    if is_read_only(who):
        return f"{start}, signed in or with a token that has the role operator or a higher one"
    if who.kind == "service" and question.role:
        return f'{start}. A role counts only for people, and "{who.name}" is a service'
    return f'{start}, and you are "{who.name}"' + f", with the role {who.role}" * bool(
        question.role
    )


def possible_approvers(workspace: int) -> Select[tuple[str]]:
    is_disabled = exists().where(users.c.name == members.c.name, users.c.disabled)
    names = union(
        select(members.c.name).where(members.c.workspace_id == workspace, is_member, ~is_disabled),
        select(users.c.name).where(users.c.administrator, ~users.c.disabled),
        select(literal(BOOTSTRAP, Text)),
    )
    return select(names.subquery().c.name)
