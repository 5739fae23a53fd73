"""The models and checks that the bulk actions on runs and on workflows share."""

from collections.abc import Sized
from dataclasses import replace
from http import HTTPStatus
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from headrace.definitions.fields import Model
from headrace.store.launch.launcher import BadInput
from headrace.store.launch.targets import NothingToRun
from headrace_api.http.context import Caller
from headrace_api.problems import ApiError, as_api_error, invalid

MOST = 1000
REFUSALS = (ApiError, BadInput, NothingToRun)

Id = TypeVar("Id")
Item = TypeVar("Item")


class Previewed(BaseModel, use_attribute_docstrings=True):
    seen: int
    """Send it back with the `id`. It tells whether this has changed since the preview."""
    left_out: str | None = None
    """Why the action is not for this one."""
    refused: bool = False
    """It is left out because the action would fail, not because there is no need."""
    note: str | None = None


class Chosen(Model, Generic[Id]):
    id: Id
    seen: int


Some = Annotated[list[Item], Field(min_length=1, max_length=MOST)]


class Outcome(BaseModel, use_attribute_docstrings=True):
    id: str
    outcome: Literal["done", "unchanged", "recorded", "refused"]
    """`unchanged`: it was so already. `recorded`: it is done when a supervisor is back."""
    reason: str | None = None


class Outcomes(BaseModel):
    items: list[Outcome]


def require_choice(choice: BaseModel, *settings: str) -> None:
    stated = choice.model_dump(exclude={"action", *settings})
    if not any(stated.values()):
        raise invalid([f"nothing is chosen; give at least one of {', '.join(stated)}"])


def require_within_limit(found: Sized, plural: str) -> None:
    if len(found) > MOST:
        raise invalid(
            [f"more than {MOST:,} {plural} match, which is the most at once; choose fewer"]
        )


def caller_for_one(caller: Caller, target: str) -> Caller:
    """A copy of the caller for one item, which gets its own entry in the audit log."""
    return replace(caller, entry=replace(caller.entry, target=target, detail={}, written=False))


def refusal_reason(error: Exception) -> str:
    return as_api_error(error).detail


def is_forbidden(error: Exception) -> bool:
    return as_api_error(error).status_code == HTTPStatus.FORBIDDEN
