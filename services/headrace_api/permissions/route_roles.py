"""`@needs` states the role that a route needs. A route without it is for administrators."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from fastapi import Request

from headrace.access.roles import Role
from headrace_api.permissions.identities import Identity
from headrace_api.problems import forbidden, not_found, unauthorized

F = TypeVar("F", bound=Callable[..., object])

NO_TOKEN = "send a token, as the header `Authorization: Bearer TOKEN`"


class Who(StrEnum):
    """For routes that belong to no workspace's members."""

    ANYONE = "anyone"
    SIGNED_IN = "signed_in"
    ADMINISTRATOR = "administrator"


@dataclass(frozen=True, slots=True)
class Need:
    who: Role | Who
    action: str | None = None
    for_one_workflow: bool = False


def needs(
    who: Role | Who, action: str | None = None, *, for_one_workflow: bool = False
) -> Callable[[F], F]:
    """`action` names a change in the audit log.

    `for_one_workflow` opens the route to a token that is limited to one, if the `name` or the
    `run` in the path is its own.
    """

    def mark(endpoint: F) -> F:
        vars(endpoint)["need"] = Need(who, action, for_one_workflow)
        return endpoint

    return mark


def need_of(endpoint: object) -> Need | None:
    return getattr(endpoint, "need", None)


async def authorize(request: Request) -> None:
    """Every route depends on this. The authentication middleware has found the caller."""
    scope = request.scope
    if "entry" not in scope:  # an attempt, at one of its own routes
        return
    unstated = None if request.method == "GET" else scope["endpoint"].__name__
    need = need_of(scope["endpoint"]) or Need(Who.ADMINISTRATOR, unstated)
    scope["entry"].action = need.action
    if need.who is Who.ANYONE:
        return
    if (identity := scope["user"]) is None:
        raise unauthorized(NO_TOKEN)
    if identity.workflow:
        require_own(identity, need, request.path_params)
    if need.who is Who.ADMINISTRATOR:
        identity.require_administrator()
    elif isinstance(need.who, Role) and not identity.administrator:
        identity.require(need.who)


def require_own(identity: Identity, need: Need, named: dict[str, str]) -> None:
    if not need.for_one_workflow or named.get("name") not in (None, identity.workflow):
        raise forbidden(
            f'this token may only start workflow "{identity.workflow}", '
            "and follow the runs that it started"
        )
    if "run" in named and not identity.started_run:
        raise not_found(f'run "{named["run"]}" that this token started')
