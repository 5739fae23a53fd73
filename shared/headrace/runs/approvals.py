"""What an `approval` job asks, and what is decided."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from headrace.definitions.jobs.approval import ApproverRole
from headrace.definitions.problems import listed
from headrace.runs.events import Verdict
from headrace.runs.states import Failure, State

NAMED = 5

Choice = Literal["approved", "rejected"]


class ShownTable(BaseModel, use_attribute_docstrings=True):
    job: str
    attempt: int | None
    """The one that returned it. Null if that job returned no table."""


class Question(BaseModel, use_attribute_docstrings=True):
    """It is fixed when an attempt begins to wait."""

    text: str
    table: ShownTable | None
    approvers: list[str]
    role: ApproverRole | None
    """People with this role, or a higher one, may decide too."""


class Decision(BaseModel):
    """Also the job's output."""

    decision: Choice
    by: str
    at: datetime
    comment: str | None


def deciders(approvers: Sequence[str], role: str | None) -> str:
    """Such as `ada, ben or anyone with the role admin`."""
    others = [f"{len(approvers) - NAMED} more"] if len(approvers) > NAMED else []
    return listed(
        [*approvers[:NAMED], *others, *([f"anyone with the role {role}"] if role else [])]
    )


def verdict_on_decision(made: Decision) -> Verdict:
    if made.decision == "approved":
        return Verdict(State.SUCCEEDED)
    error = f"rejected by {made.by}" + (f": {made.comment}" if made.comment else "")
    return Verdict(State.FAILED, Failure.ERROR, error, final=True)
