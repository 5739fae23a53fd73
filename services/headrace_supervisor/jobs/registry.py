"""The job types that need no executor. Each has one entry here."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from headrace.store.db.query import Row
from headrace.store.launch.launcher import Launcher
from headrace_supervisor.jobs.approval import ask_approval
from headrace_supervisor.jobs.wait import check_wait
from headrace_supervisor.jobs.workflow import start_child
from headrace_supervisor.state.step import Step
from headrace_supervisor.templates.scopes import Scopes

Action = Callable[[Step, Row], Awaitable[None]]
"""It is given an attempt whose run is locked, and may end it with `Step.end_attempt`.

It changes nothing before it has rendered its templates: if they are slow, it is begun again.
"""


class Handler(NamedTuple):
    start: Action
    """Called once, when the attempt has become `running`."""
    check: Action | None = None
    """Called when a timer falls due that the type has set in the attempt's `due_at`."""


def handlers(scopes: Scopes, launcher: Launcher) -> dict[str, Handler]:
    wait = partial(check_wait, scopes=scopes)
    return {
        "approval": Handler(start=partial(ask_approval, scopes=scopes)),
        "wait": Handler(start=wait, check=wait),
        "workflow": Handler(start=partial(start_child, scopes=scopes, launcher=launcher)),
    }
